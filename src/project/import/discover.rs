//! Finds the files in which a repository lists its dependencies, and chooses among them.

use std::path::{Path, PathBuf};

use super::format::Format;
use crate::disk;
use crate::text::{self, regex};

/// How many levels of folders are searched when the top has no such file.
const MAX_DEPTH: usize = 2;
const MAX_FOLDERS: usize = 2000;
const MAX_SNIFFED_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct DependencyFiles {
    /// The one that says what the project needs to run.
    pub taken: Option<PathBuf>,
    /// Those at the same depth that could be meant as well.
    pub others: Vec<PathBuf>,
    /// Whether the folder has a history, a README or Python files, as a home folder has not.
    pub is_repository: bool,
}

/// The fields stand in order of weight, and the least is taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_in_side_folder: bool,
    /// It has a word that makes it one of several lists, of which this is not the main one.
    is_partial: bool,
    /// Not so a conda file that includes the requirements file, and names the framework besides.
    stands_alone: bool,
    format: Format,
    is_not_for_gpus: bool,
    /// How many letters of its name are not those of the usual words.
    oddness: usize,
    /// The source of a compiled list, which lacks its pins.
    is_input: bool,
    name_length: usize,
}

pub fn dependency_files(root: &Path) -> DependencyFiles {
    let is_sign =
        |path: &PathBuf| regex!(r"(?i)^(\.git|readme.*|.*\.py)$").is_match(disk::file_name(path));
    let is_repository = disk::children(root).iter().any(is_sign);
    let mut found = Vec::new();
    let mut folders = vec![root.to_owned()];
    for _ in 0..=if is_repository { MAX_DEPTH } else { 0 } {
        let children: Vec<_> = folders
            .iter()
            .flat_map(|folder| disk::children(folder))
            .collect();
        let lists = children
            .iter()
            .filter(|path| disk::file_name(path) == "requirements")
            .flat_map(|folder| disk::children(folder));
        for path in children.iter().cloned().chain(lists) {
            found.extend(rank(root, &path).map(|rank| (rank, path)));
        }
        if found.iter().any(|(rank, _)| !rank.is_in_side_folder) {
            break;
        }
        folders = children
            .into_iter()
            .filter(|path| is_searched(path))
            .take(MAX_FOLDERS)
            .collect();
    }
    found.sort();
    let mut paths = found.into_iter().map(|(_, path)| path);
    DependencyFiles {
        taken: paths.next(),
        others: paths.collect(),
        is_repository,
    }
}

fn is_searched(folder: &Path) -> bool {
    let is_foreign = regex!(
        r"(?i)^(\..*|node_modules|docs?|tests?|third[_-]?party|vendor|external|submodules|requirements)$"
    );
    folder.is_dir()
        && !folder.is_symlink()
        && !is_foreign.is_match(disk::file_name(folder))
        && [".git", "pyvenv.cfg", "conda-meta"]
            .iter()
            .all(|mark| !folder.join(mark).exists())
}

/// `None` for a file that lists no dependencies, or only those of some side task or other system.
fn rank(root: &Path, path: &Path) -> Option<Rank> {
    let relative = path.strip_prefix(root).ok()?;
    let name = disk::file_name(path).to_lowercase();
    let folder = relative.parent()?.to_string_lossy().to_lowercase();
    let format = Format::of(path);
    let is_list = regex!(r"requi?re?ments?.*\.(txt|in)$|^reqs\.txt$").is_match(&name)
        || (folder.ends_with("requirements") && name.ends_with(".txt"));
    let is_side_list = regex!(
        r"(^|[-_.])(dev|develop|development|tests?|testing|docs?|lint|ci|mac|macos|osx|win|windows|tpu|rocm|amd|npu|xpu)[-_.]"
    );
    if (format == Format::Requirements && !is_list)
        || is_side_list.is_match(&name)
        || name.starts_with('.')
        || !path.is_file()
    {
        return None;
    }
    // One that cannot be read is taken, so that its fault is told.
    let source = text::read(path, MAX_SNIFFED_BYTES);
    let has = |pattern: &regex::Regex| {
        source
            .as_ref()
            .map_or(format != Format::Conda, |source| pattern.is_match(source))
    };
    let lists_any = match format {
        Format::Requirements => has(regex!(r"(?m)^\s*[^#\s]")),
        Format::Conda => {
            has(regex!(r"(?m)^dependencies\s*:")) || regex!(r"^environment\.ya?ml$").is_match(&name)
        }
        Format::Pipfile => true,
        Format::SetupCfg | Format::SetupPy => has(regex!(r"(?i)install[_-]requires")),
        Format::PyProject => {
            !folder.is_empty()
                && has(regex!(
                    r"(?m)^dependencies\s*=|^\[tool\.poetry\.dependencies"
                ))
        }
    };
    let usual_words = regex!(
        r"requi?re?ments?|environment|env|conda|base|main|common|core|runtime|gpu|cuda|linux|\.\w+$|[-_.]"
    );
    let oddness = usual_words.replace_all(&name, "").len();
    lists_any.then(|| Rank {
        is_in_side_folder: regex!(
            r"(^|/)(examples?|demos?|scripts?|tools?|eval|benchmarks?|docker|notebooks?)($|/)"
        )
        .is_match(&folder),
        is_partial: format == Format::Requirements && oddness > 0,
        stands_alone: format != Format::Conda || !has(regex!(r"(?m)^\s*-\s*.?-r\s")),
        format,
        is_not_for_gpus: name.contains("cpu"),
        oddness,
        is_input: name.ends_with(".in"),
        name_length: name.len(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONDA: &str = "dependencies:\n- numpy\n";

    fn taken(files: &[(&str, &str)]) -> String {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [("README.md", "")].iter().chain(files) {
            disk::write(&root.path().join(name), text.as_bytes()).unwrap();
        }
        let taken = dependency_files(root.path()).taken.unwrap_or_default();
        taken
            .strip_prefix(root.path())
            .unwrap_or(&taken)
            .display()
            .to_string()
    }

    #[test]
    fn the_plain_list_beats_its_parts_and_other_formats() {
        let files = [
            ("requirements_base.txt", "a"),
            ("requirements.txt", "a"),
            ("conda.yaml", CONDA),
            ("setup.py", "install_requires"),
        ];
        assert_eq!(taken(&files), "requirements.txt");
    }

    #[test]
    fn a_list_for_a_side_task_is_never_taken() {
        assert_eq!(
            taken(&[
                ("requirements-dev.txt", "a"),
                ("docs/requirements.txt", "a")
            ]),
            ""
        );
    }

    #[test]
    fn a_conda_file_that_includes_the_list_beats_it() {
        let conda = "dependencies:\n- pip:\n  - -r requirements.txt";
        assert_eq!(
            taken(&[("requirements.txt", "a"), ("env.yml", conda)]),
            "env.yml"
        );
    }

    #[test]
    fn the_file_for_gpus_beats_the_one_for_cpus() {
        assert_eq!(
            taken(&[
                ("environment_cpu.yml", CONDA),
                ("environment_gpu.yml", CONDA),
                ("cog.yaml", "build:")
            ]),
            "environment_gpu.yml"
        );
    }

    #[test]
    fn a_folder_further_down_is_searched_only_if_the_top_has_nothing() {
        assert_eq!(
            taken(&[
                ("setup.py", "setup()"),
                ("examples/requirements.txt", "a"),
                ("model/requirements.txt", "a")
            ]),
            "model/requirements.txt"
        );
        assert_eq!(
            taken(&[("Pipfile", ""), ("model/requirements.txt", "a")]),
            "Pipfile"
        );
    }
}
