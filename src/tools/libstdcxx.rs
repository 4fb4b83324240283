//! Making a g++ link only what the target's libstdc++ has.
//!
//! The system's libstdc++ is the one that an extension gets, since torch has loaded it before. A newer
//! g++ uses a few symbols that it lacks. A private copy of the whole library would not do, since streams
//! and their locales pass between the extension and torch. So, as manylinux's compilers do, the linker
//! is given a library with only the older symbols, and takes the rest from the static one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::disk::TempPath;
use crate::error::{Error, ErrorCode, Result};
use crate::model::Glibc;
use crate::text::regex;
use crate::{disk, process, text};

/// From this major on, even a program's start needs state that only the new library has.
const FIRST_UNSUPPORTED_GCC: u32 = 13;
const TIMEOUT: Duration = Duration::from_secs(120);
const STUB: &str = "libstdc++-target.so";

/// The last numbers of the newest `GLIBCXX_3.4.n` and `CXXABI_1.3.n`.
#[derive(Debug, Clone, Copy)]
struct Ceiling {
    glibcxx: u32,
    cxxabi: u32,
}

impl Ceiling {
    /// That of the distribution with this glibc whose GCC is oldest: RHEL 7, 8 and 9, and Ubuntu 22.04.
    fn for_glibc(glibc: Glibc) -> Self {
        let (glibcxx, cxxabi) = match glibc.0 {
            ..=26 => (19, 7),
            27..=33 => (25, 11),
            34 => (29, 13),
            _ => (30, 13),
        };
        Self { glibcxx, cxxabi }
    }

    fn allows(self, version: &str) -> bool {
        let is_within = |series: &str, last: u32| match version.strip_prefix(series) {
            Some("") => true,
            Some(rest) => rest
                .trim_start_matches('.')
                .parse()
                .is_ok_and(|number: u32| number <= last),
            None => false,
        };
        is_within("GLIBCXX_3.4", self.glibcxx) || is_within("CXXABI_1.3", self.cxxabi)
    }
}

pub fn hold_to_target(prefix: &Path, glibc: Glibc) -> Result<()> {
    for machine in disk::children(&prefix.join("lib/gcc")) {
        let triple = disk::file_name(&machine);
        for folder in disk::children(&machine) {
            let major = disk::file_name(&folder).split('.').next();
            let is_supported = major
                .and_then(|major| major.parse().ok())
                .is_some_and(|major: u32| major < FIRST_UNSUPPORTED_GCC);
            if is_supported && folder.join("libstdc++.a").exists() {
                let compiler = Compiler {
                    prefix,
                    triple,
                    folder,
                };
                compiler.replace_library(Ceiling::for_glibc(glibc))?;
            }
        }
    }
    Ok(())
}

struct Compiler<'a> {
    prefix: &'a Path,
    triple: &'a str,
    /// Where it looks first for its own libraries.
    folder: PathBuf,
}

impl Compiler<'_> {
    fn replace_library(&self, ceiling: Ceiling) -> Result<()> {
        let real = self.prefix.join("lib/libstdc++.so.6");
        let listing = run(self
            .tool("readelf")
            .args(["--dyn-syms", "--wide"])
            .arg(real))?;
        let (assembly, versions) = stub_sources(&listing, ceiling);

        let work = TempPath::folder(self.prefix)?;
        let [source, object, map] =
            ["stub.s", "stub.o", "stub.map"].map(|name| work.path().join(name));
        fs_err::write(&source, assembly)?;
        fs_err::write(&map, versions)?;
        run(self.tool("as").arg(source).arg("-o").arg(&object))?;
        let stub = self.folder.join(STUB);
        disk::remove(&stub)?;
        run(self
            .tool("ld")
            .args(["-shared", "-soname", "libstdc++.so.6", "--version-script"])
            .args([map, object])
            .arg("-o")
            .arg(stub))?;

        let script = format!("INPUT(-l:{STUB} -l:libstdc++.a)\n");
        for folder in [
            self.folder.clone(),
            self.prefix.join(self.triple).join("lib"),
        ] {
            let library = folder.join("libstdc++.so");
            if library.symlink_metadata().is_ok() {
                disk::remove(&library)?;
                fs_err::write(library, &script)?;
            }
        }
        Ok(())
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(self.prefix.join(format!("bin/{}-{name}", self.triple)));
        command.env("LC_ALL", "C");
        command
    }
}

fn run(command: &mut Command) -> Result<String> {
    let finished = process::run(command, TIMEOUT)?;
    if finished.succeeded() {
        return Ok(finished.stdout);
    }
    let program = disk::file_name(Path::new(command.get_program()));
    let message = format!(
        "conda-forge's {program} fails on this machine: {}",
        process::last_lines(&finished.stderr, 3)
    );
    Err(Error::system(ErrorCode::BuildFailed, message))
}

/// The assembly and the version script of a library that defines what `listing` does, up to `ceiling`.
fn stub_sources(listing: &str, ceiling: Ceiling) -> (String, String) {
    let symbol = regex!(r"(?m)^ *\d+: \w+ +(\d+) (\w+) +\w+ +DEFAULT +\d+ (\w+)@@(\S+)$");
    let mut assembly = String::new();
    let mut by_version: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (_, [size, kind, name, version]) in
        symbol.captures_iter(listing).map(|found| found.extract())
    {
        if !ceiling.allows(version) {
            continue;
        }
        let (section, kind) = match kind {
            "OBJECT" => (".bss", "object"),
            "TLS" => (".section .tbss,\"awT\",%nobits", "tls_object"),
            _ => (".text", "function"),
        };
        // A program copies a library's data into itself, and so needs its true size.
        assembly += &format!(
            "{section}\n.balign 16\n.weak {name}\n.type {name},%{kind}\n.size {name},{size}\n{name}: .zero {size}+1\n"
        );
        by_version.entry(version).or_default().push(name);
    }
    let nodes = by_version.iter();
    let nodes =
        nodes.map(|(version, names)| format!("{version} {{ {}; }};\n", text::join(names, "; ")));
    (assembly, nodes.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "\
  1: 0000000000000000     0 FUNC    GLOBAL DEFAULT  UND free@GLIBC_2.2.5 (51)
  2: 00000000000a0000    24 FUNC    WEAK   DEFAULT   13 _Zold@@GLIBCXX_3.4
  3: 00000000000a0100    24 FUNC    GLOBAL DEFAULT   13 _Znew@@GLIBCXX_3.4.29
  4: 00000000000a0200   272 OBJECT  UNIQUE DEFAULT   28 _Zdata@@CXXABI_1.3.9
";

    #[test]
    fn the_stub_has_only_the_versions_of_the_targets_libstdcxx() {
        let versions = |minor| stub_sources(LISTING, Ceiling::for_glibc(Glibc(minor))).1;
        assert_eq!(versions(17), "GLIBCXX_3.4 { _Zold; };\n");
        assert_eq!(
            versions(28),
            "CXXABI_1.3.9 { _Zdata; };\nGLIBCXX_3.4 { _Zold; };\n"
        );
        assert!(versions(34).contains("_Znew"));
    }
}
