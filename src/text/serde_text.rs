//! Lets serde write a type as its `Display` string, and read it with its `FromStr`.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de;

/// Implements `Serialize` through `Display`, and `Deserialize` through `FromStr`.
///
/// This makes the type's `Display` a wire form: it must not change, and a unit test should pin it.
macro_rules! serde_as_text {
    ($($type:ty),+) => {$(
        impl serde::Serialize for $type {
            fn serialize<S>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error>
            where
                S: serde::Serializer,
            {
                serializer.collect_str(self)
            }
        }

        $crate::text::deserialize_as_text!($type);
    )+};
}

/// Implements `Deserialize` through `FromStr`.
macro_rules! deserialize_as_text {
    ($($type:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D>(deserializer: D) -> std::result::Result<Self, D::Error>
            where
                D: serde::Deserializer<'de>,
            {
                deserializer.deserialize_str($crate::text::FromStrVisitor(std::marker::PhantomData))
            }
        }
    )+};
}

pub(crate) use {deserialize_as_text, serde_as_text};

/// The visitor behind `deserialize_as_text!`.
pub struct FromStrVisitor<T>(pub PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> de::Visitor<'_> for FromStrVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    // An integer needs no quotes, as in `driver = 470`. A float does: TOML reads `python = 3.10`
    // as 3.1.
    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserializer;

    use super::*;

    fn visit(value: toml::Value) -> Result<String, toml::de::Error> {
        value.deserialize_str(FromStrVisitor(PhantomData))
    }

    #[test]
    fn an_integer_needs_no_quotes() {
        assert_eq!(visit(470.into()).unwrap(), "470");
    }

    #[test]
    fn a_float_needs_quotes() {
        let error = visit(3.10.into()).unwrap_err();
        assert!(error.message().contains("expected text in quotes"));
    }
}
