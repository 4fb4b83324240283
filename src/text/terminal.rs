//! Makes text from outside safe to show on a terminal.

/// Replaces every character that could move the cursor, change colours or reorder what is shown.
pub fn printable(text: &str) -> String {
    text.replace(controls_terminal, "\u{fffd}")
}

fn controls_terminal(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // Unicode's bidirectional embeddings, overrides and isolates.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_overrides_are_replaced() {
        assert_eq!(printable("\x1b[2J\u{202e}a"), "\u{fffd}[2J\u{fffd}a");
    }

    #[test]
    fn line_feeds_and_tabs_are_kept() {
        assert_eq!(printable("a\tb\n"), "a\tb\n");
    }
}
