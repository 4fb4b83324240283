//! Quoting for POSIX shells.

/// Quotes `text`, if it needs that, so that a POSIX shell reads it as one literal word.
pub fn shell_quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(is_literal) {
        text.to_owned()
    } else {
        // Nothing can be escaped between single quotes, so a `'` goes between double ones.
        format!("'{}'", text.replace('\'', r#"'"'"'"#))
    }
}

fn is_literal(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_./:=+,@".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_word_is_left_alone() {
        assert_eq!(shell_quote("torch==2.4.0+cu121"), "torch==2.4.0+cu121");
    }

    #[test]
    fn an_empty_word_or_one_with_shell_syntax_is_quoted() {
        assert_eq!(shell_quote(""), "''");
        assert_eq!(shell_quote("numpy<2"), "'numpy<2'");
    }

    #[test]
    fn a_single_quote_cannot_end_the_word() {
        assert_eq!(shell_quote("it's"), r#"'it'"'"'s'"#);
    }
}
