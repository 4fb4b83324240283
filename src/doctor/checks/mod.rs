//! The checks, one file each. To add one, write its `check` function and list it in [`CHECKS`].

mod clash;
mod companions;
mod devices;
mod driver_library;
mod executable_stack;
mod kernels;
mod libraries;
mod limits;
mod moved;
mod shadowed_packages;
mod symbols;

use super::check_context::CheckContext;
use super::finding::Finding;

/// Findings of one severity are shown in this order.
const CHECKS: &[fn(&CheckContext) -> Vec<Finding>] = &[
    moved::check,
    driver_library::check,
    devices::check,
    kernels::check,
    executable_stack::check,
    companions::check,
    symbols::check,
    shadowed_packages::check,
    clash::check,
    libraries::check,
    limits::check,
];

pub fn run_all(context: &CheckContext) -> Vec<Finding> {
    CHECKS.iter().flat_map(|check| check(context)).collect()
}
