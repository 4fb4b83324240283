//! Credentials: where they go, and where they never do.
