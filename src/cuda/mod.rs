//! NVIDIA's rules for whether a piece of GPU code runs on a GPU.
//!
//! A GPU has a compute [`Capability`]. A [`Toolkit`] compiles [`GpuCode`] for a set of
//! architectures ([`Arch`]), in two forms. SASS is machine code, and runs on later minors of the
//! same major only. PTX is an intermediate language, which the [`Driver`] can compile for any later
//! GPU at first use (JIT). The driver must be new enough for the toolkit and, where it has to
//! compile, for the [`PtxVersion`] too.
//!
//! Nothing here does I/O, or reads a variable or a global.

mod arch;
mod capability;
mod code;
mod driver;
mod major_minor;
mod ptx;
mod support;
mod toolkit;

pub use arch::{Arch, ArchSet, Suffix};
pub use capability::Capability;
pub use code::{GpuCode, IncompatibleCode, Runs};
pub use driver::Driver;
pub use ptx::PtxVersion;
pub use support::{UnsupportedDriver, first_driver};
pub use toolkit::Toolkit;
