//! The lines that `resolve`, `install` and `tree` share: a target's heading, and a change to one
//! of its packages.

use std::collections::BTreeSet;

use crate::cli::styled::{BOLD, DIM, GREEN, Line, PLAIN, RED, YELLOW};
use crate::model::PackageName;
use crate::project::{LockedPackage, LockedTarget, LockedTool};
use crate::text;

/// `torch 2.7.1 (CUDA 12.6)`, for each of `frameworks` that is among `packages`.
pub fn framework_labels(
    packages: &[LockedPackage],
    frameworks: &BTreeSet<PackageName>,
) -> Vec<String> {
    let mut labels = Vec::new();
    for package in packages
        .iter()
        .filter(|package| frameworks.contains(&package.name))
    {
        let mut label = format!("{} {}", package.name, package.label());
        if let Some(cuda) = package.gpu.as_ref().and_then(|gpu| gpu.cuda) {
            label += &format!(" (CUDA {cuda})");
        }
        labels.push(label);
    }
    labels
}

/// `local [linux-x86_64, Python 3.12]`.
pub fn heading(target: &LockedTarget) -> Line {
    let machine = match target.gpus {
        Some(_) => target.hardware().to_string(),
        None => target.platform.to_string(),
    };
    let mut details = format!("{machine}, Python {}", target.python);
    if !target.without.is_empty() {
        details += &format!(", without {}", text::list(&target.without));
    }
    Line::new(BOLD, &target.name).and(DIM, format!(" [{details}]"))
}

/// ` ~ torch 2.5.1 -> 2.6.0`. `old` and `new` are equal where only the file has changed.
pub fn change(name: &PackageName, old: Option<&str>, new: Option<&str>) -> Line {
    let line = |style, sign: char, versions: &str| {
        Line::new(style, format!(" {sign} "))
            .and(PLAIN, format!("{name} "))
            .and(DIM, versions)
    };
    match (old, new) {
        (Some(old), Some(new)) if old == new => line(YELLOW, '~', new),
        (Some(old), Some(new)) => line(YELLOW, '~', &format!("{old} -> {new}")),
        (Some(old), None) => line(RED, '-', old),
        (None, new) => line(GREEN, '+', new.unwrap_or_default()),
    }
}

pub fn tools_line(tools: &[LockedTool]) -> String {
    match tools {
        [] => "Tools: none".to_owned(),
        _ => format!("Tools: {}", crate::tools::summary(tools)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::styled::unstyled;

    #[test]
    fn each_kind_of_change_has_its_sign() {
        let name = "a".parse().unwrap();
        let lines = [
            change(&name, None, Some("1")),
            change(&name, Some("1"), None),
            change(&name, Some("1"), Some("2")),
            change(&name, Some("1"), Some("1")),
        ];
        assert_eq!(
            unstyled(&lines),
            [" + a 1", " - a 1", " ~ a 1 -> 2", " ~ a 1"]
        );
    }
}
