//! Making the user's scripts, links, editable installs and Jupyter kernels name a new generation
//! in place of the old one, and a project's new place once it has been moved or copied.

use std::path::{Path, PathBuf};

use regex::Captures;

use super::activation::recorded_project;
use super::inventory::{FileOrigin, UserFile};
use super::shebang::Shebang;
use super::transfer::has_same_bytes;
use super::walk::EntryKind;
use crate::text::regex;

/// A file of this size is taken for a compiled program, and is not searched for paths.
const TEXT_SIZE_LIMIT: u64 = 1 << 20;

pub struct Relocation<'a> {
    /// Where the old generation is.
    root: &'a Path,
    new: &'a Path,
    /// The most specific comes first.
    moves: Vec<PathMove>,
    /// It counts only where a path is known to be one. In a script, `/app` may be anything.
    project: Option<PathMove>,
}

struct PathMove {
    from: PathBuf,
    to: PathBuf,
}

impl<'a> Relocation<'a> {
    /// For the files of the generation that is at `root`, and was built at `old`.
    pub fn new(root: &'a Path, old: &Path, new: &'a Path) -> Self {
        let path_move = |from: PathBuf, to: PathBuf| PathMove { from, to };
        let mut moves = vec![path_move(old.to_owned(), new.to_owned())];
        let mut project = None;
        // In a moved or copied project, `current` and `.venv` have moved too.
        if let Some(old_folder) = old.ancestors().nth(2)
            && let Some(new_folder) = new.ancestors().nth(2)
            && old_folder != new_folder
        {
            moves.push(path_move(old_folder.to_owned(), new_folder.to_owned()));
            if let Some(from) = project_of(root, old_folder)
                && let Some(to) = project_of(new, new_folder)
            {
                moves.push(path_move(from.join(".venv"), to.join(".venv")));
                project = Some(path_move(from, to));
            }
        }
        Self {
            root,
            new,
            moves,
            project,
        }
    }

    /// If this is a link: where it is to lead.
    pub fn link(&self, file: &UserFile) -> Option<PathBuf> {
        if !file.metadata.is_symlink() {
            return None;
        }
        let target = std::fs::read_link(self.root.join(&file.path)).ok()?;
        Some(self.moved(&target).unwrap_or(target))
    }

    /// `None` for a path that is to stay as it is.
    fn moved(&self, path: &Path) -> Option<PathBuf> {
        let replace_start = |PathMove { from, to }: &PathMove| -> Option<PathBuf> {
            let rest = path.strip_prefix(from).ok()?;
            Some(to.iter().chain(rest).collect())
        };
        if let Some(moved) = self.moves.iter().find_map(replace_start) {
            return Some(moved);
        }
        // A copy may have left the original's data behind.
        replace_start(self.project.as_ref()?).filter(|moved| moved.exists())
    }

    /// If this is a file that names the old place: its text, naming the new one.
    pub fn rewritten(&self, file: &UserFile) -> Option<String> {
        let may_name_paths = file.is_in_bin() || file.is_list_of_paths();
        if !may_name_paths || !file.metadata.is_file() || file.metadata.len() >= TEXT_SIZE_LIMIT {
            return None;
        }
        let text = std::fs::read_to_string(self.root.join(&file.path)).ok()?;
        let relocated = if file.is_in_bin() {
            self.script(&text, &file.origin)
        } else {
            self.list_of_paths(&text)
        };
        (relocated != text).then_some(relocated)
    }

    /// A path there is a whole line, or a whole string of Python or JSON.
    fn list_of_paths(&self, text: &str) -> String {
        let pattern = regex!(r#"(?mR)^/.*$|'/[^'\\\n]*'|"/[^"\\\n]*""#);
        let relocated = pattern.replace_all(text, |found: &Captures| {
            let moved = self.moved_entry(&found[0]);
            moved.unwrap_or_else(|| found[0].to_owned())
        });
        relocated.into_owned()
    }

    fn moved_entry(&self, entry: &str) -> Option<String> {
        let is_line = entry.starts_with('/');
        let path = if is_line {
            entry
        } else {
            entry.get(1..entry.len() - 1)?
        };
        let moved = self.moved(Path::new(path))?;
        let moved = moved.to_str()?;
        if moved == path || moved.contains(char::is_control) {
            return None;
        }
        if is_line {
            return Some(moved.to_owned());
        }
        let quote = entry.get(..1)?;
        let escaped = moved
            .replace('\\', r"\\")
            .replace(quote, &format!(r"\{quote}"));
        Some(format!("{quote}{escaped}{quote}"))
    }

    fn script(&self, text: &str, origin: &FileOrigin) -> String {
        let head = python_shebang(text);
        // A package's script names the Python that ran pip, by whichever path that was started.
        let is_from_pip = matches!(origin, FileOrigin::Package(_))
            && ["/.venv/", "/current/", "/gen-"]
                .iter()
                .any(|folder| head.contains(folder));
        if !is_from_pip && self.replace_paths(head) == head {
            return self.replace_paths(text);
        }
        // The new path may need another form of the line.
        let body = self.replace_paths(&text[head.len()..]);
        let shebang = Shebang::new(&self.new.join("bin/python"));
        let script = shebang.replace_in(format!("#!python\n{body}").as_bytes());
        String::from_utf8_lossy(&script).into_owned()
    }

    /// In one pass, since a new path may hold an old one.
    fn replace_paths(&self, mut text: &str) -> String {
        let mut replaced = String::new();
        loop {
            let found = self.moves.iter().filter_map(|PathMove { from, to }| {
                let from = from.to_str()?;
                let start = text.find(from)?;
                Some((start..start + from.len(), to.to_str()?))
            });
            let Some((range, to)) = found.min_by_key(|(range, _)| range.start) else {
                return replaced + text;
            };
            replaced += &text[..range.start];
            replaced += to;
            text = &text[range.end..];
        }
    }

    /// Does the generation at `other` hold just what carrying `file` would put there?
    pub fn is_in(&self, file: &UserFile, other: &Path) -> bool {
        let original = self.root.join(&file.path);
        let copy = other.join(&file.path);
        match file.kind {
            EntryKind::ClosedFolder => false,
            EntryKind::EmptyFolder => copy.is_dir(),
            EntryKind::File if file.metadata.is_symlink() => copy.read_link().is_ok_and(|target| {
                original.read_link().is_ok_and(|same| same == target)
                    || self.link(file) == Some(target)
            }),
            EntryKind::File => {
                let is_relocated = |text| std::fs::read_to_string(&copy).ok() == Some(text);
                has_same_bytes(&original, &copy)
                    || (copy.is_file() && self.rewritten(file).is_some_and(is_relocated))
            }
        }
    }
}

/// The project of a generation that was built in this folder of environments.
fn project_of(generation: &Path, environments: &Path) -> Option<PathBuf> {
    if environments.ends_with(".gpuenv") {
        return environments.parent().map(Path::to_owned);
    }
    recorded_project(generation)
}

/// The lines by which a script starts a Python without options: one, or those of pip and of gpuenv
/// for a path that the kernel cannot take. Empty if there are none.
fn python_shebang(script: &str) -> &str {
    let pattern = regex!(
        r"(?x) \A\#! (?: /\S*/bin/python[0-9.]*
            | /bin/sh\n '''exec'\x20.*/bin/python.*\n '\x20'''
            | /bin/sh\n \#\x20coding:\x20utf-8\n \x0c.*/bin/python.*
        ) \n"
    );
    pattern.find(script).map_or("", |found| found.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::Sandbox;

    fn relocated(text: &str, new: &str) -> String {
        let old = Path::new("/p/.gpuenv/t/gen-1");
        Relocation::new(old, old, Path::new(new)).script(text, &FileOrigin::Loose)
    }

    #[test]
    fn a_shebang_takes_the_form_that_the_new_path_needs() {
        let new = "/a b/.gpuenv/t/gen-2";
        let script = relocated("#!/p/.gpuenv/t/gen-1/bin/python3\npass", new);
        let shebang = Shebang::new(&Path::new(new).join("bin/python"));
        assert_eq!(script, format!("{shebang}pass"));
        assert!(script.starts_with("#!/bin/sh"));
    }

    #[test]
    fn the_projects_links_are_renamed_only_once_it_has_moved() {
        let script = "/p/.venv/x /p/.gpuenv/t/current/x /p/.gpuenv/t/gen-1/x";
        assert_eq!(
            relocated(script, "/p/.gpuenv/t/gen-2"),
            "/p/.venv/x /p/.gpuenv/t/current/x /p/.gpuenv/t/gen-2/x"
        );
        assert_eq!(
            relocated(script, "/q/p/.gpuenv/t/gen-2"),
            "/q/p/.venv/x /q/p/.gpuenv/t/current/x /q/p/.gpuenv/t/gen-2/x"
        );
    }

    #[test]
    fn only_whole_paths_into_the_project_follow_it_and_each_stays_inside_its_quotes() {
        let sandbox = Sandbox::new();
        sandbox.write("it's/src/file", "");
        let old = Path::new("/p/.gpuenv/t/gen-1");
        let new = sandbox.root.join("it's/.gpuenv/t/gen-2");
        let root = sandbox.root.display();
        let unchanged = "/p2/src\n/x/p/src\n/p/left-behind\n";
        let text = format!("/p/src\r\n'/p/src' \"/p\"\n{unchanged}");
        assert_eq!(
            Relocation::new(old, old, &new).list_of_paths(&text),
            format!("{root}/it's/src\r\n'{root}/it\\'s/src' \"{root}/it's\"\n{unchanged}")
        );
    }

    #[test]
    fn a_script_for_another_python_is_left_as_it_is() {
        let script = "#!/usr/bin/python3\npass";
        assert_eq!(relocated(script, "/q/.gpuenv/t/gen-2"), script);
    }
}
