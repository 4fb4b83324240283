//! A date or a moment to compare uploads with, for `exclude-newer` and `as-of`.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

const END_OF_DAY: &str = "T23:59:59Z";

/// The last moment at which a file may have been uploaded. A date includes all of that day, in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExcludeNewer(pub Timestamp);

impl fmt::Display for ExcludeNewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_end_matches(END_OF_DAY))
    }
}

impl FromStr for ExcludeNewer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let trimmed = text.trim();
        trimmed
            .parse()
            .or_else(|_| format!("{trimmed}{END_OF_DAY}").parse())
            .map(Self)
            .map_err(|_| format!("`{text}` is not a date such as 2021-08-01"))
    }
}

crate::text::deserialize_as_text!(ExcludeNewer);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_includes_all_of_its_day() {
        let limit: ExcludeNewer = "2021-08-01".parse().unwrap();
        assert_eq!(limit.0.to_string(), "2021-08-01T23:59:59Z");
    }

    #[test]
    fn a_date_and_a_moment_are_shown_as_written() {
        for text in ["2021-08-01", "2021-08-01T12:00:00Z"] {
            assert_eq!(text.parse::<ExcludeNewer>().unwrap().to_string(), text);
        }
    }
}
