//! An import statement.

use std::fmt;

use serde::Deserialize;

/// `import module`, or `from module import name`. The first sorts before the second.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Statement {
    pub module: String,
    pub name: Option<String>,
}

impl Statement {
    pub fn import(module: &str) -> Self {
        Self {
            module: module.to_owned(),
            name: None,
        }
    }

    /// The top-level module.
    pub fn root(&self) -> &str {
        root_of(&self.module)
    }

    /// As `try_imports.py` takes it.
    pub fn argument(&self) -> String {
        match &self.name {
            Some(name) => format!("{}:{name}", self.module),
            None => self.module.clone(),
        }
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "from {} import {name}", self.module),
            None => write!(f, "import {}", self.module),
        }
    }
}

pub fn root_of(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}
