//! What `tree` prints.

use std::collections::{HashMap, HashSet};

use super::target::heading;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{DIM, Line, PLAIN};
use crate::project::{LockedPackage, LockedTarget, LockedTool};
use crate::text;

/// `depth` is how many levels to show below the manifest's own packages.
pub fn tree(output: Output, targets: &[LockedTarget], depth: u8) {
    for target in targets {
        let total = text::size(target.download_size());
        output.line(heading(target).and(PLAIN, format!(": {total}")));
        output.lines(draw(target, depth));
        for (title, tools) in [
            ("Tools", &target.tools),
            ("Tools for source builds", &target.build_tools),
        ] {
            if !tools.is_empty() {
                output.line(title);
                output.lines(draw_nodes(tools.iter().map(Node::of_tool).collect(), depth));
            }
        }
    }
    output.json(|| json::Tree::new(targets));
}

/// A package or a tool.
struct Node<'a> {
    name: &'a str,
    label: String,
    dependencies: Vec<&'a str>,
    is_root: bool,
    notes: Vec<String>,
    /// Shown only at the top level.
    root_notes: Vec<String>,
}

impl<'a> Node<'a> {
    fn of_package(package: &'a LockedPackage) -> Self {
        let cuda = package.gpu.as_ref().and_then(|gpu| gpu.cuda);
        Self {
            name: package.name.as_str(),
            label: package.label(),
            dependencies: package
                .dependencies
                .iter()
                .map(|name| name.as_str())
                .collect(),
            is_root: package.direct,
            notes: package
                .size
                .map(text::size)
                .into_iter()
                .chain(cuda.map(|cuda| format!("CUDA {cuda}")))
                .collect(),
            root_notes: package.only.iter().map(ToString::to_string).collect(),
        }
    }

    fn of_tool(tool: &'a LockedTool) -> Self {
        let family = tool.asked_as.iter().filter(|asked| **asked != tool.name);
        Self {
            name: &tool.name,
            label: tool.version.clone(),
            dependencies: tool.dependencies.iter().map(String::as_str).collect(),
            is_root: tool.asked_as.is_some(),
            notes: vec![text::size(tool.size)],
            root_notes: family.map(|family| format!("for {family}")).collect(),
        }
    }
}

fn draw(target: &LockedTarget, depth: u8) -> Vec<Line> {
    draw_nodes(
        target.packages.iter().map(Node::of_package).collect(),
        depth,
    )
}

fn draw_nodes(nodes: Vec<Node>, depth: u8) -> Vec<Line> {
    let mut drawing = Drawing {
        nodes: nodes.iter().map(|node| (node.name, node)).collect(),
        expanded: HashSet::new(),
        lines: Vec::new(),
    };
    let roots: Vec<_> = nodes.iter().filter(|node| node.is_root).collect();
    drawing.add_level(&roots, "", depth);
    drawing.lines
}

struct Drawing<'a> {
    nodes: HashMap<&'a str, &'a Node<'a>>,
    /// The nodes whose dependencies have been shown. Showing them once also ends every cycle.
    expanded: HashSet<&'a str>,
    lines: Vec<Line>,
}

impl<'a> Drawing<'a> {
    fn add_level(&mut self, nodes: &[&'a Node<'a>], indent: &str, depth: u8) {
        for (number, node) in (1..).zip(nodes) {
            let is_last = number == nodes.len();
            let branch = if is_last { "└── " } else { "├── " };
            let expands = depth > 0 && !node.dependencies.is_empty();
            let is_repeat = expands && !self.expanded.insert(node.name);

            let mut notes = node.notes.clone();
            if indent.is_empty() {
                notes.extend_from_slice(&node.root_notes);
            }
            if is_repeat {
                notes.push("see above".to_owned());
            }
            let prefix = format!("{indent}{branch}");
            self.lines.push(node_line(&prefix, node, &notes));

            if expands && !is_repeat {
                let names = node.dependencies.iter();
                let found = names.filter_map(|name| self.nodes.get(name).copied());
                let dependencies: Vec<_> = found.collect();
                let trunk = if is_last { "    " } else { "│   " };
                self.add_level(&dependencies, &format!("{indent}{trunk}"), depth - 1);
            }
        }
    }
}

fn node_line(prefix: &str, node: &Node, notes: &[String]) -> Line {
    let notes = match notes {
        [] => String::new(),
        _ => format!(" ({})", notes.join(", ")),
    };
    Line::new(DIM, prefix)
        .and(PLAIN, format!("{} {}", node.name, node.label))
        .and(DIM, notes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::styled::unstyled;
    use crate::commands::testing::{package, target};

    /// The project needs a and b, which need each other.
    fn cycle() -> LockedTarget {
        let needing = |name, dependency: &str| LockedPackage {
            direct: true,
            dependencies: vec![dependency.parse().unwrap()],
            ..package(name, "1")
        };
        target("local", [needing("a", "b"), needing("b", "a")])
    }

    #[test]
    fn the_dependencies_of_a_package_are_shown_once() {
        let expected = [
            "├── a 1",
            "│   └── b 1",
            "│       └── a 1 (see above)",
            "└── b 1 (see above)",
        ];
        assert_eq!(unstyled(&draw(&cycle(), 100)), expected);
    }

    #[test]
    fn a_package_that_the_depth_cut_short_is_expanded_higher_up() {
        let expected = ["├── a 1", "│   └── b 1", "└── b 1", "    └── a 1"];
        assert_eq!(unstyled(&draw(&cycle(), 1)), expected);
    }
}
