use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::Capability;

/// How far beyond its own capability a piece of code may travel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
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
        built.same_chip(gpu)
            || (self.suffix != Suffix::Exact
                && !built.is_tegra()
                && !gpu.is_tegra()
                && built.major == gpu.major
                && built.minor <= gpu.minor)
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
        let (number, suffix) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(number), _) => (number, Suffix::Exact),
            (_, Some(number)) => (number, Suffix::Family),
            _ => (text, Suffix::Plain),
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
        f.write_str(&crate::text::join(&self.0, " "))
    }
}

impl FromStr for ArchSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_whitespace().map(str::parse).collect()
    }
}

crate::text::serde_as_text!(Arch, ArchSet);
