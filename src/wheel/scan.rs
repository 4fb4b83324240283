//! From a package's libraries and its build's record to the facts that a verdict needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::Path;

use super::binary::Binary;
use super::directory::CentralDirectory;
use super::elf_stream::ElfStream;
use super::file_ends::FileEnds;
use super::linkage::Linkage;
use super::loaded::{kernels_of, least_glibc, loadable, stands_without_framework};
use super::record::record_facts;
use super::unpack::walk;
use crate::cuda::Toolkit;
use crate::error::Result;
use crate::model::is_shared_library;
use crate::model::{
    Facts, Glibc, Library, PackageRules, Provenance, Rules, Version, partner, spans_cuda_majors,
};
use crate::text;

const MAX_RECORD_SIZE: u64 = 1 << 20;
/// How much of either end of a streamed library is kept. An extension's symbol tables are far smaller.
const KEPT_BYTES: u64 = 4 << 20;
/// From this major on, the name of the CUDA runtime is the same for every minor.
const FIRST_MAJOR_WITH_ONE_SONAME: u8 = 11;

/// All that was read of one package.
#[derive(Debug, Clone, Default)]
pub struct Scan {
    pub binaries: Vec<Binary>,
    /// The files that its rules name as its record, by path.
    pub records: BTreeMap<String, String>,
    pub linkage: Linkage,
}

impl Scan {
    /// Scans a wheel as it passes, and keeps none of it.
    pub fn from_stream(
        source: impl BufRead,
        directory: &CentralDirectory,
        package_rules: &PackageRules,
        rules: &Rules,
    ) -> Result<Self> {
        let mut scan = Self::default();
        walk(source, directory, |member, reader| {
            if is_shared_library(&member.path) {
                let mut stream = ElfStream::new();
                let mut ends = FileEnds::new(member.size, KEPT_BYTES);
                while let Some(chunk) = reader.next_chunk()? {
                    stream.feed(chunk);
                    ends.feed(chunk);
                }
                if let Some(binary) = stream.finish(&member.path) {
                    scan.linkage
                        .add(&binary, &ends, member.size, package_rules, rules);
                    scan.binaries.push(binary);
                }
            } else if member.size <= MAX_RECORD_SIZE
                && package_rules.record.files().any(|path| path == member.path)
            {
                let record = text::decode(&reader.read_all()?);
                scan.records.insert(member.path.clone(), record);
            }
            Ok(())
        })?;
        Ok(scan)
    }

    /// For a package that is unpacked under `root`, and whose libraries have been read.
    pub fn from_folder(
        root: &Path,
        mut binaries: Vec<Binary>,
        package_rules: &PackageRules,
        rules: &Rules,
    ) -> Self {
        let mut linkage = Linkage::default();
        for binary in &mut binaries {
            let location = root.join(&binary.path);
            binary.complete(&location);
            linkage.add_file(binary, &location, package_rules, rules);
        }
        let mut records = BTreeMap::new();
        for path in package_rules.record.files() {
            if let Ok(record) = text::read(&root.join(path), MAX_RECORD_SIZE) {
                records.insert(path.to_owned(), record);
            }
        }
        Self {
            binaries,
            records,
            linkage,
        }
    }

    /// `declared` is what the build's names say. It fills in only what the bytes leave open.
    pub fn facts(&self, declared: &Facts, package_rules: &PackageRules, rules: &Rules) -> Facts {
        let record = record_facts(&self.records, package_rules);
        let glibc = least_glibc(&loadable(&self.binaries, package_rules, rules));
        let mut in_use: Vec<_> = self.binaries.iter().collect();
        let mut symbols = self.linkage.framework_symbols();
        if stands_without_framework(&self.binaries, package_rules, rules) {
            in_use.retain(|binary| !binary.links_framework(rules));
            symbols.clear();
        }
        let mut facts = Facts {
            provenance: Provenance::Scanned,
            toolkit: None,
            glibc,
            cxx11abi: record.cxx11abi.or(declared.cxx11abi),
            built_for: record.built_for.or_else(|| declared.built_for.clone()),
            revision: Facts::REVISION,
            links: self.external_links(&in_use, rules),
            library_for: self.framework_releases(rules),
            opens: self.external_names(rules),
            executable_stack: self.linkage.executable_stack.clone(),
            symbols,
            loads_with: Vec::new(),
            unreadable: self.unreadable(),
            libraries: self.libraries_largest_first(glibc),
        };
        // The record speaks for the kernels only if no library that decides has any.
        if package_rules.deciding(&facts).is_empty()
            && facts.unreadable.is_empty()
            && !record.libraries.is_empty()
        {
            facts.provenance = Provenance::Probed;
            facts.libraries = record.libraries;
        }
        if !package_rules.per_toolkit && !spans_cuda_majors(&facts) {
            let declared_major = declared.toolkit.filter(|toolkit| toolkit.minor.is_none());
            let linked = self.linked_toolkit();
            let compiler = compiler_toolkit(&facts, package_rules);
            let evidence = [
                record.toolkit,
                declared_major,
                linked,
                compiler,
                declared.toolkit,
            ];
            facts.toolkit = choose_toolkit(&evidence);
        }
        facts
    }

    fn needed(&self) -> impl Iterator<Item = &String> {
        self.binaries.iter().flat_map(|binary| &binary.needed)
    }

    /// `None` also for a wheel that links the runtimes of two majors, since it loads the one that suits.
    fn linked_toolkit(&self) -> Option<Toolkit> {
        let runtimes = || self.needed().filter_map(|name| runtime_toolkit(name));
        let oldest = runtimes().min()?;
        runtimes()
            .all(|other| other.major == oldest.major)
            .then_some(oldest)
    }

    /// The CUDA and framework libraries that those `in_use` link, and the package does not hold.
    fn external_links(&self, in_use: &[&Binary], rules: &Rules) -> BTreeSet<String> {
        let bundled: BTreeSet<_> = self.binaries.iter().map(Binary::file_name).collect();
        let is_notable =
            |name: &str| rules.is_cuda_library(name) || rules.is_framework_library(name);
        in_use
            .iter()
            .flat_map(|binary| &binary.needed)
            .filter(|name| is_notable(name) && !bundled.contains(name.as_str()))
            .cloned()
            .collect()
    }

    /// The CUDA libraries that the package names with their versions, and neither links nor holds.
    fn external_names(&self, rules: &Rules) -> BTreeSet<String> {
        let mut known: BTreeSet<_> = self.binaries.iter().map(Binary::file_name).collect();
        known.extend(self.needed().map(String::as_str));
        self.binaries
            .iter()
            .flat_map(Binary::named)
            .filter(|name| rules.is_toolkit_library(name) && name.contains(".so."))
            .filter(|name| !known.contains(name.as_str()))
            .cloned()
            .collect()
    }

    /// Those of the primary framework for which the package has a library of its own.
    fn framework_releases(&self, rules: &Rules) -> BTreeSet<Version> {
        let paths = self.binaries.iter().map(|binary| binary.path.as_str());
        match &rules.primary_framework {
            Some(framework) => partner::releases_with_a_library(framework, paths),
            None => BTreeSet::new(),
        }
    }

    fn unreadable(&self) -> Vec<String> {
        let mut unreadable = Vec::new();
        for binary in &self.binaries {
            if let Some(cause) = &binary.unreadable {
                unreadable.push(format!("{}: {cause}", binary.path));
            }
        }
        unreadable
    }

    fn libraries_largest_first(&self, glibc: Option<Glibc>) -> Vec<Library> {
        let with_kernels = self
            .binaries
            .iter()
            .filter_map(|binary| kernels_of(binary, glibc));
        let mut libraries: Vec<_> = with_kernels.collect();
        libraries.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.name.cmp(&b.name)));
        libraries
    }
}

/// What compiled the libraries that decide, or else any of the others.
fn compiler_toolkit(facts: &Facts, rules: &PackageRules) -> Option<Toolkit> {
    let mut libraries = rules.deciding(facts).into_iter().chain(&facts.libraries);
    libraries.find_map(|library| library.code.toolkit)
}

/// `evidence` has the most trusted first. The first that is known gives the major, and the first
/// of that major that knows its minor gives the minor.
fn choose_toolkit(evidence: &[Option<Toolkit>]) -> Option<Toolkit> {
    let known = || evidence.iter().flatten().copied();
    let first = known().next()?;
    let with_minor = known().find(|other| other.major == first.major && other.minor.is_some());
    Some(with_minor.unwrap_or(first))
}

/// The toolkit in the name of the CUDA runtime: `libcudart.so.10.2` is 10.2, but
/// `libcudart-6d56b25a.so.11.0` is any 11.x.
fn runtime_toolkit(name: &str) -> Option<Toolkit> {
    let (_, version) = name.strip_prefix("libcudart")?.split_once(".so.")?;
    let mut toolkit: Toolkit = version.parse().ok()?;
    if toolkit.major >= FIRST_MAJOR_WITH_ONE_SONAME {
        toolkit.minor = None;
    }
    Some(toolkit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn toolkit(text: &str) -> Option<Toolkit> {
        Some(text.parse().unwrap())
    }

    #[test]
    fn the_name_of_the_runtime_tells_the_minor_only_before_cuda_11() {
        assert_eq!(runtime_toolkit("libcudart.so.10.2"), toolkit("10.2"));
        assert_eq!(runtime_toolkit("libcudart-6d56b25a.so.11.0"), toolkit("11"));
    }

    #[test]
    fn weaker_evidence_gives_the_minor_but_never_the_major() {
        let evidence = [None, toolkit("12"), toolkit("11.8"), toolkit("12.4")];
        assert_eq!(choose_toolkit(&evidence), toolkit("12.4"));
    }
}
