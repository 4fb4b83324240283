//! The URLs for which a secret was given: those of one origin, at or below one path.

use percent_encoding::percent_decode_str;
use url::{Origin, Url};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    origin: Origin,
    /// Decoded, since servers differ in what they encode.
    segments: Vec<String>,
}

impl Scope {
    pub fn of(url: &Url) -> Self {
        let segments = url.path().split('/').filter(|segment| !segment.is_empty());
        Self {
            origin: url.origin(),
            segments: segments
                .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
                .collect(),
        }
    }

    pub fn depth(&self) -> usize {
        self.segments.len()
    }

    /// How many segments the two paths start with alike.
    pub fn shared_depth(&self, other: &Self) -> usize {
        let pairs = self.segments.iter().zip(&other.segments);
        pairs.take_while(|(own, other)| own == other).count()
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.origin == other.origin && other.segments.starts_with(&self.segments)
    }

    /// This one, and then each that contains it.
    pub fn outwards(&self) -> impl Iterator<Item = Self> {
        (0..=self.depth()).rev().map(|depth| self.cut_to(depth))
    }

    /// Up to and with the first segment that holds `text`.
    pub fn through(&self, text: &str) -> Option<Self> {
        let mut segments = self.segments.iter();
        let index = segments.position(|segment| segment.contains(text))?;
        Some(self.cut_to(index + 1))
    }

    fn cut_to(&self, depth: usize) -> Self {
        Self {
            origin: self.origin.clone(),
            segments: self.segments.iter().take(depth).cloned().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contains(outer: &str, inner: &str) -> bool {
        let scope = |url: &str| Scope::of(&url.parse().unwrap());
        scope(outer).contains(&scope(inner))
    }

    #[test]
    fn a_prefix_ends_at_a_slash() {
        assert!(contains("https://a.test/team", "https://a.test/team/x"));
        assert!(!contains("https://a.test/team", "https://a.test/team2/x"));
    }

    #[test]
    fn percent_encoding_makes_no_difference() {
        assert!(contains("https://a.test/a+b/", "https://a.test/a%2Bb/x"));
    }

    #[test]
    fn another_scheme_host_or_port_is_outside() {
        for url in ["http://a.test/", "https://b.a.test/", "https://a.test:8/"] {
            assert!(!contains("https://a.test/", url), "{url}");
        }
    }
}
