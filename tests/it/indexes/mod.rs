//! Package indexes: reading them, authenticating to them, and choosing among them.

mod caching;
mod credentials;
mod failures;
mod order;
mod other_tools;
mod pages;
mod pytorch;
mod settings;
mod two_indexes;
mod uv_projects;
