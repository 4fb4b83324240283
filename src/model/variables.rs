//! The environment variables that `run` and activation set.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::{regex, serde_as_text};

/// Activation itself sets these, and must find them unchanged.
const RESERVED: [&str; 3] = ["VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "PYTHONHOME"];

/// A name that every shell takes as it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableName(String);

impl VariableName {
    pub fn known(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for VariableName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if !regex!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) {
            return Err(format!("`{name}` is not the name of a variable"));
        }
        if RESERVED.contains(&name) {
            return Err(format!("`{name}` cannot be set, since activation needs it"));
        }
        Ok(Self(name.to_owned()))
    }
}

impl fmt::Display for VariableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(VariableName);

/// A value of the manifest's `env`: text, in which `${NAME}` is a variable's value and `$${` is `${`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template(String);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Variable(VariableName),
}

impl Template {
    pub fn pieces(&self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut start = 0;
        for found in regex!(r"\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)\}").captures_iter(&self.0) {
            let whole = found.get_match();
            pieces.push(Piece::Text(self.0[start..whole.start()].to_owned()));
            pieces.push(match found.get(1) {
                Some(name) => Piece::Variable(VariableName(name.as_str().to_owned())),
                None => Piece::Text("${".to_owned()),
            });
            start = whole.end();
        }
        pieces.push(Piece::Text(self.0[start..].to_owned()));
        pieces.retain(|piece| *piece != Piece::Text(String::new()));
        pieces
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Template {
    /// `OMP_NUM_THREADS = 4` needs no quotes.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Boolean(switch) => switch.to_string(),
            _ => return Err(serde::de::Error::custom("write the value in quotes")),
        };
        if text.contains('\0') {
            return Err(serde::de::Error::custom("a variable cannot hold a NUL"));
        }
        Ok(Self(text))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assignment {
    pub name: VariableName,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Pieces(Vec<Piece>),
    /// These folders, and then those that the variable has already.
    Prepend(Vec<PathBuf>),
}

impl Assignment {
    pub fn text(name: &'static str, text: impl fmt::Display) -> Self {
        Self {
            name: VariableName::known(name),
            value: Value::Pieces(vec![Piece::Text(text.to_string())]),
        }
    }

    pub fn prepend(name: &'static str, folders: Vec<PathBuf>) -> Self {
        Self {
            name: VariableName::known(name),
            value: Value::Prepend(folders),
        }
    }

    /// The variables without which it is left out, since `${SCRATCH}/hf` must not become `/hf`.
    /// Its own old value may be unset.
    pub fn needs(&self) -> Vec<&VariableName> {
        let Value::Pieces(pieces) = &self.value else {
            return Vec::new();
        };
        let mut needed = Vec::new();
        for piece in pieces {
            if let Piece::Variable(name) = piece
                && *name != self.name
            {
                needed.push(name);
            }
        }
        needed
    }

    /// Its value, or the first variable that it needs and `lookup` lacks.
    pub fn evaluate(
        &self,
        lookup: impl Fn(&str) -> Option<OsString>,
    ) -> Result<OsString, &VariableName> {
        let mut needs = self.needs().into_iter();
        if let Some(unset) = needs.find(|name| lookup(name.as_str()).is_none()) {
            return Err(unset);
        }
        let mut value = OsString::new();
        match &self.value {
            Value::Pieces(pieces) => {
                for piece in pieces {
                    match piece {
                        Piece::Text(text) => value.push(text),
                        Piece::Variable(name) => value.extend(lookup(name.as_str())),
                    }
                }
            }
            Value::Prepend(folders) => {
                let old = lookup(self.name.as_str()).filter(|old| !old.is_empty());
                for entry in folders.iter().map(OsString::from).chain(old) {
                    if !value.is_empty() {
                        value.push(":");
                    }
                    value.push(entry);
                }
            }
        }
        Ok(value)
    }

    pub fn skipped_message(&self, unset: &VariableName) -> String {
        format!("{} is left as it is, since {unset} is not set", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(template: &str) -> Result<OsString, String> {
        let assignment = Assignment {
            name: VariableName::known("OWN"),
            value: Value::Pieces(Template(template.to_owned()).pieces()),
        };
        let lookup = |name: &str| (name == "HOME").then(|| "/home".into());
        assignment.evaluate(lookup).map_err(ToString::to_string)
    }

    #[test]
    fn only_a_name_in_braces_is_filled_in() {
        let value = evaluate("${HOME}/a $HOME $(id) ${1} $${HOME}").unwrap();
        assert_eq!(value, "/home/a $HOME $(id) ${1} ${HOME}");
    }

    #[test]
    fn only_its_own_old_value_may_be_unset() {
        assert_eq!(evaluate("a${OWN}").unwrap(), "a");
        assert_eq!(evaluate("${SCRATCH}/hf").unwrap_err(), "SCRATCH");
    }

    #[test]
    fn prepending_to_nothing_leaves_no_empty_entry() {
        let assignment = Assignment::prepend("CPATH", vec!["/a".into(), "/b".into()]);
        assert_eq!(assignment.evaluate(|_| None).unwrap(), "/a:/b");
    }
}
