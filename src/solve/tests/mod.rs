//! Tests of the solver as a whole, on registries that are held in memory.

mod agreement;
mod candidates;
mod growth;
mod oracle;
mod partners;
mod policy;
mod refusals;
mod registry;
mod search;
mod solutions;
