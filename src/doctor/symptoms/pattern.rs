//! A regular expression from the catalog.

use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

/// It ignores letter case. It knows only ASCII, which makes it many times quicker to compile.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        let mut builder = RegexBuilder::new(&source);
        builder.case_insensitive(true).unicode(false);
        builder.build().map(Self)
    }
}

impl Pattern {
    pub fn is_match(&self, line: &str) -> bool {
        self.0.is_match(line.as_bytes())
    }

    /// Where the first match starts.
    pub fn position(&self, line: &str) -> Option<usize> {
        Some(self.0.find(line.as_bytes())?.start())
    }

    /// The first group of the first match, as a number.
    pub fn number(&self, line: &str) -> Option<u16> {
        let captures = self.0.captures(line.as_bytes())?;
        str::from_utf8(captures.get(1)?.as_bytes())
            .ok()?
            .parse()
            .ok()
    }

    pub fn find(&self, line: &str) -> Option<Match> {
        let captures = self.0.captures(line.as_bytes())?;
        let names = self.0.capture_names().flatten();
        Some(Match {
            text: String::from_utf8_lossy(captures.get(0)?.as_bytes()).into_owned(),
            groups: names.filter_map(|name| group(&captures, name)).collect(),
        })
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Match {
    pub text: String,
    pub groups: Vec<Group>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub text: String,
}

fn group(captures: &Captures, name: &str) -> Option<Group> {
    Some(Group {
        name: name.to_owned(),
        text: String::from_utf8_lossy(captures.name(name)?.as_bytes()).into_owned(),
    })
}

pub fn any_matches(patterns: &[Pattern], line: &str) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(line))
}
