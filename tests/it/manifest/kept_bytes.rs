//! An edit changes what it is meant to, and no other byte or property of the file.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::alphabet;
use crate::support::*;

/// Each edit is undone by the one after it.
const EDITS: [&str; 4] = [
    "add b",
    "remove b",
    "detect --cpu --save ci",
    "remove --target ci",
];

const PYPROJECT: &str = "# caf\u{e9}\n\
                         [project]\n\
                         name\u{a0}= 'p'\n\
                         description = \"10\u{a0}km\"\n\
                         urls.home = 'https://example.org'\n\
                         dependencies = [\n\
                         \t'a',\u{a0}# first\u{a0}one\n\
                         \t\"c\" ,\n\
                         ]\n\
                         urls . docs = '''\n\
                         https://example.org'''\n\
                         \n\
                         [ tool.\"other\" ]\n\
                         size = 0x1_0\n";

#[test]
fn a_no_break_space_in_the_description_is_kept() {
    let server = alphabet();
    let project = Project::new(&server, "");
    project.write("pyproject.toml", PYPROJECT).run("add b").ok();
    assert_eq!(
        project.read("pyproject.toml"),
        PYPROJECT.replace("\t\"c\"", "\t\"b\",\n\t\"c\"")
    );
}

#[test]
fn edits_that_undo_each_other_give_back_the_same_bytes() {
    let server = alphabet();
    let latin_1 = PYPROJECT.chars().map(|character| character as u8).collect();
    for bytes in [
        PYPROJECT.into(),
        format!("\u{feff}{PYPROJECT}").into(),
        PYPROJECT.replace('\n', "\r\n").into(),
        PYPROJECT.replace('\n', "\r").into(),
        PYPROJECT.replacen('\n', "\r\n", 3).into(),
        windows_utf16(PYPROJECT),
        latin_1,
    ] {
        let project = Project::new(&server, "");
        project.write("pyproject.toml", &bytes);
        for arguments in EDITS {
            project.run(arguments).ok();
        }
        assert_eq!(
            std::fs::read(project.path("pyproject.toml")).unwrap(),
            bytes
        );
    }
}

#[test]
fn a_linked_manifest_stays_linked_and_keeps_its_mode() {
    let server = alphabet();
    for link in ["ln", "ln -s"] {
        let project = Project::new(&server, "");
        let script = format!(
            "chmod 640 ../home/real && {link} ../home/real gpuenv.toml && gpuenv add a \
             && test gpuenv.toml -ef ../home/real"
        );
        project.write("../home/real", "").shell(&script).ok();
        assert!(project.read("../home/real").contains("\"a\""));
        let metadata = project.path("gpuenv.toml").metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o640);
    }
}

#[test]
#[ignore = "needs root"]
fn a_manifest_that_root_edits_keeps_its_owner() {
    require_root();
    let server = alphabet();
    let project = Project::needing(&server, "a");
    let script = format!("chown {NOBODY}:{NOBODY} gpuenv.toml && gpuenv add b");
    project.shell(&script).ok();
    let metadata = project.path("gpuenv.toml").metadata().unwrap();
    assert_eq!([metadata.uid(), metadata.gid()], [NOBODY; 2]);
}
