//! A seeded test of random operations on a project.
