//! The architectures that code is compiled for, and the GPUs that each reaches.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::Capability;
use crate::text::{self, serde_as_text};

/// The letter after an architecture, which narrows the GPUs that its code runs on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
    /// None: machine code runs on later minors of the same major, and PTX on any later GPU.
    Plain,
    /// `f`: later minors of the same major, even as PTX.
    Family,
    /// `a`: this capability alone.
    Exact,
}

/// What a compiler was asked to build for: `8.6`, `9.0a`, `10.0f`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    pub capability: Capability,
    pub suffix: Suffix,
}

impl Arch {
    /// Does machine code for this architecture run on `gpu`?
    pub fn runs_on(self, gpu: Capability) -> bool {
        let built = self.capability;
        if built.same_chip(gpu) {
            return true;
        }
        if self.suffix == Suffix::Exact || built.is_tegra() || gpu.is_tegra() {
            return false;
        }
        built.major == gpu.major && built.minor <= gpu.minor
    }

    /// Can a driver compile PTX for this architecture into code for `gpu`?
    pub fn compiles_for(self, gpu: Capability) -> bool {
        match self.suffix {
            Suffix::Plain => self.capability <= gpu,
            Suffix::Family | Suffix::Exact => self.runs_on(gpu),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::Plain => "",
            Suffix::Family => "f",
            Suffix::Exact => "a",
        };
        write!(f, "{}{suffix}", self.capability)
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, suffix) = if let Some(number) = text.strip_suffix('a') {
            (number, Suffix::Exact)
        } else if let Some(number) = text.strip_suffix('f') {
            (number, Suffix::Family)
        } else {
            (text, Suffix::Plain)
        };
        Ok(Self {
            capability: number.parse()?,
            suffix,
        })
    }
}

/// A set of architectures, written `7.5 8.0 9.0a`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArchSet(BTreeSet<Arch>);

impl ArchSet {
    pub fn iter(&self) -> impl Iterator<Item = Arch> + '_ {
        self.0.iter().copied()
    }

    pub fn insert(&mut self, arch: Arch) {
        self.0.insert(arch);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn oldest(&self) -> Option<Capability> {
        self.0.first().map(|arch| arch.capability)
    }

    pub fn newest(&self) -> Option<Capability> {
        self.0.last().map(|arch| arch.capability)
    }
}

impl FromIterator<Arch> for ArchSet {
    fn from_iter<I: IntoIterator<Item = Arch>>(archs: I) -> Self {
        Self(archs.into_iter().collect())
    }
}

impl fmt::Display for ArchSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::join(&self.0, " "))
    }
}

impl FromStr for ArchSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_whitespace().map(str::parse).collect()
    }
}

serde_as_text!(Arch, ArchSet);

#[cfg(test)]
mod tests {
    use super::*;

    fn compiles_for(arch: &str, gpu: &str) -> bool {
        let arch: Arch = arch.parse().unwrap();
        arch.compiles_for(gpu.parse().unwrap())
    }

    #[test]
    fn plain_ptx_compiles_for_any_later_gpu_and_no_earlier_one() {
        assert!(compiles_for("7.5", "12.0"));
        assert!(!compiles_for("7.5", "7.0"));
    }

    #[test]
    fn family_ptx_stays_within_its_major() {
        assert!(compiles_for("10.0f", "10.3"));
        assert!(!compiles_for("10.0f", "12.0"));
    }
}
