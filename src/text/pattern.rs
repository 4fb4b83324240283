//! Regular expressions that are written in the source.

/// A `&'static Regex`, compiled on first use. The pattern is a literal, or a `concat!` of several.
macro_rules! regex {
    ($pattern:expr $(,)?) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> = std::sync::LazyLock::new(|| {
            ::regex::Regex::new($pattern).expect("the pattern is valid")
        });
        &*REGEX
    }};
}

pub(crate) use regex;
