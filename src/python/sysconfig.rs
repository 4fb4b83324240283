//! Making a standalone build's record of how it was built true for this machine.
//!
//! Its makers build it under `/install`, with compilers of their own. setuptools and other build
//! tools read both from `sysconfig` or pkg-config, and then look for them here.

use std::io;
use std::path::Path;

use regex::{Captures, Regex};

use crate::disk;
use crate::model::PythonVersion;
use crate::text::{regex, shell_quote};

const BUILD_PREFIX: &str = "/install";
/// A file in a build's folder that holds the prefix that it was adapted to. It is written last.
const PREFIX_FILE: &str = "gpuenv-prefix.txt";

/// Adapts the build in `folder` for use at `prefix`, unless that has been done.
pub fn adapt(folder: &Path, prefix: &Path, version: PythonVersion) -> io::Result<()> {
    let prefix = prefix.to_string_lossy();
    let marker = folder.join(PREFIX_FILE);
    let old_prefix = std::fs::read_to_string(&marker).unwrap_or_else(|_| BUILD_PREFIX.to_owned());
    if old_prefix == prefix {
        return Ok(());
    }
    let library = folder.join(format!("lib/python3.{}", version.minor));
    let is_data = |path: &Path| disk::file_name(path).starts_with("_sysconfigdata_");
    for path in disk::children(&library) {
        if is_data(&path) {
            rewrite(&path, |data| {
                with_prefix(&with_usual_tools(data), &old_prefix, &prefix)
            })?;
        }
    }
    for path in disk::children(&library.join("__pycache__")) {
        if is_data(&path) {
            disk::remove(&path)?;
        }
    }
    for path in disk::children(&folder.join("lib/pkgconfig")) {
        rewrite(&path, relocatable_pkg_config)?;
    }
    disk::write(&marker, prefix.as_bytes())
}

/// Links are passed over, since each leads to another of the files.
fn rewrite(path: &Path, change: impl Fn(&str) -> String) -> io::Result<()> {
    if !fs_err::symlink_metadata(path)?.is_file() {
        return Ok(());
    }
    disk::save(path, change(&fs_err::read_to_string(path)?).as_bytes())
}

/// Names the tools that every toolchain has, in place of `clang` or a cross-compiler.
fn with_usual_tools(data: &str) -> String {
    let first_word = regex!(concat!(
        r#"(['"](AR|BLDSHARED|CC|CXX|LDCXXSHARED|LDSHARED|LINKCC|MAINCC)['"]:\s*['"])"#,
        r#" *[^\s'"]+"#,
    ));
    let data = first_word.replace_all(data, |found: &Captures| {
        let tool = match &found[2] {
            "AR" => "ar",
            "CXX" | "LDCXXSHARED" => "c++",
            _ => "cc",
        };
        format!("{}{tool}", &found[1])
    });
    // gcc refuses this option of clang's.
    let option = regex!(r"-fdebug-default-version=\d+");
    option.replace_all(&data, "").into_owned()
}

/// Replaces `old` where it starts a path in one of the strings of `data`.
fn with_prefix(data: &str, old: &str, new: &str) -> String {
    let literal = escape(new);
    let (Ok(old_paths), Ok(new_paths)) = (paths_in(&escape(old)), paths_in(&literal)) else {
        return data.to_owned();
    };
    // Another process was quicker. With a prefix below `/install`, it must not be done twice.
    if new_paths.is_match(data) {
        return data.to_owned();
    }
    // Options are split as a shell would, so a prefix with a space would break each build.
    let fits_in_option = shell_quote(new) == new;
    let replaced = old_paths.replace_all(data, |found: &Captures| {
        if found[1].contains('-') && !fits_in_option {
            return found[0].to_owned();
        }
        format!("{}{literal}", &found[1])
    });
    replaced.into_owned()
}

/// Matches `prefix` as the start of a path, with what comes before it.
fn paths_in(prefix: &str) -> Result<Regex, regex::Error> {
    let prefix = regex::escape(prefix);
    Regex::new(&format!(r#"([ '"=](?:-[IL])?){prefix}\b"#))
}

/// `text` as it stands in a Python string, between either kind of quotes.
fn escape(text: &str) -> String {
    let escaped = regex!(r#"['"\\]"#).replace_all(text, r"\$0");
    escaped.replace('\n', r"\n").replace('\r', r"\r")
}

/// pkg-config sets `pcfiledir` to the file's own folder, which is `lib/pkgconfig`.
fn relocatable_pkg_config(text: &str) -> String {
    let assignment = regex!(r"(?m)^(\w+)=/install(/|$)");
    let replaced = assignment.replace_all(text, "$1=$${pcfiledir}/../..$2");
    replaced.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_replaced_and_their_options_kept() {
        let data = r#"{'CC': 'clang -pthread', "CXX": "/usr/bin/aarch64-linux-gnu-g++",
                       'AR': '/tools/llvm/bin/llvm-ar', 'CONFIG_ARGS': "'CC=clang'"}"#;
        let expected = r#"{'CC': 'cc -pthread', "CXX": "c++",
                       'AR': 'ar', 'CONFIG_ARGS': "'CC=clang'"}"#;
        assert_eq!(with_usual_tools(data), expected);
    }

    #[test]
    fn only_paths_that_start_with_the_prefix_change() {
        let data = "'/install /install/bin' '-L/install/lib' '/usr/bin/install -c' '/installer'";
        assert_eq!(
            with_prefix(data, "/install", "/py"),
            "'/py /py/bin' '-L/py/lib' '/usr/bin/install -c' '/installer'"
        );
    }

    #[test]
    fn a_prefix_with_a_quote_stays_inside_its_string_and_out_of_options() {
        assert_eq!(
            with_prefix("'/install/lib', '-L/install/lib'", "/install", "/it's $0"),
            r"'/it\'s $0/lib', '-L/install/lib'"
        );
    }

    #[test]
    fn a_prefix_below_install_is_put_in_once() {
        let once = with_prefix("'/install/lib'", "/install", "/install/py");
        assert_eq!(with_prefix(&once, "/install", "/install/py"), once);
    }

    #[test]
    fn pkg_config_files_find_the_build_from_their_own_folder() {
        assert_eq!(
            relocatable_pkg_config("prefix=/install\nlibdir=/install/lib\nx=/installer\n"),
            "prefix=${pcfiledir}/../..\nlibdir=${pcfiledir}/../../lib\nx=/installer\n"
        );
    }
}
