//! The outcome of a command, and chainable assertions on it.

use std::process::Output;

use serde_json::Value;

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that `text` is in stdout or in stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that `text` is in neither stdout nor stderr.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// One field of each item of a JSON list: `each("targets", "name")` gives `ci cluster`.
    pub fn each(&self, list: &str, field: &str) -> String {
        let json = self.json();
        let mut values = Vec::new();
        for item in json[list].as_array().unwrap() {
            values.push(item[field].as_str().unwrap_or("null"));
        }
        values.join(" ")
    }

    /// The packages of the target at this position, like `numpy 2.2.0, torch 2.14.1`.
    pub fn pins(&self, target: usize) -> String {
        let json = self.json();
        let mut pins = Vec::new();
        for package in json["targets"][target]["packages"].as_array().unwrap() {
            let name = package["name"].as_str().unwrap();
            let version = package["version"].as_str().unwrap();
            pins.push(format!("{name} {version}"));
        }
        pins.join(", ")
    }
}
