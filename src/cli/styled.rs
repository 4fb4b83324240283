//! Styled text and tables. Text loses its control characters on the way in, so that a package's
//! metadata or a server's reply cannot drive the terminal.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// The spaces between two columns of a table.
const COLUMN_GAP: usize = 2;

/// Text that is safe to print, with its styles.
#[derive(Default, Clone)]
pub struct Line {
    ansi: String,
    /// In characters, without the styles' escape sequences.
    width: usize,
}

impl Line {
    pub fn new(style: Style, text: impl Display) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(self, style: Style, text: impl Display) -> Self {
        let text = text::printable(&text.to_string());
        if text.is_empty() {
            return self;
        }
        Self {
            ansi: format!("{}{style}{text}{style:#}", self.ansi),
            width: self.width + text.chars().count(),
        }
    }

    /// `label: text`, with the text's later lines indented to match.
    pub fn labelled(indent: usize, style: Style, label: &str, text: &str) -> Self {
        let margin = " ".repeat(indent + label.len() + ": ".len());
        let text = text.replace('\n', &format!("\n{margin}"));
        Self::new(PLAIN, " ".repeat(indent))
            .and(style, format!("{label}:"))
            .and(PLAIN, format!(" {text}"))
    }

    /// The text with the escape sequences of its styles.
    pub fn ansi(&self) -> &str {
        &self.ansi
    }
}

impl<T: Display> From<T> for Line {
    fn from(text: T) -> Self {
        Self::new(PLAIN, text)
    }
}

/// Lines up the columns of `rows`. A row's last cell does not widen its column, so a row of one
/// cell can serve as a heading.
pub fn table(indent: usize, rows: &[Vec<Line>]) -> Vec<Line> {
    table_with_gap(indent, COLUMN_GAP, rows)
}

pub fn table_with_gap(indent: usize, gap: usize, rows: &[Vec<Line>]) -> Vec<Line> {
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for (_, cells) in rows.iter().filter_map(|row| row.split_last()) {
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = (cell.width + gap).max(*width);
        }
    }
    rows.iter()
        .map(|row| table_row(indent, row, &widths))
        .collect()
}

fn table_row(indent: usize, cells: &[Line], widths: &[usize]) -> Line {
    let mut row = String::new();
    for (cell, width) in cells.iter().zip(widths) {
        row += &cell.ansi;
        row += &" ".repeat(width.saturating_sub(cell.width));
    }
    Line {
        ansi: " ".repeat(indent) + row.trim_end(),
        // A finished row never becomes a cell.
        width: 0,
    }
}

/// The lines as a pipe receives them.
#[cfg(test)]
pub fn unstyled(lines: &[Line]) -> Vec<String> {
    lines
        .iter()
        .map(|line| anstream::adapter::strip_str(&line.ansi).to_string())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(cells: &[&str]) -> Vec<Line> {
        cells.iter().map(Line::from).collect()
    }

    #[test]
    fn a_column_is_as_wide_as_its_widest_cell() {
        let lines = table(2, &[row(&["a", "1"]), row(&["abc", "2"])]);
        assert_eq!(unstyled(&lines), ["  a    1", "  abc  2"]);
    }

    #[test]
    fn the_last_cell_of_a_row_does_not_widen_its_column() {
        let lines = table(0, &[row(&["a long heading"]), row(&["a", "1"])]);
        assert_eq!(unstyled(&lines), ["a long heading", "a  1"]);
    }

    #[test]
    fn width_counts_neither_styles_nor_bytes() {
        let styled = vec![Line::new(RED, "●"), Line::from("1")];
        let lines = table(0, &[styled, row(&["ab", "2"])]);
        assert_eq!(unstyled(&lines), ["●   1", "ab  2"]);
    }

    #[test]
    fn text_cannot_bring_its_own_escape_sequences() {
        let line = Line::from("evil\x1b[2J\x07name");
        assert!(line.ansi().starts_with("evil"));
        assert!(!line.ansi().contains(char::is_control));
    }

    #[test]
    fn the_later_lines_of_a_labelled_text_stand_below_its_first() {
        let line = Line::labelled(2, CYAN, "hint", "one\ntwo");
        assert_eq!(unstyled(&[line]), ["  hint: one\n        two"]);
    }
}
