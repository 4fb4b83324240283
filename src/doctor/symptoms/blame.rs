//! Which package an error is from.

use super::table::{ErrorTable, PackageSigns};
use crate::doctor::check_context::CheckContext;
use crate::doctor::package::InstalledPackage;
use crate::model::{JitPolicy, PackageName, Role, Verdict};
use crate::text::regex;

/// How far above its error a traceback may start.
const MAX_TRACEBACK_LINES: usize = 200;

pub enum Culprit {
    Package(PackageName),
    /// A module whose package is not known. A public package of that name may be a stranger's.
    Module(String),
}

pub struct Blame<'a> {
    pub table: &'a ErrorTable,
    pub context: &'a CheckContext<'a>,
    pub lines: &'a [&'a str],
}

impl Blame<'_> {
    /// What the line at `index` or its traceback points to. The framework raises its extensions'
    /// errors for them, so there the traceback counts for more than the line.
    pub fn shown_at(&self, index: usize) -> Option<Culprit> {
        let (line, above) = self.lines.get(..=index)?.split_last()?;
        if let Some(culprit) = self.library_owner(line) {
            return Some(culprit);
        }
        let named = self.named_in(line);
        let is_framework = |name: &PackageName| self.context.rules.is_primary_framework(name);
        let name = match named {
            Some(name) if !is_framework(&name) => name,
            _ => self.in_traceback(above).or(named)?,
        };
        Some(Culprit::Package(name))
    }

    /// The likeliest of the GPU packages that the text lists or mentions.
    pub fn guess(&self) -> Option<PackageName> {
        let context = self.context;
        let suspects = context.importable_packages().filter(|package| {
            self.table.knows(&package.name) || context.rules_for(package).is(Role::Framework)
        });
        let likeliest = suspects.min_by_key(|package| {
            let is_primary = context.rules.is_primary_framework(&package.name);
            (self.is_known_to_run(package), !is_primary)
        });
        match likeliest {
            Some(package) => Some(package.name.clone()),
            None => self.lines.iter().rev().find_map(|line| self.named_in(line)),
        }
    }

    fn is_known_to_run(&self, package: &InstalledPackage) -> bool {
        let build = package.build_check(self.context.rules);
        let runs = |hardware| matches!(build.verdict(hardware, JitPolicy::Deny), Verdict::Native);
        !package.facts.libraries.is_empty() && self.context.hardware.is_some_and(runs)
    }

    /// The owner of a library in `site-packages` that the loader complains of.
    fn library_owner(&self, line: &str) -> Option<Culprit> {
        let library = regex!(r"-packages/(?:[^/ ]+\.egg/)?((\w+)[^ :]*\.so[.\d]*)[:)]");
        let (_, [path, module]) = library.captures(line)?.extract();
        if let Some(name) = self.owner(path, module) {
            return Some(Culprit::Package(name));
        }
        // NVIDIA's libraries are loaded for some other package.
        let is_vendors = self.context.rules.is_cuda_library(path);
        (!is_vendors).then(|| Culprit::Module(module.to_owned()))
    }

    /// The GPU package of the innermost frame that has one.
    fn in_traceback(&self, above: &[&str]) -> Option<PackageName> {
        let frame = regex!(r"-packages/(?:[^/ ]+\.egg/)?((\w+)[\w/]*\.py)\b");
        for line in above.iter().rev().take(MAX_TRACEBACK_LINES) {
            if line.contains("Traceback (most recent call last)") {
                break;
            }
            if let Some(found) = frame.captures(line)
                && let (_, [path, module]) = found.extract()
                && !self.is_relay(path)
                && let Some(name) = self.owner(path, module)
            {
                return Some(name);
            }
        }
        None
    }

    fn is_relay(&self, path: &str) -> bool {
        let mut relays = self.table.packages.values().flat_map(|signs| &signs.relays);
        relays.any(|relay| path.starts_with(relay))
    }

    /// The package with native code that has `path`, which is below `site-packages`.
    fn owner(&self, path: &str, module: &str) -> Option<PackageName> {
        let context = self.context;
        let installed = context.importable_packages().find(|package| {
            !package.binaries.is_empty()
                && !context.rules.is_vendor(&package.name)
                && package.files.contains(&package.site.join(path))
        });
        match installed {
            Some(package) => Some(package.name.clone()),
            None => Some(self.as_installed(self.table.gpu_provider(module)?)),
        }
    }

    /// The package that a line names first. The framework comes last, since an error of another
    /// package often names it too.
    fn named_in(&self, line: &str) -> Option<PackageName> {
        // The folders above `site-packages` are the user's, and may be named for anything.
        let line = regex!(r"\S*-packages/")
            .replace_all(line, "")
            .to_ascii_lowercase();
        let named = self.table.packages.iter().filter_map(|(name, signs)| {
            let is_primary = self.context.rules.is_primary_framework(name);
            Some((is_primary, position(signs, &line)?, name))
        });
        let (_, _, name) = named.min()?;
        Some(self.as_installed(name))
    }

    /// Of the packages with the same modules as `name`, the one that is installed.
    fn as_installed(&self, name: &PackageName) -> PackageName {
        let signs = self.table.packages.get(name);
        let mut others = signs.into_iter().flat_map(|signs| &signs.also);
        let installed = others.find(|other| self.context.package(other).is_some());
        installed.unwrap_or(name).clone()
    }
}

/// Where a line first shows a package.
fn position(package: &PackageSigns, line: &str) -> Option<usize> {
    let word = regex!(r"[a-z0-9_]+")
        .find_iter(line)
        .find(|word| package.modules.iter().any(|module| module == word.as_str()));
    let signs = package.signs.iter().filter_map(|sign| sign.position(line));
    signs.chain(word.map(|word| word.start())).min()
}
