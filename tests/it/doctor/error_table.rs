//! `index/errors.toml`, and the table in the docs that is written from it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::support::*;

const HEADER: &str = "| You see | Code | Cause, and what to do |\n|---|---|---|\n";

#[derive(Deserialize)]
struct Table {
    errors: Vec<KnownError>,
}

#[derive(Deserialize)]
struct KnownError {
    code: String,
    #[serde(default)]
    examples: Vec<String>,
    summary: Option<String>,
}

fn repository_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn known_errors() -> Vec<KnownError> {
    let source = std::fs::read_to_string(repository_file("index/errors.toml")).unwrap();
    toml::from_str::<Table>(&source).unwrap().errors
}

fn row(error: &KnownError) -> Option<String> {
    let summary = error.summary.as_ref()?;
    let examples = error.examples.join("`; `");
    Some(format!("| `{examples}` | `{}` | {summary} |\n", error.code))
}

#[test]
fn the_table_in_the_docs_is_the_catalogs() {
    let path = repository_file("docs/troubleshooting.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(HEADER).unwrap();
    let (_, after) = rest.split_once("\n\n").unwrap();
    let rows: String = known_errors().iter().filter_map(row).collect();
    let expected = format!("{before}{HEADER}{rows}\n{after}");
    if std::env::var_os("GPUENV_TEST_BLESS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == expected,
        "write it again: GPUENV_TEST_BLESS=1 cargo test --test it doctor::error_table"
    );
}

#[test]
fn each_example_alone_gives_its_code() {
    let project = Project::new(&Server::new(), "");
    for error in known_errors() {
        for example in &error.examples {
            let ran = project
                .write("post", example)
                .run("doctor --json --from post");
            assert_eq!(ran.each("findings", "code"), error.code, "{example}");
            let words = ran.each("findings", "message") + &ran.each("findings", "fix");
            assert!(!words.contains('{'), "a name was not filled in: {words}");
        }
    }
}
