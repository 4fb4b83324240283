//! Reads YAML into a tree that knows its lines, within limits.
//!
//! The library's own loader recurses without end on nesting, and copies whatever an alias names.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const MAX_DEPTH: usize = 32;

pub struct Node {
    /// The first line is 1.
    pub line: usize,
    pub value: Value,
}

pub enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    /// Each key, then its value.
    Map(Vec<Node>),
}

#[derive(Debug)]
pub struct YamlError {
    pub line: usize,
    pub message: String,
}

impl Node {
    /// Every value that a map has for `key`.
    pub fn get(&self, key: &str) -> Vec<&Node> {
        let Value::Map(nodes) = &self.value else {
            return Vec::new();
        };
        let (pairs, _) = nodes.as_chunks();
        let matching = pairs.iter().filter(|[name, _]| name.text() == Some(key));
        matching.map(|[_, value]| value).collect()
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// The first document, or `None` if there is none.
pub fn parse(source: &str) -> Result<Option<Node>, YamlError> {
    let mut parser = Parser::new_from_str(source);
    let mut open: Vec<Node> = Vec::new();
    loop {
        let (event, marker) = parser.next_token().map_err(|error| YamlError {
            line: error.marker().line().max(1),
            message: error.info().to_owned(),
        })?;
        let line = marker.line().max(1);
        let node = |value| Node { line, value };
        let refuse = |message: String| Err(YamlError { line, message });
        let finished = match event {
            Event::StreamEnd => return Ok(None),
            Event::Alias(_) => return refuse("gpuenv does not follow YAML aliases".to_owned()),
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                return refuse(format!(
                    "this is nested deeper than the limit of {MAX_DEPTH}"
                ));
            }
            Event::SequenceStart(..) => {
                open.push(node(Value::List(Vec::new())));
                None
            }
            Event::MappingStart(..) => {
                open.push(node(Value::Map(Vec::new())));
                None
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop(),
            Event::Scalar(text, style, ..) => Some(node(scalar(text, style))),
            _ => None,
        };
        match (finished, open.last_mut().map(|parent| &mut parent.value)) {
            (None, _) => {}
            (Some(child), Some(Value::List(nodes) | Value::Map(nodes))) => nodes.push(child),
            (Some(root), _) => return Ok(Some(root)),
        }
    }
}

fn scalar(text: String, style: TScalarStyle) -> Value {
    if style == TScalarStyle::Plain && matches!(text.as_str(), "" | "~" | "null") {
        Value::Null
    } else {
        Value::Text(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_knows_its_line() {
        let root = parse("# a\na: 1\nb: x\n").unwrap().unwrap();
        assert_eq!(root.get("b")[0].line, 3);
    }

    #[test]
    fn lists_may_nest_up_to_the_limit() {
        assert!(parse(&"- ".repeat(MAX_DEPTH)).is_ok());
        assert!(parse(&"- ".repeat(MAX_DEPTH + 1)).is_err());
    }

    #[test]
    fn an_alias_is_refused_and_an_ampersand_is_not() {
        assert!(parse("a: &x [b] # c: &d").is_ok());
        assert!(parse("[&x [b], *x]").is_err());
    }
}
