//! The first lines of a script, by which it starts its environment's Python.

use std::fmt;
use std::path::Path;

use crate::text::{regex, shell_quote};

/// The kernel reads 127 bytes of a first line, of which `#!` takes two.
const LONGEST_COMMAND: usize = 125;

/// A command to start Python with. Its text is the start of a script.
#[derive(Debug, Clone)]
pub struct Shebang {
    python: String,
    arguments: Vec<String>,
    /// The encoding that the script declares. Python looks for that only in the first two lines.
    encoding: Option<Encoding>,
}

#[derive(Debug, Clone)]
struct Encoding {
    name: String,
    /// Whether it was declared in the line that is replaced.
    is_in_first_line: bool,
}

impl Shebang {
    pub fn new(python: &Path) -> Self {
        Self {
            python: python.display().to_string(),
            arguments: Vec::new(),
            encoding: None,
        }
    }

    /// `script` with this in place of its first line, whose options for Python are kept.
    pub fn replace_in(&self, script: &[u8]) -> Vec<u8> {
        let (first_line, body) = split_first_line(script);
        let first_line = String::from_utf8_lossy(first_line);
        let second_line = String::from_utf8_lossy(split_first_line(body).0);
        let in_first_line = declared_encoding(&first_line);
        let name = in_first_line.or_else(|| declared_encoding(&second_line));
        let shebang = Self {
            python: self.python.clone(),
            arguments: python_options(&first_line),
            encoding: name.map(|name| Encoding {
                name: name.to_owned(),
                is_in_first_line: in_first_line.is_some(),
            }),
        };
        [shebang.to_string().as_bytes(), body].concat()
    }

    /// The line for the kernel, if that works. It cuts a long line short, ends the path at a
    /// space, and passes all that follows as one argument.
    fn direct_line(&self) -> Option<String> {
        let command = match self.arguments.as_slice() {
            [] => self.python.clone(),
            [argument] => format!("{} {argument}", self.python),
            _ => return None,
        };
        let keeps_encoding = match &self.encoding {
            Some(encoding) => !encoding.is_in_first_line && command.is_ascii(),
            None => true,
        };
        let line = format!("#!{command}\n");
        let works = command.len() <= LONGEST_COMMAND
            && !self.python.contains(char::is_whitespace)
            && keeps_encoding
            && declared_encoding(&line).is_none();
        works.then_some(line)
    }
}

impl fmt::Display for Shebang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.direct_line() {
            return f.write_str(&line);
        }
        let encoding = self.encoding.as_ref();
        let encoding = encoding.map_or("utf-8", |encoding| &encoding.name);
        writeln!(f, "#!/bin/sh\n# coding: {encoding}")?;
        // sh starts Python, by a line that is a comment to Python, and so leaves the script's
        // docstring and `from __future__` first. A form feed is blank only to Python. To sh, it
        // starts the name of a command, which cannot be run.
        write!(f, "\x0c#/ 2>/dev/null || exec {}", ascii_word(&self.python))?;
        for argument in &self.arguments {
            write!(f, " {}", ascii_word(argument))?;
        }
        writeln!(f, " \"$0\" \"$@\"")
    }
}

/// The first line without its end, and the rest. Python takes CRLF and a lone CR for an end too.
fn split_first_line(text: &[u8]) -> (&[u8], &[u8]) {
    let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
    let (line, rest) = text.split_at(end);
    let rest = rest.strip_prefix(b"\r").unwrap_or(rest);
    (line, rest.strip_prefix(b"\n").unwrap_or(rest))
}

/// `latin-1` for `# -*- coding: latin-1 -*-`, as in PEP 263.
fn declared_encoding(line: &str) -> Option<&str> {
    // Most installs are spared compiling the pattern.
    if !line.contains("coding") {
        return None;
    }
    let found = regex!(r"^[ \t\f]*#.*?coding[:=][ \t]*([-_.a-zA-Z0-9]+)").captures(line)?;
    Some(found.get(1)?.as_str())
}

/// `-u` for `#!python -u # unbuffered`. Words that start with no option would name another script.
fn python_options(first_line: &str) -> Vec<String> {
    let mut options = Vec::new();
    let mut awaits_value = false;
    for word in first_line.split_whitespace().skip(1) {
        let letters = word.strip_prefix('-').unwrap_or_default();
        if !awaits_value && !letters.starts_with(|c: char| c.is_ascii_alphabetic()) {
            break;
        }
        awaits_value = matches!(word, "-W" | "-X");
        options.push(word.to_owned());
    }
    options
}

/// A word for sh, in characters that every encoding of a script has.
fn ascii_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii() && !c.is_ascii_control()) {
        return shell_quote(text);
    }
    let mut format = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"/._".contains(&byte) {
            format.push(byte.into());
        } else {
            format += &format!("\\{byte:03o}");
        }
    }
    format!("\"$(printf '{format}')\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(python: &str, script: &str) -> String {
        let shebang = Shebang::new(Path::new(python));
        String::from_utf8(shebang.replace_in(script.as_bytes())).unwrap()
    }

    #[test]
    fn a_path_that_the_kernel_would_cut_short_goes_through_sh() {
        assert!(replaced(&"x".repeat(125), "").starts_with("#!xxx"));
        assert!(replaced(&"x".repeat(126), "").starts_with("#!/bin/sh\n"));
    }

    #[test]
    fn a_path_with_a_space_is_quoted_for_sh() {
        assert_eq!(
            replaced("/a b", "#!python\npass"),
            "#!/bin/sh\n# coding: utf-8\n\x0c#/ 2>/dev/null || exec '/a b' \"$0\" \"$@\"\npass"
        );
    }

    #[test]
    fn one_option_is_passed_by_the_kernel_without_the_carriage_return() {
        assert_eq!(replaced("/p", "#!python3 -u\r\npass"), "#!/p -u\npass");
    }

    #[test]
    fn only_options_and_their_values_are_kept() {
        let options = python_options("#!pythonw -u -W ignore -*- mode: python -*-");
        assert_eq!(options, ["-u", "-W", "ignore"]);
    }

    #[test]
    fn an_encoding_in_the_first_line_moves_to_the_second() {
        let script = replaced("/p", "#!python # coding=cp1252\npass");
        assert_eq!(script.lines().nth(1), Some("# coding: cp1252"));
    }

    #[test]
    fn a_path_is_not_taken_for_an_encoding() {
        let script = replaced("/encoding=bpe/python", "#!python\npass");
        assert_eq!(script.lines().nth(1), Some("# coding: utf-8"));
    }

    #[test]
    fn a_path_outside_ascii_is_spelled_in_it() {
        assert_eq!(ascii_word("/é %"), r#""$(printf '/\303\251\040\045')""#);
    }
}
