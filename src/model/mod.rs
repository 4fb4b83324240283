//! The vocabulary that the other folders share, and the rules that follow from it alone.
//!
//! An index offers [`Build`]s of a package, each with its [`File`]s. What is known of a build's
//! native code is its [`Facts`]. A [`BuildCheck`] reads those by the catalog's [`Rules`], and gives
//! a [`Verdict`] on whether the build runs on the [`Hardware`] of a [`Target`].
//!
//! Nothing here does I/O, or reads a variable or a global.

mod advisory;
mod agreement;
mod alternatives;
mod build;
mod build_check;
mod channel;
mod clash;
mod compiling;
mod core_metadata;
mod cuda_libraries;
mod cure;
mod dependency;
mod exclude_newer;
mod executable_stack;
mod extra_or_group;
mod facts;
mod family;
mod file;
mod glibc;
mod hardware;
mod ignored_warning;
mod incompatible;
mod index_name;
mod index_pin;
mod indexes;
mod judged_libraries;
mod kernel_table;
mod kernel_use;
mod label;
mod location;
mod metadata;
pub mod mirror_folders;
mod nvcc_request;
mod origin;
mod package_rules;
mod package_selection;
pub mod partner;
mod platform;
mod policy;
mod prebuilt;
mod python_request;
mod python_version;
mod requirement;
mod requirement_limits;
mod rules;
mod sha256;
mod shared_library;
mod signs;
mod source_packages;
mod symbols;
mod target;
mod time;
mod tool_spec;
mod variables;
mod variant;
mod verdict;
mod version;
mod version_union;
mod warning;
mod wheel_name;

#[cfg(test)]
mod tests;

pub use uv_normalize::{ExtraName, GroupName, PackageName};
pub use uv_pep440::{Version, VersionSpecifiers};

pub use advisory::Advisory;
pub use agreement::{CudaAgreement, is_cpu_framework, is_extension};
pub use alternatives::{group_alternatives, spans_cuda_majors};
pub use build::{Build, BuildInfo};
pub use build_check::BuildCheck;
pub use channel::Channel;
pub use clash::{breaks_if_overwritten, is_fatal_clash};
pub use compiling::{Compiling, CudaSwitch};
pub use core_metadata::parse_core_metadata;
pub use cuda_libraries::{CudaLibraries, LibraryNeeds, LoadingRules};
pub use cure::Cures;
pub use dependency::Dependency;
pub use exclude_newer::ExcludeNewer;
pub use executable_stack::RefusedStack;
pub use extra_or_group::ExtraOrGroup;
pub use facts::{Facts, Library, Provenance};
pub use family::{Family, FamilyMember};
pub use file::File;
pub use glibc::Glibc;
pub use hardware::{Gpu, Hardware, UnsupportedGpu, distinct_gpus};
pub use ignored_warning::IgnoredWarning;
pub use incompatible::IncompatibleBuild;
pub use index_name::IndexName;
pub use index_pin::{IndexPin, PinContext};
pub use indexes::{DefaultIndex, Index, IndexRole, Indexes, subfolder};
pub use kernel_table::KernelTable;
pub use kernel_use::{AskedBy, KernelWeight, Waiver};
pub use label::Label;
pub use location::Location;
pub use metadata::Metadata;
pub use nvcc_request::NvccRequest;
pub use origin::{EditableMode, Origin};
pub use package_rules::{PackageRules, Role};
pub use package_selection::PackageSelection;
pub use platform::Platform;
pub use policy::{JitPolicy, Policy};
pub use prebuilt::{FrameworkBuilds, PrebuiltSource, PrebuiltSources, Upstream};
pub use python_request::PythonRequest;
pub use python_version::PythonVersion;
pub use requirement::{
    Requirement, are_disjoint, is_pinned, requirement_on, specifiers, version_range,
};
pub use requirement_limits::{
    check_joined_marker, check_metadata, check_requirement, parse_marker,
};
pub use rules::Rules;
pub use sha256::Sha256;
pub use shared_library::{is_driver_library, is_shared_library, library_stem};
pub use signs::GpuSigns;
pub use source_packages::SourcePackages;
pub use symbols::{SymbolHash, SymbolTable};
pub use target::Target;
pub use time::Break;
pub use tool_spec::{NVCC, ToolSpec};
pub use variables::{Assignment, Piece, Template, Value, VariableName};
pub use variant::Variant;
pub use verdict::{Verdict, VerdictKind};
pub use version::unknown_version;
pub use version_union::newest_stretch;
pub use warning::{Warning, WarningCode};
pub use wheel_name::parse_wheel_name;
