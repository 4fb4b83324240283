//! A set as one string with spaces between, for `#[serde(with)]`. TOML reads that much faster than
//! an array of thousands.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::text;

pub fn serialize<S: Serializer>(
    words: &BTreeSet<impl Display>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text::join(words, " "))
}

pub fn deserialize<'de, D, T>(deserializer: D) -> Result<BTreeSet<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display> + Ord,
{
    let line = String::deserialize(deserializer)?;
    let words = line.split_whitespace();
    words
        .map(|word| word.parse().map_err(D::Error::custom))
        .collect()
}
