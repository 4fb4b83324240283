//! The CUDA libraries that a wheel loads: they are locked, and the loader finds those copies.

mod doctor;
mod executable_stack;
mod hook;
mod locking;
pub mod wheels;
