//! Undoing what forums, editors and JSON do to a terminal's output.

use crate::text::{self, regex};

/// Plain text, with one space between words and no quoting or Markdown around the lines.
pub fn tidy(pasted: &str) -> String {
    let without_colours = regex!(r"\x1b\[[0-9;]*[A-Za-z]").replace_all(pasted, "");
    let plain = html_escape::decode_html_entities(&without_colours)
        .replace("\\n", "\n")
        .replace("\\\"", "\"")
        .replace('±', "+-")
        .replace('…', "...")
        .replace(['“', '”'], "\"")
        .replace(['‘', '’'], "'")
        .replace("**", "")
        .replace(counts_as_space, " ");
    text::join(plain.lines().map(tidy_line), "\n")
}

fn counts_as_space(c: char) -> bool {
    c == '`' || (c != '\n' && (c.is_whitespace() || c.is_control()))
}

fn tidy_line(line: &str) -> String {
    let words = line.trim_start_matches(['>', '#', ' ']).split(' ');
    text::join(words.filter(|word| !word.is_empty()), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_and_runs_of_spaces_go() {
        assert_eq!(tidy("> **GPU 0:**\u{a0} `Tesla   T4`"), "GPU 0: Tesla T4");
    }

    #[test]
    fn the_escapes_of_json_and_html_are_decoded() {
        assert_eq!(tidy(r#"a\n\"b\" &amp; c"#), "a\n\"b\" & c");
    }

    #[test]
    fn terminal_colours_go() {
        assert_eq!(tidy("\x1b[1;32mTesla\x1b[0m T4"), "Tesla T4");
    }
}
