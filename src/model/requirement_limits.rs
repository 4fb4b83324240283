//! The limits that a requirement or a marker is held to before uv's parser sees it.
//!
//! That parser recurses once for each parenthesis. It turns a marker into a decision diagram, which
//! sixty comparisons can make larger than any memory, and recurses over that too.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::de::{self, Deserialize, Deserializer};
use uv_pep508::{MarkerTree, MarkerTreeKind};

use super::Requirement;

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 32;
const MAX_COMPARISONS: usize = 1_000;
/// The comparisons in all the cases that a marker tells apart, each written out in full. It is
/// enough for 130 extras that are joined by `or`.
const MAX_EXPANDED: usize = 10_000;
/// A marker of so few comparisons is within [`MAX_EXPANDED`], whatever they are.
const FEW_COMPARISONS: usize = 8;

/// Why a requirement or a marker is refused unread. It does not quote the text, which may be huge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PastLimit {
    #[error("a requirement is longer than the limit of {MAX_BYTES} bytes")]
    Length,
    #[error("a marker's parentheses are nested deeper than the limit of {MAX_DEPTH}")]
    Depth,
    #[error("a marker has more than the limit of {MAX_COMPARISONS} comparisons")]
    Comparisons,
    #[error("a marker has more than the limit of {MAX_EXPANDED} comparisons once multiplied out")]
    Expanded,
    #[error("a requirement is in MIME's encoded words, which hide its size")]
    Encoded,
}

impl From<PastLimit> for String {
    fn from(limit: PastLimit) -> Self {
        limit.to_string()
    }
}

/// Call this before parsing a requirement that came from outside.
pub fn check_requirement(text: &str) -> Result<(), PastLimit> {
    if text.len() > MAX_BYTES {
        return Err(PastLimit::Length);
    }
    let Some((_, after_first)) = text.split_once(';') else {
        return Ok(());
    };
    check_marker(after_first)?;
    // A URL may hold a `;`, and ends only at one that follows a space.
    let mut semicolons = after_first.match_indices(';').map(|(index, _)| index);
    match semicolons.find(|&index| after_first[..index].ends_with(char::is_whitespace)) {
        Some(index) => check_marker(&after_first[index + 1..]),
        None => Ok(()),
    }
}

/// Call this before parsing a `METADATA` or `PKG-INFO` file.
pub fn check_metadata(bytes: &[u8]) -> Result<(), PastLimit> {
    const PREFIX: &[u8] = b"requires-";
    for header in headers(bytes) {
        let start = header.get(..PREFIX.len());
        if !start.is_some_and(|start| start.eq_ignore_ascii_case(PREFIX)) {
            continue;
        }
        // Like the parser, take what is not UTF-8 for Latin-1.
        let text = match std::str::from_utf8(header) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => header.iter().copied().map(char::from).collect(),
        };
        if text.contains("=?") && text.contains("?=") {
            return Err(PastLimit::Encoded);
        }
        check_requirement(&text)?;
    }
    Ok(())
}

/// Call this on a marker that was made by joining others, before joining it to any more.
pub fn check_joined_marker(marker: MarkerTree) -> Result<MarkerTree, PastLimit> {
    Expansions::default().check(marker)
}

pub fn parse_marker(text: &str) -> Result<MarkerTree, String> {
    if text.len() > MAX_BYTES {
        return Err(PastLimit::Length.into());
    }
    check_marker(text)?;
    text.parse::<MarkerTree>()
        .map_err(|error| error.to_string())
}

/// For serde's `deserialize_with`.
pub(super) fn deserialize_requirements<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Requirement>, D::Error> {
    let parse = |text: &String| {
        check_requirement(text).map_err(de::Error::custom)?;
        text.parse().map_err(de::Error::custom)
    };
    Vec::deserialize(deserializer)?.iter().map(parse).collect()
}

/// Each header with the lines that continue it, up to the first blank line.
fn headers(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if matches!(rest, [] | [b'\n', ..] | [b'\r', b'\n', ..]) {
            return None;
        }
        let end = memchr::memchr_iter(b'\n', rest)
            .map(|index| index + 1)
            .find(|&next| !matches!(rest.get(next), Some(b' ' | b'\t')));
        let (header, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(header)
    })
}

fn check_marker(text: &str) -> Result<(), PastLimit> {
    let mut depth: usize = 0;
    let mut comparisons = 0;
    for token in tokens(text) {
        match token {
            Token::Open if depth == MAX_DEPTH => return Err(PastLimit::Depth),
            Token::Open => depth += 1,
            Token::Close => depth = depth.saturating_sub(1),
            Token::Comparison(_) => comparisons += 1,
            Token::And | Token::Or => {}
        }
    }
    if comparisons > MAX_COMPARISONS {
        return Err(PastLimit::Comparisons);
    }
    if comparisons > FEW_COMPARISONS {
        build_within_limit(text)?;
    }
    Ok(())
}

enum Token<'a> {
    Open,
    Close,
    And,
    Or,
    Comparison(&'a str),
}

fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let (token, length) = match first_word(rest) {
            "" => return None,
            "(" => (Token::Open, 1),
            ")" => (Token::Close, 1),
            "and" => (Token::And, "and".len()),
            "or" => (Token::Or, "or".len()),
            _ => {
                let length = comparison_length(rest);
                (Token::Comparison(&rest[..length]), length)
            }
        };
        rest = &rest[length..];
        Some(token)
    })
}

fn comparison_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        match first_word(&text[length..]) {
            "" | "(" | ")" | "and" | "or" => return length,
            word => length += word.len(),
        }
    }
}

/// A name, a string with its quotes, or else one character.
fn first_word(text: &str) -> &str {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let length = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].find(quote).map(|index| index + 2),
        Some(first) if !is_in_name(first) => Some(first.len_utf8()),
        _ => text.find(|c| !is_in_name(c)),
    };
    &text[..length.unwrap_or(text.len())]
}

/// What has been read inside one pair of parentheses. `None` is nothing yet.
#[derive(Default)]
struct Group {
    /// All that is before the last `or`.
    alternatives: Option<MarkerTree>,
    /// All that is after it.
    conjunction: Option<MarkerTree>,
}

/// Takes the parser's steps one at a time, and stops at the first whose result is too large.
fn build_within_limit(text: &str) -> Result<(), PastLimit> {
    let mut expansions = Expansions::default();
    let mut join = |left, right, operator: fn(MarkerTree, MarkerTree) -> MarkerTree| {
        let (Some(left), Some(right)) = (left, right) else {
            return Ok(Option::or(left, right));
        };
        expansions.check(operator(left, right)).map(Some)
    };
    let mut outer = Vec::new();
    let mut group = Group::default();
    for token in tokens(text).chain([Token::Or]) {
        match token {
            Token::Open => outer.push(std::mem::take(&mut group)),
            Token::Close => {
                let inner = join(group.alternatives, group.conjunction, MarkerTree::or)?;
                group = outer.pop().unwrap_or_default();
                group.conjunction = join(group.conjunction, inner, MarkerTree::and)?;
            }
            Token::And => {}
            Token::Or => {
                let last = group.conjunction.take();
                group.alternatives = join(group.alternatives, last, MarkerTree::or)?;
            }
            Token::Comparison(text) => {
                group.conjunction = join(group.conjunction, comparison(text), MarkerTree::and)?;
            }
        }
    }
    Ok(())
}

/// `None` for a malformed one, and for one that means nothing, which the parser leaves out.
fn comparison(text: &str) -> Option<MarkerTree> {
    let marker: MarkerTree = text.parse().ok()?;
    if !marker.is_true() {
        return Some(marker);
    }
    // Alone, both what is left out and what always holds are true. Only the latter absorbs another.
    let with_other: MarkerTree = format!("{text} or os_name == ''").parse().ok()?;
    with_other.is_true().then_some(marker)
}

/// The size of a marker when each of its cases is written out in full.
#[derive(Clone, Copy, Default)]
struct Expansion {
    cases: usize,
    comparisons: usize,
}

/// The expansions that have been measured, since a diagram's branches share their nodes.
#[derive(Default)]
struct Expansions(FxHashMap<MarkerTree, Expansion>);

impl Expansions {
    fn check(&mut self, marker: MarkerTree) -> Result<MarkerTree, PastLimit> {
        self.measure(marker).map(|_| marker)
    }

    fn measure(&mut self, marker: MarkerTree) -> Result<Expansion, PastLimit> {
        if let Some(known) = self.0.get(&marker) {
            return Ok(*known);
        }
        let mut total = Expansion::default();
        for branch in branches(marker) {
            let below = self.measure(branch)?;
            total.cases += below.cases;
            total.comparisons += below.comparisons + below.cases;
            if total.comparisons > MAX_EXPANDED {
                return Err(PastLimit::Expanded);
            }
        }
        // `true` and `false` have no branches, and are one case each.
        total.cases = total.cases.max(1);
        self.0.insert(marker, total);
        Ok(total)
    }
}

fn branches(marker: MarkerTree) -> Vec<MarkerTree> {
    match marker.kind() {
        MarkerTreeKind::True | MarkerTreeKind::False => Vec::new(),
        MarkerTreeKind::Version(node) => node.edges().map(|(_, branch)| branch).collect(),
        MarkerTreeKind::String(node) => node.children().map(|(_, branch)| branch).collect(),
        MarkerTreeKind::In(node) => node.children().map(|(_, branch)| branch).collect(),
        MarkerTreeKind::Contains(node) => node.children().map(|(_, branch)| branch).collect(),
        MarkerTreeKind::List(node) => node.children().map(|(_, branch)| branch).collect(),
        MarkerTreeKind::Extra(node) => node.children().map(|(_, branch)| branch).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!("{}os_name == 'a'{}", "(".repeat(depth), ")".repeat(depth))
    }

    fn chain(count: usize, operator: &str, link: impl Fn(usize) -> String) -> String {
        (0..count).map(link).collect::<Vec<_>>().join(operator)
    }

    #[test]
    fn parentheses_may_nest_up_to_the_limit() {
        assert!(parse_marker(&nested(MAX_DEPTH)).is_ok());
        assert_eq!(check_marker(&nested(MAX_DEPTH + 1)), Err(PastLimit::Depth));
    }

    #[test]
    fn a_parenthesis_in_quotes_closes_nothing() {
        let marker = "(os_name == ')' or ".repeat(MAX_DEPTH + 1);
        assert_eq!(check_marker(&marker), Err(PastLimit::Depth));
    }

    #[test]
    fn a_quote_in_a_url_does_not_hide_the_marker() {
        let text = format!("a @ https://example.org/a;'b.zip ; {}", nested(100));
        assert_eq!(check_requirement(&text), Err(PastLimit::Depth));
    }

    #[test]
    fn a_long_chain_is_refused() {
        let marker = chain(MAX_COMPARISONS + 1, " and ", |_| "os_name=='a'".into());
        assert_eq!(check_marker(&marker), Err(PastLimit::Comparisons));
    }

    #[test]
    fn a_package_may_be_in_very_many_extras() {
        let marker = chain(130, " or ", |n| format!("extra == 'e{n}'"));
        assert_eq!(check_marker(&marker), Ok(()));
    }

    #[test]
    fn a_marker_that_multiplies_out_is_refused_even_where_it_cannot_matter() {
        let pairs = chain(40, " or ", |n| format!("extra=='a{n}' and extra=='b{n}'"));
        let marker = format!("os_name == 'a' and os_name == 'b' and ({pairs})");
        assert_eq!(check_marker(&marker), Err(PastLimit::Expanded));
    }

    #[test]
    fn a_header_is_checked_with_the_lines_that_continue_it() {
        let metadata = format!("Name: a\nrequires-dist: b;{}", "\r\n (".repeat(100));
        assert_eq!(check_metadata(metadata.as_bytes()), Err(PastLimit::Depth));
    }

    #[test]
    fn the_description_is_not_checked() {
        let metadata = format!("Name: a\n\nRequires-Dist: b; {}", nested(100));
        assert_eq!(check_metadata(metadata.as_bytes()), Ok(()));
    }

    #[test]
    fn a_requirement_in_encoded_words_is_refused() {
        let metadata = b"Requires-Dist: =?utf-8?q?b=3B=28=28?=\n";
        assert_eq!(check_metadata(metadata), Err(PastLimit::Encoded));
    }
}
