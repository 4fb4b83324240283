//! The variables that a build backend gets, on top of those that it inherits.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::variables::inherited;
use crate::model::Assignment;
use crate::tools::{Prefix, build_variables};

pub struct BuildVariables {
    inherited: BTreeMap<OsString, OsString>,
    pub set: BTreeMap<String, String>,
}

impl BuildVariables {
    pub fn new() -> Self {
        Self {
            inherited: inherited().into_iter().collect(),
            set: BTreeMap::new(),
        }
    }

    fn get(&self, name: &str) -> Option<OsString> {
        let own = self.set.get(name).map(OsString::from);
        own.or_else(|| self.inherited.get(&OsString::from(name)).cloned())
    }

    /// `site` is that of the build's environment.
    pub fn add_prefix(&mut self, prefix: &Prefix, site: &Path) {
        for assignment in build_variables(prefix, site) {
            self.assign(&assignment);
        }
    }

    fn assign(&mut self, assignment: &Assignment) {
        if let Ok(value) = assignment.evaluate(|name| self.get(name)) {
            let value = value.to_string_lossy().into_owned();
            self.set.insert(assignment.name.to_string(), value);
        }
    }

    pub fn set_if_unset(&mut self, name: &str, value: &str) {
        if self.get(name).is_none() {
            self.set.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Puts `flags` before the words that the variable has, so that the user's have the last word.
    pub fn add_flags(&mut self, name: &str, flags: &str) {
        let value = match self.get(name) {
            Some(own) => format!("{flags} {}", own.to_string_lossy()),
            None => flags.to_owned(),
        };
        self.set.insert(name.to_owned(), value);
    }
}
