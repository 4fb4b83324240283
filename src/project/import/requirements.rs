//! Reads pip's requirements files, as they are found in the wild.

use std::collections::BTreeSet;
use std::mem;
use std::path::{Path, PathBuf};

use super::line::SourceLine;
use super::note::Note;
use super::requirements_syntax::{PipOption, arguments, logical_lines, package_selection};
use super::statement::{IndexKind, RequirementKind, Statement};
use super::unnamed::UnnamedRequirement;
use crate::error::Result;
use crate::model::{Dependency, EditableMode, Origin, PackageName};
use crate::text;

const MAX_INCLUDE_DEPTH: usize = 50;

/// Options that change nothing in what is installed.
const IGNORED_OPTIONS: &[&str] = &[
    "--trusted-host",
    "--require-hashes",
    "--prefer-binary",
    "--use-feature",
    "--use-pep517",
    "--no-build-isolation",
    "--no-cache-dir",
    "--upgrade",
    "--no-deps",
    "--index-strategy",
];

/// pip takes any start of an option's name that fits no other.
const ABBREVIATED_OPTIONS: &[&str] = &[
    "--constraint",
    "--editable",
    "--extra-index-url",
    "--find-links",
    "--index-url",
    "--requirement",
    "--trusted-host",
];
const SHORTEST_ABBREVIATION: usize = "--ext".len();

/// Finds the name of a package that is given only by its URL or path.
pub type NameFinder<'a> = &'a dyn Fn(&Origin) -> Result<PackageName>;

pub struct RequirementsReader<'a> {
    find_name: NameFinder<'a>,
    /// Every file that `-r` or `-c` has named so far. None is read twice in the same way.
    included: BTreeSet<(PathBuf, RequirementKind)>,
    /// The file that is being read, after those that led to it.
    open_files: Vec<PathBuf>,
    statements: Vec<Statement>,
}

impl<'a> RequirementsReader<'a> {
    pub fn new(find_name: NameFinder<'a>) -> Self {
        Self {
            find_name,
            included: BTreeSet::new(),
            open_files: Vec::new(),
            statements: Vec::new(),
        }
    }

    /// What a file says, with the files that it includes.
    pub fn read(&mut self, file: &Path) -> Result<Vec<Statement>> {
        self.read_as(file, RequirementKind::Dependency)
    }

    pub fn read_as(&mut self, file: &Path, kind: RequirementKind) -> Result<Vec<Statement>> {
        self.read_file(file, kind)?;
        Ok(mem::take(&mut self.statements))
    }

    /// What one line in pip's syntax says, which stands in a file of another format.
    pub fn read_embedded(&mut self, text: &str, line: &SourceLine) -> Result<Vec<Statement>> {
        self.open_files.push(line.file.canonicalize()?);
        self.read_line(text, line, RequirementKind::Dependency)?;
        self.open_files.pop();
        Ok(mem::take(&mut self.statements))
    }

    fn read_file(&mut self, file: &Path, kind: RequirementKind) -> Result<()> {
        let source = text::read(file, text::LIMIT)?;
        self.open_files.push(file.canonicalize()?);
        for logical in logical_lines(&source) {
            let line = SourceLine {
                file,
                source: &source,
                number: logical.number,
            };
            self.read_line(&logical.text, &line, kind)?;
        }
        self.open_files.pop();
        Ok(())
    }

    fn read_line(&mut self, text: &str, line: &SourceLine, kind: RequirementKind) -> Result<()> {
        for argument in arguments(text) {
            if let Some(option) = PipOption::parse(&argument) {
                self.read_option(&option, &argument, line, kind)?;
            } else {
                let dependency = self.dependency(&argument, EditableMode::NonEditable, line)?;
                self.statements
                    .push(Statement::Requirement(Box::new(dependency), kind));
            }
        }
        Ok(())
    }

    fn read_option(
        &mut self,
        option: &PipOption,
        written: &str,
        line: &SourceLine,
        kind: RequirementKind,
    ) -> Result<()> {
        let value = option.value;
        let index = |kind| Statement::Index {
            kind,
            location: value.to_owned(),
            folder: line.folder().to_owned(),
        };
        let packages = || package_selection(value).map_err(|cause| line.error(cause));
        let statement = match spelled_out(&option.name) {
            "--pre" => Statement::Prerelease,
            "--no-index" => Statement::NoIndex,
            "--hash" => Statement::Skipped(Note::Hashes),
            // pip's `-U`.
            "-u" => return Ok(()),
            name if IGNORED_OPTIONS.contains(&name) => {
                Statement::Skipped(Note::IgnoredOption(name.to_owned()))
            }
            name if value.is_empty() => {
                return Err(line.error(format!(
                    "`{name}` is not an option that gpuenv knows, or lacks its value"
                )));
            }
            // pip's `-C`, which is not its `-c`.
            "-c" if written.starts_with("-C") && value.contains('=') => {
                Statement::Skipped(Note::BuildOption(written.to_owned()))
            }
            "-r" | "--requirement" => return self.include(value, line, kind),
            "-c" | "--constraint" => return self.include(value, line, RequirementKind::Constraint),
            "-e" | "--editable" => {
                let dependency = self.dependency(value, EditableMode::Editable, line)?;
                Statement::Requirement(Box::new(dependency), kind)
            }
            "-i" | "--index-url" => index(IndexKind::Default),
            "--extra-index-url" => index(IndexKind::Extra),
            "-f" | "--find-links" => index(IndexKind::Links),
            "--no-binary" => Statement::NoBinary(packages()?),
            "--only-binary" => Statement::NoBuild(packages()?),
            "--config-settings" | "--global-option" | "--install-option" => {
                Statement::Skipped(Note::BuildOption(written.to_owned()))
            }
            name => return Err(line.error(format!("`{name}` is not an option that gpuenv knows"))),
        };
        self.statements.push(statement);
        Ok(())
    }

    fn include(&mut self, path: &str, line: &SourceLine, kind: RequirementKind) -> Result<()> {
        if path.contains("://") {
            let error = line.error("gpuenv reads only local requirements files");
            return Err(error.hint("download it, and name its path here"));
        }
        let path = line.folder().join(path);
        let Ok(real) = path.canonicalize() else {
            return Err(line.error(format!("{} does not exist", path.display())));
        };
        if real.is_dir() {
            return Err(line.error(format!("{} is a folder", path.display())));
        }
        if self.open_files.contains(&real) {
            let message = format!("this is a loop: {} is already being read", path.display());
            return Err(line.error(message));
        }
        if self.open_files.len() > MAX_INCLUDE_DEPTH {
            return Err(line.error(format!(
                "these files include each other deeper than the limit of {MAX_INCLUDE_DEPTH}"
            )));
        }
        if self.included.insert((real, kind)) {
            self.read_file(&path, kind)?;
        }
        Ok(())
    }

    fn dependency(
        &self,
        written: &str,
        mode: EditableMode,
        line: &SourceLine,
    ) -> Result<Dependency> {
        // After `-e`, a bare word is a folder.
        let before_marker = written.split(';').next().unwrap_or_default();
        let is_folder = mode == EditableMode::Editable && !before_marker.contains('@');
        if is_folder || Origin::is_location(written) {
            return self.unnamed_dependency(written, mode, line);
        }
        let dependency = with_flag(written, mode).parse::<Dependency>();
        dependency.map_err(|cause| line.error(cause))
    }

    fn unnamed_dependency(
        &self,
        written: &str,
        mode: EditableMode,
        line: &SourceLine,
    ) -> Result<Dependency> {
        let unnamed = UnnamedRequirement::parse(written, mode);
        let mut unnamed = unnamed.map_err(|cause| line.error(cause))?;
        // pip takes a path from where it is run, which is the project's root.
        unnamed.origin = unnamed.origin.rebased(Path::new(""));
        let name = match &unnamed.egg {
            Some(name) => name.clone(),
            None => self.name_of(&unnamed.origin, line)?,
        };
        unnamed.named(&name).map_err(|cause| line.error(cause))
    }

    fn name_of(&self, origin: &Origin, line: &SourceLine) -> Result<PackageName> {
        (self.find_name)(origin).map_err(|error| {
            line.error(error.message)
                .hint(format!("name it: NAME @ {origin}"))
        })
    }
}

fn spelled_out(name: &str) -> &str {
    let mut options = ABBREVIATED_OPTIONS
        .iter()
        .filter(|_| name.len() >= SHORTEST_ABBREVIATION);
    options
        .find(|option| option.starts_with(name))
        .map_or(name, |option| option)
}

/// The text as a manifest has it, where `-e` is part of the requirement.
fn with_flag(text: &str, mode: EditableMode) -> String {
    match mode {
        EditableMode::Editable => format!("-e {text}"),
        EditableMode::NonEditable => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::PackageSelection;

    /// Writes the files, and reads the first. A package without a name turns out to be `found`.
    fn read(files: &[(&str, &str)]) -> Result<Vec<Statement>> {
        let folder = tempfile::tempdir().unwrap();
        for (name, source) in files {
            fs_err::write(folder.path().join(name), source).unwrap();
        }
        let find_name = |_: &Origin| Ok("found".parse().unwrap());
        RequirementsReader::new(&find_name).read(&folder.path().join(files[0].0))
    }

    fn statements(source: &str) -> Vec<Statement> {
        read(&[("requirements.txt", source)]).unwrap()
    }

    fn dependency(written: &str) -> Statement {
        Statement::Requirement(
            Box::new(written.parse().unwrap()),
            RequirementKind::Dependency,
        )
    }

    #[test]
    fn an_egg_fragment_gives_the_name() {
        assert_eq!(
            statements("git+https://example.org/a@v1#egg=clip==1.0"),
            [dependency("clip @ git+https://example.org/a@v1")]
        );
    }

    #[test]
    fn a_folder_is_asked_for_its_name_and_keeps_its_extras_and_marker() {
        assert_eq!(
            statements("-e lib[fast] ; 'posix' == os_name"),
            [dependency("-e found[fast] @ ./lib ; os_name == 'posix'")]
        );
    }

    #[test]
    fn only_binary_forbids_builds() {
        let expected = [Statement::NoBuild(PackageSelection::All)];
        assert_eq!(statements("--only-binary :all:"), expected);
    }

    #[test]
    fn what_a_constraints_file_includes_is_a_constraint_too() {
        let found = read(&[("a", "-c b"), ("b", "-r c"), ("c", "numpy<2")]).unwrap();
        let numpy = "numpy<2".parse().unwrap();
        assert_eq!(
            found,
            [Statement::Requirement(
                Box::new(numpy),
                RequirementKind::Constraint
            )]
        );
    }

    #[test]
    fn a_file_that_is_included_twice_is_read_once() {
        let found = read(&[("a", "-r b\n-r b"), ("b", "numpy")]).unwrap();
        assert_eq!(found, [dependency("numpy")]);
    }

    #[test]
    fn files_that_include_each_other_are_refused() {
        let error = read(&[("a", "-r b"), ("b", "-r a")]).unwrap_err();
        assert!(error.headline().contains("b:1: this is a loop"), "{error}");
    }

    #[test]
    fn an_unknown_option_is_reported_with_its_line() {
        let error = read(&[("a", "numpy\n--target x")]).unwrap_err();
        assert!(
            error.headline().contains("a:2: `--target` is not"),
            "{error}"
        );
    }
}
