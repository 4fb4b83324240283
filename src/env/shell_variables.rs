//! The lines of an activation script that set a project's variables, and those that restore them.

use std::collections::BTreeSet;

use super::shell::Shell;
use crate::model::{Assignment, Piece, Value, VariableName};
use crate::text;
use crate::tools::Prefix;

/// Starts the name of the shell variable that keeps another's old value.
const SAVED: &str = "_gpuenv_was_";
const TEXT: &str = "_gpuenv_text_";

/// What follows the environment's `bin` on `PATH`.
pub fn path_entry(shell: Shell, prefix: Option<&Prefix>) -> String {
    let Some(prefix) = prefix else {
        return String::new();
    };
    let folder = shell.quote(&prefix.programs().to_string_lossy());
    match shell {
        Shell::Sh | Shell::Csh => format!(":{folder}"),
        Shell::Fish => format!(" {folder}"),
    }
}

pub fn set(shell: Shell, assignments: &[Assignment]) -> String {
    let saves = names(assignments).into_iter().map(|name| save(shell, name));
    let sets = assignments
        .iter()
        .map(|assignment| guarded(shell, assignment));
    text::join(saves.chain(sets), "\n")
}

/// One line, since csh has it in an alias.
pub fn restore(shell: Shell, assignments: &[Assignment]) -> String {
    let restore = |name: &VariableName| match shell {
        Shell::Sh => format!(
            "if [ -n \"${{{SAVED}{name}+set}}\" ]; then {name}=${SAVED}{name}; else unset {name}; fi; unset {SAVED}{name}; "
        ),
        Shell::Fish => format!(
            "if set -q {SAVED}{name}; set -gx {name} ${SAVED}{name}; else; set -eg {name}; end; set -eg {SAVED}{name}; "
        ),
        Shell::Csh => format!(
            "unsetenv {name}; if ($#{SAVED}{name}) setenv {name} \"${{{SAVED}{name}:q}}\"; unset {SAVED}{name}; "
        ),
    };
    names(assignments).into_iter().map(restore).collect()
}

fn names(assignments: &[Assignment]) -> BTreeSet<&VariableName> {
    assignments
        .iter()
        .map(|assignment| &assignment.name)
        .collect()
}

fn save(shell: Shell, name: &VariableName) -> String {
    match shell {
        Shell::Sh => format!(
            "if [ -n \"${{{name}+set}}\" ]; then {SAVED}{name}=${name}; else unset {SAVED}{name}; fi"
        ),
        Shell::Fish => {
            format!("set -eg {SAVED}{name}; if set -q {name}; set -g {SAVED}{name} ${name}; end")
        }
        // It is a list, which is empty if there was no value.
        Shell::Csh => format!(
            "set {SAVED}{name} = ()\nif ($?{name}) then\n    set {SAVED}{name} = (\"${{{name}:q}}\")\nendif"
        ),
    }
}

/// The assignment, unless a variable that it needs is unset.
fn guarded(shell: Shell, assignment: &Assignment) -> String {
    let mut lines = assign(shell, assignment);
    for needed in assignment.needs().into_iter().rev() {
        let message = shell.quote(&format!("warning: {}", assignment.skipped_message(needed)));
        lines = match shell {
            Shell::Sh => format!(
                "if [ -n \"${{{needed}+set}}\" ]; then\n{lines}\nelse\necho {message} >&2\nfi"
            ),
            Shell::Fish => format!("if set -q {needed}\n{lines}\nelse\necho {message} >&2\nend"),
            Shell::Csh => format!(
                "if ($?{needed}) then\n{lines}\nelse\n/bin/sh -c 'echo \"$0\" >&2' {message}\nendif"
            ),
        };
    }
    match (shell, &assignment.value) {
        (Shell::Csh, Value::Pieces(pieces)) => with_texts_before(pieces, &lines),
        _ => lines,
    }
}

/// csh skips a branch by looking for `else` and `endif`, and finds them even in quoted text. So the
/// user's text stands outside every branch, in variables.
fn with_texts_before(pieces: &[Piece], lines: &str) -> String {
    let mut script = String::new();
    for (position, piece) in pieces.iter().enumerate() {
        if let Piece::Text(text) = piece {
            script += &format!("set {TEXT}{position} = {}\n", Shell::Csh.quote(text));
        }
    }
    format!("{script}{lines}\nunset {TEXT}*")
}

fn assign(shell: Shell, assignment: &Assignment) -> String {
    let name = &assignment.name;
    let lines = match &assignment.value {
        Value::Pieces(pieces) => {
            let words = pieces
                .iter()
                .enumerate()
                .map(|(position, piece)| match piece {
                    Piece::Text(_) if matches!(shell, Shell::Csh) => {
                        format!("\"${{{TEXT}{position}:q}}\"")
                    }
                    Piece::Text(text) => shell.quote(text),
                    Piece::Variable(name) => reference(shell, name),
                });
            export(shell, name, &format!("''{}", text::join(words, "")))
        }
        Value::Prepend(folders) => {
            let folders = shell.quote(&text::join(
                folders.iter().map(|folder| folder.display()),
                ":",
            ));
            let old = reference(shell, name);
            let alone = export(shell, name, &folders);
            let before_old = export(shell, name, &format!("{folders}:{old}"));
            match shell {
                Shell::Sh => format!("if [ -n {old} ]; then {before_old}; else {alone}; fi"),
                Shell::Fish => format!("if test -n {old}; {before_old}; else; {alone}; end"),
                Shell::Csh => format!("if (x{old} != x) then\n{before_old}\nelse\n{alone}\nendif"),
            }
        }
    };
    match shell {
        Shell::Sh | Shell::Fish => lines,
        // To csh, a reference to an unset variable is an error.
        Shell::Csh => format!("if (! $?{name}) setenv {name}\n{lines}"),
    }
}

fn reference(shell: Shell, name: &VariableName) -> String {
    match shell {
        Shell::Sh => format!("\"${{{name}-}}\""),
        Shell::Fish => format!("\"${name}\""),
        Shell::Csh => format!("\"${{{name}:q}}\""),
    }
}

fn export(shell: Shell, name: &VariableName, word: &str) -> String {
    match shell {
        Shell::Sh => format!("export {name}={word}"),
        Shell::Fish => format!("set -gx {name} {word}"),
        Shell::Csh => format!("setenv {name} {word}"),
    }
}
