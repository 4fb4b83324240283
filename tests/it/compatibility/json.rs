//! The keys that each command of 0.1.0 printed with `--json`. A later version may add to them.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::fixtures::{installed_project, read_fixture, serve_upstream};
use crate::support::Server;

#[derive(Deserialize)]
struct Case {
    run: String,
    exit: i32,
    keys: BTreeSet<String>,
}

/// Adds each path twice, like `.targets[].name` and `.targets[].name: string`. Where 0.1.0 printed
/// null, the fixture has the first form, which any value satisfies.
fn collect_keys(value: &Value, path: &str, keys: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                collect_keys(field, &format!("{path}.{name}"), keys);
            }
            "object"
        }
        Value::Array(items) => {
            for item in items {
                collect_keys(item, &format!("{path}[]"), keys);
            }
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    keys.insert(path.to_owned());
    keys.insert(format!("{path}: {kind}"));
}

#[test]
fn every_command_keeps_its_exit_code_and_its_keys_with_their_types() {
    let server = Server::new();
    let project = installed_project(&server);
    serve_upstream(&server, &project);
    let cases: Vec<Case> = serde_json::from_str(&read_fixture("json-keys.json")).unwrap();
    for case in cases {
        let ran = project.shell(&case.run);
        assert_eq!(ran.code, Some(case.exit), "{}\n{}", case.run, ran.stderr);
        let mut keys = BTreeSet::new();
        collect_keys(&ran.json(), "", &mut keys);
        let lost: Vec<_> = case.keys.difference(&keys).collect();
        assert!(lost.is_empty(), "`{}` has lost {lost:#?}", case.run);
    }
}
