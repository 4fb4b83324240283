//! Libraries that ask for an executable stack, which glibc no longer grants to one that Python opens.
//!
//! That never refuses a build: the library may be one that is not loaded, and a setting of glibc's
//! lets it in.

use super::facts::Facts;
use super::glibc::Glibc;
use super::warning::{Warning, WarningCode};
use crate::text;

const FIRST_TO_REFUSE: Glibc = Glibc(41);

pub struct RefusedStack<'a> {
    facts: &'a Facts,
    glibc: Glibc,
}

impl<'a> RefusedStack<'a> {
    /// The entry of `GLIBC_TUNABLES` that lets such libraries in.
    pub const TUNABLE: &'static str = "glibc.rtld.execstack=2";

    pub fn of(facts: &'a Facts, glibc: Glibc) -> Option<Self> {
        let refuses = (FIRST_TO_REFUSE..Glibc::NEWEST_VALID).contains(&glibc);
        (refuses && !facts.executable_stack.is_empty()).then_some(Self { facts, glibc })
    }

    pub fn describe(&self, build: impl std::fmt::Display) -> String {
        format!(
            "{build} asks for an executable stack in {}, which glibc {} refuses",
            text::list(&self.facts.executable_stack),
            self.glibc
        )
    }

    pub fn warning(&self, build: impl std::fmt::Display) -> Warning {
        let message = format!(
            "{}; take a newer release, or set GLIBC_TUNABLES={}",
            self.describe(build),
            Self::TUNABLE
        );
        Warning::new(WarningCode::Advisory, message)
    }
}
