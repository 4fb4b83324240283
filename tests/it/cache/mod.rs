//! The cache: what may be removed from it, and the leases on work in it.
