//! Replaces several stretches of a text at once.

use std::ops::Range;

pub struct Edit {
    pub range: Range<usize>,
    pub replacement: String,
}

impl Edit {
    pub fn new(range: Range<usize>, replacement: impl Into<String>) -> Self {
        Self {
            range,
            replacement: replacement.into(),
        }
    }
}

/// The edits must be in the order of the text. One that overlaps an earlier one is passed over.
pub fn apply(text: &str, edits: impl IntoIterator<Item = Edit>) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in edits {
        if edit.range.start >= copied {
            edited.push_str(&text[copied..edit.range.start]);
            edited.push_str(&edit.replacement);
            copied = edit.range.end;
        }
    }
    edited.push_str(&text[copied..]);
    edited
}
