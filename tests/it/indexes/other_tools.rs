//! What the user and the machine have set for uv and pip is followed, or named in a warning.

use super::two_indexes::TwoIndexes;
use crate::support::*;

const PIP_CONF: &str = "../home/.config/pip/pip.conf";
const UV_TOML: &str = "../home/.config/uv/uv.toml";

/// With pip's files in use.
fn with_files() -> TwoIndexes {
    let mut both = TwoIndexes::new();
    both.project
        .unset("PIP_CONFIG_FILE")
        .set_path("XDG_CONFIG_DIRS", "../xdg");
    both
}

/// The messages of the `not-followed` warnings in `--json`.
fn not_followed(ran: &Ran) -> String {
    let json = ran.json();
    let warnings = json["warnings"].as_array().into_iter().flatten();
    let messages = warnings
        .filter(|warning| warning["code"] == "not-followed")
        .map(|warning| warning["message"].as_str().unwrap());
    messages.collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_named(both: &TwoIndexes, setting: &str) {
    let messages = not_followed(&both.project.run("resolve --json").ok());
    assert!(messages.contains(setting), "no `{setting}` in: {messages}");
}

#[test]
fn each_variable_that_is_not_followed_is_named() {
    for (name, value) in [
        ("UV_INDEX", "team=PRIVATE"),
        ("UV_EXTRA_INDEX_URL", "PRIVATE"),
        ("UV_FIND_LINKS", "/srv/a,/srv/b"),
        ("UV_INDEX_STRATEGY", "unsafe-best-match"),
        ("PIP_EXTRA_INDEX_URL", "PRIVATE"),
        ("PIP_FIND_LINKS", "/srv/wheels"),
        ("PIP_NO_INDEX", "1"),
        ("PIP_CERT", "/absent.pem"),
        ("PIP_CLIENT_CERT", "/absent.pem"),
    ] {
        let mut both = TwoIndexes::new();
        let value = both.fill(value);
        both.project.set(name, value);
        assert_named(&both, name);
    }
}

#[test]
fn each_key_of_pip_conf_that_is_not_followed_is_named() {
    let both = with_files();
    both.write(
        PIP_CONF,
        "\u{feff}[global]\r\nExtra_Index_URL =\r\n  PRIVATE\r\ncert = /absent.pem\r\n\
         [install]\r\nfind-links = /srv\r\nno-index = true\r\nclient-cert = /absent.pem\r\n",
    );
    for key in [
        "extra-index-url",
        "find-links",
        "no-index",
        "cert",
        "client-cert",
    ] {
        let _ = std::fs::remove_file(both.project.path("gpuenv.lock"));
        assert_named(&both, &format!("`{key}` in"));
    }
}

#[test]
fn each_file_of_uv_and_pip_is_read() {
    let for_uv = "[[index]]\nurl = 'PRIVATE'";
    let for_pip = "[global]\nextra-index-url = PRIVATE";
    for (file, text) in [
        (UV_TOML, for_uv),
        ("../xdg/uv/uv.toml", "[pip]\nextra-index-url = ['PRIVATE']"),
        ("../named.toml", for_uv),
        ("../uv.toml", for_uv),
        (PIP_CONF, for_pip),
        ("../home/.pip/pip.conf", for_pip),
        ("../xdg/pip/pip.conf", for_pip),
        ("../active/pip.conf", "[global]\nindex-url = PRIVATE"),
    ] {
        let mut both = with_files();
        both.write("../named.toml", "");
        both.write(file, text);
        both.project
            .set_path("UV_CONFIG_FILE", "../named.toml")
            .set_path("VIRTUAL_ENV", "../active");
        assert_named(&both, file.trim_start_matches(".."));
    }
}

#[test]
fn every_command_that_asks_an_index_warns_once() {
    for command in [
        "resolve",
        "install",
        "add open",
        "inspect corp",
        "matrix corp",
    ] {
        let mut both = TwoIndexes::new();
        both.project.set("PIP_FIND_LINKS", "/srv/wheels");
        let ran = both.project.run(&format!("{command} --json"));
        assert_eq!(ran.stderr.matches("PIP_FIND_LINKS").count(), 1, "{command}");
        assert!(not_followed(&ran).contains("PIP_FIND_LINKS"), "{command}");
    }
}

#[test]
fn the_warning_comes_with_a_refusal_too() {
    let mut both = TwoIndexes::new();
    both.public.remove_all("corp");
    both.project.set("PIP_FIND_LINKS", "/srv/wheels");
    let ran = both.project.run("resolve --json").exits(1);
    assert!(not_followed(&ran).contains("PIP_FIND_LINKS"));
}

#[test]
fn declaring_the_index_ends_the_warning() {
    let mut both = TwoIndexes::declaring("team = 'PRIVATE'");
    let url = both.fill("PRIVATE/");
    both.project.set("PIP_EXTRA_INDEX_URL", url);
    let ran = both.project.run("resolve --json").ok();
    assert_eq!(ran.pins(0), "corp 1");
    assert_eq!(not_followed(&ran), "");
}

#[test]
fn a_malformed_file_is_named() {
    for file in [UV_TOML, PIP_CONF] {
        let both = with_files();
        both.write(file, "[global\nindex-url = PRIVATE");
        assert_named(&both, file.trim_start_matches(".."));
    }
}

#[test]
fn a_malformed_file_that_may_name_the_default_index_is_an_error() {
    let mut both = with_files();
    both.unset_default_index();
    both.write(UV_TOML, "index-url = PRIVATE");
    both.write(PIP_CONF, "[global]\nindex-url = PUBLIC");
    both.project.run("resolve").exits(2).says("uv.toml:1");
    assert!(both.public.requests("").is_empty());
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let mut both = TwoIndexes::new();
    both.project.set_path("UV_CONFIG_FILE", "../absent.toml");
    assert_named(&both, "absent.toml");
}

#[test]
fn uvs_default_index_may_have_a_name() {
    let mut both = TwoIndexes::new();
    both.unset_default_index();
    let index = both.fill("team=PRIVATE");
    both.project.set("UV_DEFAULT_INDEX", index);
    assert_eq!(both.project.resolved(""), "corp 1");
}
