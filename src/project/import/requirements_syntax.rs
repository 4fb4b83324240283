//! Cuts the text of a requirements file into lines, requirements and options.

use super::unnamed::unquoted;
use crate::model::PackageSelection;
use crate::text::regex;

/// A line with its continuations joined and its comment removed.
#[derive(Debug, PartialEq, Eq)]
pub struct LogicalLine {
    /// The number of the line on which it starts.
    pub number: usize,
    pub text: String,
}

/// `--index-url=URL`, `--index-url URL`, `-i URL` or `-iURL`.
#[derive(Debug, PartialEq, Eq)]
pub struct PipOption<'a> {
    /// In lower case, with its dashes.
    pub name: String,
    /// Without quotes. Empty if there is none.
    pub value: &'a str,
}

pub fn logical_lines(source: &str) -> Vec<LogicalLine> {
    let mut lines = Vec::new();
    let mut joined = String::new();
    let mut start = 1;
    // The added line ends a continuation on the file's last line.
    for (number, physical) in (1..).zip(source.lines().chain([""])) {
        if joined.is_empty() {
            start = number;
        }
        let content = without_comment(physical);
        if let Some(continued) = content.trim_end().strip_suffix('\\') {
            joined.push_str(continued);
        } else {
            lines.push(LogicalLine {
                number: start,
                text: joined + content,
            });
            joined = String::new();
        }
    }
    lines
}

/// A `#` within a word, as in `URL#egg=name`, starts no comment.
fn without_comment(line: &str) -> &str {
    let mut before_marks = line.match_indices('#').map(|(index, _)| &line[..index]);
    let content =
        before_marks.find(|before| before.is_empty() || before.ends_with(char::is_whitespace));
    content.unwrap_or(line)
}

/// Cuts a line before each option, since people put `-f URL` after a requirement as they would on
/// pip's command line.
pub fn arguments(line: &str) -> Vec<String> {
    let line = line.replace(char::is_whitespace, " ");
    let mut arguments = Vec::new();
    let mut start = 0;
    // The pattern takes in whatever is in quotes, where a dash starts no option.
    for found in regex!(r#"[ =]"[^"]*"|[ =]'[^']*'| -"#).find_iter(&line) {
        if found.as_str() == " -" {
            arguments.push(line[start..found.start()].trim().to_owned());
            start = found.start();
        }
    }
    arguments.push(line[start..].trim().to_owned());
    arguments.retain(|argument| !argument.is_empty());
    arguments
}

impl<'a> PipOption<'a> {
    /// `None` if the argument is a requirement.
    pub fn parse(argument: &'a str) -> Option<Self> {
        let name_end = if argument.starts_with("--") {
            argument.find([' ', '='])
        } else if argument.starts_with('-') {
            argument.char_indices().nth(2).map(|(index, _)| index)
        } else {
            return None;
        };
        let (name, value) = argument.split_at(name_end.unwrap_or(argument.len()));
        Some(Self {
            name: name.to_lowercase(),
            value: unquoted(value.trim_start_matches([' ', '='])),
        })
    }
}

/// Reads the value of pip's `--no-binary` or `--only-binary`.
pub fn package_selection(value: &str) -> Result<PackageSelection, &'static str> {
    match value.to_lowercase().as_str() {
        ":all:" => Ok(PackageSelection::All),
        ":none:" => Ok(PackageSelection::None),
        list => list
            .split(',')
            .map(|name| name.trim().parse())
            .collect::<Result<_, _>>()
            .map(PackageSelection::Only)
            .map_err(|_| "these are not package names"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_continued_line_has_the_number_of_its_start() {
        let line = &logical_lines("a\nb \\\n>=1\n")[1];
        assert_eq!(line.number, 2);
        assert_eq!(line.text, "b >=1");
    }

    #[test]
    fn a_fragment_is_not_a_comment() {
        assert_eq!(without_comment("./a#egg=a # why"), "./a#egg=a ");
    }

    #[test]
    fn options_may_follow_a_requirement() {
        assert_eq!(
            arguments(" a-b==1\t-f ./x --pre"),
            ["a-b==1", "-f ./x", "--pre"]
        );
    }

    #[test]
    fn a_dash_in_quotes_starts_no_option() {
        assert_eq!(arguments("-f 'a - b' --pre"), ["-f 'a - b'", "--pre"]);
    }

    #[test]
    fn a_quote_that_ends_a_marker_is_kept() {
        let option = PipOption::parse("-e ./a ; os_name == 'nt'").unwrap();
        assert_eq!(option.value, "./a ; os_name == 'nt'");
    }

    #[test]
    fn a_value_may_be_attached_in_any_of_the_ways_of_pip() {
        for argument in ["-rbase.txt", "-r base.txt", "--requirement='base.txt'"] {
            assert_eq!(PipOption::parse(argument).unwrap().value, "base.txt");
        }
    }
}
