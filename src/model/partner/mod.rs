//! Which releases of other packages a package works with, where its requirements do not say.
//!
//! A [`PartnerBound`] never brings a package in. It holds whenever that package is there. The solver
//! keeps to these bounds, and the doctor checks installed packages against them.

mod bound;
mod extras;
mod libraries;
mod rules;

pub use bound::{BoundSource, PartnerBound};
pub use extras::{AnyMachine, Markers};
pub use libraries::{is_for_other_release, releases_with_a_library};
pub use rules::PartnerRules;
