//! Which builds the resolver chooses, and what it says when there is none.

mod explanations;
mod growth;
mod ignored_warnings;
mod loaded_libraries;
mod optional_kernels;
mod partners;
mod plain_packages;
mod pytorch_index;
mod refusals;
mod reported_cases;
mod requirements;
mod same_versions;
mod symbols;
mod targets;
mod variants;
