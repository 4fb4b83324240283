//! Package indexes: reading them, authenticating to them, and choosing among them.

mod caching;
mod credentials;
mod pages;
mod settings;
