//! A file's text, the lines in it, and splices of it.

use std::ops::Range;

const BLANKS: [char; 2] = [' ', '\t'];

/// Every offset that its methods take is one that the parser gave, or one that they returned.
pub struct Source {
    /// As the user has it.
    text: String,
    /// As the parser takes it, with everything at the same offset.
    plain: String,
    line_end: &'static str,
}

/// Text to put in the place of a range. Its lines end in `\n`, whatever the file's do.
pub struct Splice {
    range: Range<usize>,
    text: String,
}

impl Splice {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            range,
            text: text.into(),
        }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    pub fn delete(range: Range<usize>) -> Self {
        Self::replace(range, "")
    }
}

impl Source {
    pub fn new(text: String) -> Self {
        let line_end = match text.find(['\r', '\n']).map(|index| &text[index..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        Self {
            plain: plain(&text),
            text,
            line_end,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn plain(&self) -> &str {
        &self.plain
    }

    /// The text after `splices`. Those at one place keep their order, and deletions may overlap.
    pub fn spliced(&self, mut splices: Vec<Splice>) -> String {
        splices.sort_by_key(|splice| splice.range.start);
        let mut text = String::new();
        let mut copied = 0;
        for splice in splices {
            text += &self.text[copied..splice.range.start.max(copied)];
            text += &splice.text.replace('\n', self.line_end);
            copied = splice.range.end.max(copied);
        }
        text + &self.text[copied..]
    }

    /// Inserts whole lines at the start of a line, or at the end of a last line that has no end.
    pub fn insert_lines(&self, at: usize, lines: &str) -> Splice {
        if at == self.line_start(at) {
            Splice::insert(at, lines)
        } else {
            Splice::insert(at, format!("\n{lines}"))
        }
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.plain[..at].rfind('\n').map_or(0, |index| index + 1)
    }

    /// The start of the next line, or the end of the text.
    pub fn next_line(&self, at: usize) -> usize {
        let line_end = self.plain[at..].find('\n');
        line_end.map_or(self.plain.len(), |index| at + index + 1)
    }

    /// The whole lines that `range` touches.
    pub fn lines(&self, range: Range<usize>) -> Range<usize> {
        self.line_start(range.start)..self.next_line(range.end)
    }

    pub fn is_one_line(&self, range: Range<usize>) -> bool {
        !self.plain[range].contains('\n')
    }

    /// Do only blanks stand before `at` on its line?
    pub fn starts_line(&self, at: usize) -> bool {
        let before = &self.plain[..self.before_blanks(at)];
        before.is_empty() || before.ends_with('\n')
    }

    /// Do only blanks and a comment stand after `at` on its line?
    pub fn ends_line(&self, at: usize) -> bool {
        let after = &self.plain[self.after_blanks(at)..];
        after.is_empty() || after.starts_with(['#', '\r', '\n'])
    }

    /// The blanks that start the line with `at` in it.
    pub fn indent(&self, at: usize) -> &str {
        let start = self.line_start(at);
        &self.plain[start..self.after_blanks(start)]
    }

    pub fn before_blanks(&self, at: usize) -> usize {
        self.plain[..at].trim_end_matches(BLANKS).len()
    }

    pub fn after_blanks(&self, at: usize) -> usize {
        self.plain.len() - self.plain[at..].trim_start_matches(BLANKS).len()
    }

    /// The first place from `at` that is neither white space nor a comment.
    pub fn next_token(&self, mut at: usize) -> usize {
        while at < self.plain.len() && self.ends_line(at) {
            at = self.next_line(at);
        }
        self.after_blanks(at)
    }

    /// The start of the comments right above the line with `at` in it, or else of that line.
    pub fn above_comments(&self, at: usize) -> usize {
        // The last line of a string may start with `#` too.
        let is_comment = |line: &&str| {
            line.trim_start().starts_with('#') && !line.contains("'''") && !line.contains("\"\"\"")
        };
        let start = self.line_start(at);
        let comments = self.lines_above(start).take_while(is_comment);
        start - comments.map(str::len).sum::<usize>()
    }

    /// The start of the line above the one at `start` if that is blank, and else `start`.
    pub fn above_blank_line(&self, start: usize) -> usize {
        let above = self.lines_above(start).next();
        start
            - above
                .filter(|line| line.trim().is_empty())
                .map_or(0, str::len)
    }

    /// The nearest comes first.
    fn lines_above(&self, start: usize) -> impl Iterator<Item = &str> {
        self.plain[..start].split_inclusive('\n').rev()
    }
}

/// What `text::decode` does for reading, but with each replacement as long as what it replaces.
fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        match character {
            '\r' if !text[index..].starts_with("\r\n") => plain.push('\n'),
            '\u{a0}' | '\u{feff}' => plain += &" ".repeat(character.len_utf8()),
            _ => plain.push(character),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_lines_end_like_the_first_and_old_ones_stay() {
        let source = Source::new("a\r\nb\nc".to_owned());
        let splice = source.insert_lines(source.plain().len(), "d\n");
        assert_eq!(source.spliced(vec![splice]), "a\r\nb\nc\r\nd\r\n");
    }

    #[test]
    fn deletions_may_overlap() {
        let splices = vec![Splice::delete(2..3), Splice::delete(1..4)];
        assert_eq!(Source::new("abcde".to_owned()).spliced(splices), "ae");
    }

    #[test]
    fn the_parser_sees_plain_spaces_and_line_ends_at_the_same_offsets() {
        assert_eq!(plain("a\u{a0}b\rc\r\n"), "a  b\nc\r\n");
    }
}
