//! The block of comments in which a script says what it needs (PEP 723).

use std::path::Path;

use crate::error::{Error, ErrorCode, Result};
use crate::text;

const OPENING: &str = "# /// script";
const CLOSING: &str = "# ///";

/// The block's TOML, each line where it is in `source`, so that an error gives the script's own line.
pub fn script_block(path: &Path, source: &str) -> Result<Option<String>> {
    let lines: Vec<_> = source.lines().map(str::trim_end).collect();
    let error = |index: usize, message: &str| {
        let located = text::at_line(source, index + 1, path.display(), message);
        Error::input(ErrorCode::BadManifest, located)
    };
    let Some(opening) = lines.iter().position(|line| *line == OPENING) else {
        return Ok(None);
    };
    let is_comment = |line: &&&str| **line == "#" || line.starts_with("# ");
    let comments: Vec<_> = lines[opening + 1..]
        .iter()
        .take_while(is_comment)
        .copied()
        .collect();
    // A string in the block may have a line that looks like its end, so the last one counts.
    let before_next_block = comments.split(|line| line.starts_with("# /// ")).next();
    let own = before_next_block.unwrap_or_default();
    let Some(length) = own.iter().rposition(|line| *line == CLOSING) else {
        return Err(error(opening, "this block has no closing `# ///`")
            .hint("each of its lines must be `#`, or start with `#` and a space"));
    };
    if let Some(second) = (opening + 1..lines.len()).find(|&index| lines[index] == OPENING) {
        return Err(error(second, "a script can have only one such block"));
    }
    let content = own[..length]
        .iter()
        .map(|line| line.get(2..).unwrap_or_default());
    Ok(Some("\n".repeat(opening + 1) + &text::join(content, "\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(source: &str) -> Result<Option<String>> {
        script_block(Path::new("a.py"), source)
    }

    #[test]
    fn each_line_keeps_its_number() {
        let source = "#!/bin/python\n# /// script\n# a = 1\n#\n# b = 2\n# ///\n# More.\nprint()";
        assert_eq!(block(source).unwrap().unwrap(), "\n\na = 1\n\nb = 2");
    }

    #[test]
    fn a_line_in_a_string_does_not_end_it() {
        let source = "# /// script\n# a = '''\n# ///\n# '''\n# ///\n";
        assert_eq!(block(source).unwrap().unwrap(), "\na = '''\n///\n'''");
    }

    #[test]
    fn a_block_of_another_type_is_no_part_of_it() {
        assert_eq!(block("# /// other\n# a = 1\n# ///\n").unwrap(), None);
        let source = "# /// script\n# a = 1\n# ///\n# /// other\n# b\n# ///\n";
        assert_eq!(block(source).unwrap().unwrap(), "\na = 1");
    }
}
