//! Which builds the resolver chooses, and what it says when there is none.

mod explanations;
mod growth;
mod loaded_libraries;
mod partners;
mod pytorch_index;
mod refusals;
mod reported_cases;
mod requirements;
mod targets;
mod variants;
