//! What `tree` prints.

use std::collections::{HashMap, HashSet};

use super::target::heading;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{DIM, Line, PLAIN};
use crate::model::PackageName;
use crate::project::{LockedPackage, LockedTarget};

/// `depth` is how many levels to show below the manifest's own packages.
pub fn tree(output: Output, targets: &[LockedTarget], depth: u8) {
    for target in targets {
        output.line(heading(target));
        output.lines(draw(target, depth));
    }
    output.json(|| json::Tree::new(targets));
}

fn draw(target: &LockedTarget, depth: u8) -> Vec<Line> {
    let packages = target.packages.iter();
    let mut drawing = Drawing {
        packages: packages.map(|package| (&package.name, package)).collect(),
        expanded: HashSet::new(),
        lines: Vec::new(),
    };
    let packages = target.packages.iter();
    let roots: Vec<_> = packages.filter(|package| package.direct).collect();
    drawing.add_level(&roots, "", depth);
    drawing.lines
}

struct Drawing<'a> {
    packages: HashMap<&'a PackageName, &'a LockedPackage>,
    /// The packages whose dependencies have been shown. Showing them once also ends every cycle.
    expanded: HashSet<&'a PackageName>,
    lines: Vec<Line>,
}

impl<'a> Drawing<'a> {
    fn add_level(&mut self, packages: &[&'a LockedPackage], indent: &str, depth: u8) {
        for (number, package) in (1..).zip(packages) {
            let is_last = number == packages.len();
            let branch = if is_last { "└── " } else { "├── " };
            let expands = depth > 0 && !package.dependencies.is_empty();
            let is_repeat = expands && !self.expanded.insert(&package.name);

            let mut notes = Vec::new();
            if let Some(cuda) = package.gpu.as_ref().and_then(|gpu| gpu.cuda) {
                notes.push(format!("CUDA {cuda}"));
            }
            if indent.is_empty() {
                notes.extend(package.only.iter().map(ToString::to_string));
            }
            if is_repeat {
                notes.push("see above".to_owned());
            }
            let prefix = format!("{indent}{branch}");
            self.lines.push(package_line(&prefix, package, &notes));

            if expands && !is_repeat {
                let names = package.dependencies.iter();
                let found = names.filter_map(|name| self.packages.get(name).copied());
                let dependencies: Vec<_> = found.collect();
                let trunk = if is_last { "    " } else { "│   " };
                self.add_level(&dependencies, &format!("{indent}{trunk}"), depth - 1);
            }
        }
    }
}

fn package_line(prefix: &str, package: &LockedPackage, notes: &[String]) -> Line {
    let notes = match notes {
        [] => String::new(),
        _ => format!(" ({})", notes.join(", ")),
    };
    Line::new(DIM, prefix)
        .and(PLAIN, format!("{} {}", package.name, package.label()))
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
