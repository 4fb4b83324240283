//! A wheel's own scripts, wherever the environment lies.

use super::in_folder;
use crate::support::*;

/// Asserts what the script prints, under a short path and under paths that the kernel cannot take.
#[track_caller]
fn assert_prints(script: &[u8], expected: &str) {
    let wheel = Wheel::new("a 1").file("a-1.data/scripts/tool", script);
    let server = index([wheel]);
    for name in [
        "p",
        &"long".repeat(40),
        "it's '''a''' \\N é $x",
        "encoding=bpe",
    ] {
        let mut project = Project::needing(&server, "a");
        in_folder(&mut project, name);
        project.run("install").ok();
        let ran = project.run("run tool 'x y'").ok();
        assert_eq!(ran.stdout + &ran.stderr, format!("{expected}\n"), "{name}");
    }
}

#[test]
fn a_script_keeps_its_docstring_and_its_future_import() {
    let script = b"#!python\n'''Usage.'''\nfrom __future__ import annotations\n\
                   import a, sys\nprint(__doc__, sys.argv[1:])\n";
    assert_prints(script, "Usage. ['x y']");
}

#[test]
fn a_script_without_a_docstring_gets_none() {
    assert_prints(b"#!python\nprint(__doc__)\n", "None");
}

#[test]
fn a_script_keeps_its_encoding() {
    let script = b"#!python\n# -*- coding: cp1252 -*-\nprint(ord('\x80'))\n";
    assert_prints(script, "8364");
}

#[test]
fn a_script_that_was_saved_on_windows_runs() {
    let script = b"\xef\xbb\xbf#!pythonw\r\n'''Usage.'''\r\nfrom __future__ import annotations\r\n\
                   print(__doc__)\r\n";
    assert_prints(script, "Usage.");
}

#[test]
fn a_script_keeps_its_options_for_python() {
    let body = "\nimport sys\nprint(sys.flags.optimize, sys.warnoptions)\n";
    assert_prints(format!("#!python -O{body}").as_bytes(), "1 []");
    let several = format!("#!python3 -O -W ignore{body}");
    assert_prints(several.as_bytes(), "1 ['ignore']");
}
