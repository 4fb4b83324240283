//! Pieces of English for messages: counts, sizes, lists and suggestions.

use std::fmt::Display;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// The grammatical number of a sentence's subject.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Singular,
    Plural,
}

impl Number {
    pub fn of(count: usize) -> Self {
        if count == 1 {
            Self::Singular
        } else {
            Self::Plural
        }
    }

    /// The form that agrees with the subject: `number.choose("has", "have")`.
    pub fn choose<'a>(self, singular: &'a str, plural: &'a str) -> &'a str {
        match self {
            Self::Singular => singular,
            Self::Plural => plural,
        }
    }
}

/// `1 wheel`, `2 wheels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", Number::of(number).choose("", "s"))
}

/// `512 B`, `3 KiB`, `740 MiB`, `2.5 GiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..KIB => format!("{bytes} B"),
        KIB..MIB => format!("{} KiB", bytes / KIB),
        MIB..GIB => format!("{} MiB", bytes / MIB),
        GIB.. => format!("{:.1} GiB", bytes as f64 / GIB as f64),
    }
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    to_strings(items).join(separator)
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    match to_strings(items).as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

fn to_strings(items: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// The one of `known` that is most like `word`, however little that is.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let similarity = |other: &str| strsim::jaro_winkler(&word, other);
    known
        .into_iter()
        .max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_is_singular() {
        let counts = [0, 1, 2].map(|number| count(number, "wheel"));
        assert_eq!(counts, ["0 wheels", "1 wheel", "2 wheels"]);
    }

    #[test]
    fn a_size_takes_the_largest_unit_that_it_fills() {
        let sizes = [KIB - 1, KIB, GIB - 1, 5 * GIB / 2].map(size);
        assert_eq!(sizes, ["1023 B", "1 KiB", "1023 MiB", "2.5 GiB"]);
    }

    #[test]
    fn a_list_has_and_before_its_last_item() {
        let lists = [0, 1, 2, 3].map(|last| list(1..=last));
        assert_eq!(lists, ["", "1", "1 and 2", "1, 2 and 3"]);
    }

    #[test]
    fn the_nearest_word_is_found_whatever_the_case() {
        assert_eq!(nearest("PYTON", ["python", "driver"]), Some("python"));
    }
}
