//! From a wheel's libraries and its own records to the facts that a verdict needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use super::{Binary, CentralDirectory, ElfStream, walk};
use crate::cuda::{Arch, ArchSet, Capability, GpuCode, Suffix, Toolkit};
use crate::error::Result;
use crate::model::{Facts, Library, PackageRules, Provenance, Rules};

const LARGEST_RECORD: u64 = 1 << 20;

pub fn is_library(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.ends_with(".so")
        || name
            .split_once(".so.")
            .is_some_and(|(_, version)| version.bytes().all(|c| c.is_ascii_digit() || c == b'.'))
}

/// All that was read of one package.
#[derive(Debug, Clone, Default)]
pub struct Scan {
    pub binaries: Vec<Binary>,
    /// The files that its rules name as its record, by path.
    pub records: BTreeMap<String, String>,
}

impl Scan {
    #[deprecated(note = "use from_stream")]
    pub fn of_stream(
        source: impl BufRead,
        directory: &CentralDirectory,
        rules: &PackageRules,
    ) -> Result<Self> {
        Self::from_stream(source, directory, rules)
    }

    #[deprecated(note = "use from_folder")]
    pub fn of_folder(root: &std::path::Path, binaries: Vec<Binary>, rules: &PackageRules) -> Self {
        Self::from_folder(root, binaries, rules)
    }

    /// Scans a wheel as it passes, and keeps none of it.
    pub fn from_stream(
        source: impl BufRead,
        directory: &CentralDirectory,
        rules: &PackageRules,
    ) -> Result<Self> {
        let mut scan = Self::default();
        walk(source, directory, |member, content| {
            if is_library(&member.path) {
                let mut sieve = ElfStream::new();
                while let Some(chunk) = content.next_chunk()? {
                    sieve.feed(chunk);
                }
                scan.binaries.extend(sieve.finish(&member.path));
            } else if member.size <= LARGEST_RECORD
                && rules.record.files().any(|path| path == member.path)
            {
                scan.records.insert(
                    member.path.clone(),
                    crate::text::decode(&content.read_all()?),
                );
            }
            Ok(())
        })?;
        Ok(scan)
    }

    /// For a package that is unpacked under `root`, and whose libraries have been read.
    pub fn from_folder(
        root: &std::path::Path,
        binaries: Vec<Binary>,
        rules: &PackageRules,
    ) -> Self {
        let read = |path: &str| {
            Some((
                path.to_owned(),
                crate::text::read(&root.join(path), LARGEST_RECORD).ok()?,
            ))
        };
        Self {
            binaries,
            records: rules.record.files().filter_map(read).collect(),
        }
    }

    /// `declared` is what the build's names say. It fills in only what the bytes leave open.
    pub fn facts(&self, declared: &Facts, rules: &PackageRules, book: &Rules) -> Facts {
        let record = record_facts(&self.records, rules);
        let own: BTreeSet<_> = self.binaries.iter().map(Binary::file_name).collect();
        let needed = || self.binaries.iter().flat_map(|binary| &binary.needed);
        let is_notable = |name: &str| {
            book.cuda_libraries
                .iter()
                .chain(&book.framework_libraries)
                .any(|prefix| name.starts_with(prefix))
        };
        let mut facts = Facts {
            provenance: Provenance::Scanned,
            toolkit: None,
            glibc: self.binaries.iter().filter_map(|binary| binary.glibc).max(),
            cxx11abi: record.cxx11abi.or(declared.cxx11abi),
            built_for: record.built_for.or(declared.built_for.clone()),
            links: needed()
                .filter(|name| is_notable(name) && !own.contains(name.as_str()))
                .cloned()
                .collect(),
            unreadable: self
                .binaries
                .iter()
                .filter_map(|binary| {
                    Some(format!("{}: {}", binary.path, binary.unreadable.as_ref()?))
                })
                .collect(),
            libraries: self
                .binaries
                .iter()
                .filter_map(|binary| binary.main.clone())
                .collect(),
        };
        facts
            .libraries
            .sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.name.cmp(&b.name)));
        if rules.deciding(&facts).is_empty()
            && facts.unreadable.is_empty()
            && !record.libraries.is_empty()
        {
            facts.provenance = Provenance::Probed;
            facts.libraries = record.libraries;
        }
        let compiled = rules
            .deciding(&facts)
            .into_iter()
            .chain(&facts.libraries)
            .find_map(|library| library.code.toolkit);
        let linked = needed().filter_map(|name| runtime_toolkit(name)).min();
        // The first that speaks gives the major, and the first of that major that knows its minor gives that.
        let voices = [
            record.toolkit,
            declared.toolkit.filter(|toolkit| toolkit.minor.is_none()),
            linked,
            compiled,
            declared.toolkit,
        ];
        let mut voices = voices.into_iter().flatten().peekable();
        let first = voices.peek().copied().filter(|_| !rules.per_toolkit);
        facts.toolkit = first.map(|first| {
            voices
                .find(|voice| voice.major == first.major && voice.minor.is_some())
                .unwrap_or(first)
        });
        facts
    }
}

/// The toolkit in the name of the CUDA runtime: `libcudart.so.10.2`, or `libcudart-6d56b25a.so.11.0` for any 11.x.
fn runtime_toolkit(name: &str) -> Option<Toolkit> {
    let toolkit: Toolkit = name
        .strip_prefix("libcudart")?
        .split_once(".so.")?
        .1
        .parse()
        .ok()?;
    Some(Toolkit {
        minor: toolkit.minor.filter(|_| toolkit.major < 11),
        ..toolkit
    })
}

/// What a build's own records say. It counts as probed when they list its architectures, or say that it has none.
pub fn record_facts(records: &BTreeMap<String, String>, rules: &PackageRules) -> Facts {
    let file = |path: &Option<String>| records.get(path.as_ref()?).map(String::as_str);
    let cuda = file(&rules.record.version).and_then(|text| assigned(text, "cuda"));
    let toolkit = cuda.and_then(|cuda| cuda.parse().ok());
    let code = file(&rules.record.flags)
        .map(compiler_flags)
        .filter(GpuCode::has_kernels);
    let built_for = file(&rules.record.built_for)
        .and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    let built_for = built_for.as_ref().map(|info| &info["version"]);
    Facts {
        provenance: if code.is_some() || cuda == Some("None") {
            Provenance::Probed
        } else {
            Provenance::Declared
        },
        // `"cuda": 1208` is 12.8.
        toolkit: toolkit.or_else(|| {
            built_for?["cuda"]
                .as_u64()
                .map(|number| Toolkit::new((number / 100) as u8, (number % 100) as u8))
        }),
        // Builds that no longer mention the flag have the new ABI.
        cxx11abi: file(&rules.record.abi).map(|text| !text.contains("_GLIBCXX_USE_CXX11_ABI=0")),
        built_for: built_for.and_then(|info| {
            info["torch"]
                .as_str()?
                .split(['+', 'a'])
                .next()?
                .parse()
                .ok()
        }),
        libraries: code
            .map(|code| Library {
                code,
                ..Library::default()
            })
            .into_iter()
            .collect(),
        ..Facts::default()
    }
}

/// The value in a line such as `cuda: Optional[str] = '12.8'`.
fn assigned<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source.lines().find_map(|line| {
        let (target, value) = line.split_once('=')?;
        (target.split(':').next()?.trim() == name).then(|| value.trim().trim_matches(['\'', '"']))
    })
}

/// Reads `-gencode;arch=compute_90a,code=sm_90a`, and `code=compute_120` for PTX.
fn compiler_flags(text: &str) -> GpuCode {
    let (mut sass, mut ptx) = (ArchSet::default(), ArchSet::default());
    for value in text.split("code=").skip(1) {
        let value = value.split([';', ' ', '\n']).next().unwrap_or_default();
        for name in value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            let Some((kind @ ("sm" | "compute"), number)) = name.split_once('_') else {
                continue;
            };
            let digits = number.trim_end_matches(['a', 'f']);
            let Some(capability) = digits.parse().ok().and_then(Capability::from_number) else {
                continue;
            };
            let suffix = match &number[digits.len()..] {
                "a" => Suffix::Exact,
                "f" => Suffix::Family,
                _ => Suffix::Plain,
            };
            if kind == "sm" { &mut sass } else { &mut ptx }.insert(Arch { capability, suffix });
        }
    }
    GpuCode {
        sass,
        ptx,
        ..GpuCode::default()
    }
}
