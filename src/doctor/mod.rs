//! Why an environment does not run, whoever built it.
//!
//! [`diagnose()`] gathers the machine, the installed packages and the shell's variables into a
//! `CheckContext`, and runs every check of `checks/` on it. An error message that no check accounts
//! for is explained by itself. On request, the dependencies are then imported, and a real kernel
//! is started through each framework.
//! Last, where the fix is another build, the resolver is asked for one.
//!
//! The checks read files and import nothing, so they work when the import crashes or hangs. A false
//! alarm is as bad as a miss: what is harmless, or cannot be known, is at most a note.

mod anonymize;
mod check_context;
mod checks;
mod code_summary;
mod diagnose;
mod environment;
mod finding;
mod fix;
mod import_trial;
mod imports;
mod inventory;
mod loader;
mod locate;
mod newest;
mod origin;
mod package;
mod paste;
mod pip_command;
mod replacement;
mod reported;
mod summary;
mod symptoms;
#[cfg(test)]
mod testing;
mod trial;
mod warnings;

pub use anonymize::anonymize;
pub use code_summary::CodeSummary;
pub use diagnose::{Diagnosis, DoctorOptions, diagnose};
pub use environment::Environment;
pub use finding::{Finding, FindingCode, Severity};
pub use import_trial::ImportTrial;
pub use inventory::conda_owners;
pub use locate::find_environment;
pub use newest::NewestRelease;
pub use package::InstalledPackage;
pub use summary::PackageSummary;
pub use symptoms::ErrorTable;
pub use trial::Trial;
pub use warnings::{cuda_startup_warnings, shadowed_library_warnings};
