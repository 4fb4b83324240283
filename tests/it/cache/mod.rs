//! The cache: what may be removed from it, and the leases on work in it.

mod leases;
mod users_files;
