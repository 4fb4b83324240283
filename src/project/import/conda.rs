//! Reads conda's `environment.yml`.

use std::path::Path;

use super::line::SourceLine;
use super::note::Note;
use super::requirements::RequirementsReader;
use super::rules::ImportRules;
use super::statement::{RequirementKind, Statement};
use super::yaml::{self, Node, Value};
use crate::error::{Error, ErrorCode, Result};
use crate::model::PythonRequest;
use crate::text;

const MAX_BYTES: u64 = 1 << 20;

/// What the file says. `pip` reads the entries of its `pip` list.
pub fn read(
    file: &Path,
    rules: &ImportRules,
    pip: &mut RequirementsReader,
) -> Result<Vec<Statement>> {
    let source = text::read(file, MAX_BYTES)?;
    let at = |number| SourceLine {
        file,
        source: &source,
        number,
    };
    let root = yaml::parse(&source).map_err(|error| at(error.line).error(error.message))?;
    let lists = root.as_ref().map(|root| root.get("dependencies"));
    let entries = match lists.unwrap_or_default().as_slice() {
        [_, again, ..] => return Err(at(again.line).error("`dependencies` is there twice")),
        [
            Node {
                value: Value::List(entries),
                ..
            },
        ] => entries,
        _ => {
            let message = format!("{} has no list under `dependencies`", file.display());
            return Err(Error::input(ErrorCode::BadRequirements, message));
        }
    };
    let mut statements = Vec::new();
    let mut conda_only = Vec::new();
    for entry in entries {
        let Some(written) = entry.text() else {
            statements.extend(read_pip_list(entry, pip, at)?);
            continue;
        };
        let spec = MatchSpec::new(written);
        let statement = spec.statement(rules);
        match statement.map_err(|cause| at(entry.line).error(cause))? {
            Some(statement) => statements.push(statement),
            None => conda_only.push(spec.name().to_owned()),
        }
    }
    if !conda_only.is_empty() {
        statements.push(Statement::Skipped(Note::CondaOnly(conda_only)));
    }
    Ok(statements)
}

/// Reads an entry of `dependencies` that is not a package. `at` gives a line by its number.
fn read_pip_list<'a>(
    entry: &Node,
    pip: &mut RequirementsReader,
    at: impl Fn(usize) -> SourceLine<'a>,
) -> Result<Vec<Statement>> {
    let lists = entry.get("pip");
    let items = match (&entry.value, lists.first().map(|list| &list.value)) {
        (Value::Null, _) | (_, Some(Value::Null)) => return Ok(Vec::new()),
        (_, Some(Value::List(items))) if lists.len() == 1 => items,
        _ => {
            let message = "an entry here is neither a package nor a `pip` list";
            return Err(at(entry.line).error(message));
        }
    };
    let mut statements = Vec::new();
    for item in items {
        let line = at(item.line);
        match &item.value {
            Value::Null => {}
            Value::Text(written) => {
                let text = written.replace("-r file:", "-r ");
                statements.extend(pip.read_embedded(&text, &line)?);
            }
            _ => return Err(line.error("an entry under `pip` is not text")),
        }
    }
    Ok(statements)
}

/// conda's form of a requirement, `channel::name=version=build`.
struct MatchSpec {
    /// In lower case, and without the channel.
    text: String,
}

impl MatchSpec {
    fn new(written: &str) -> Self {
        let without_channel = written.rsplit("::").next().unwrap_or_default();
        Self {
            text: without_channel.trim().to_lowercase(),
        }
    }

    fn name(&self) -> &str {
        let end = self.text.find(['=', '<', '>', '!', '~', ' ', '[']);
        &self.text[..end.unwrap_or(self.text.len())]
    }

    /// All that follows the name.
    fn constraint(&self) -> &str {
        self.text[self.name().len()..].trim()
    }

    fn is_range(&self) -> bool {
        self.constraint().starts_with(['<', '>', '!', '~'])
    }

    /// `1.7.*` in `=1.7.*=py38_0`.
    fn version(&self) -> &str {
        let version_and_build = self.constraint().trim_start_matches('=');
        version_and_build
            .split(['=', ' '])
            .next()
            .unwrap_or_default()
    }

    /// `1.7` in `=1.7.*=py38_0`.
    fn version_prefix(&self) -> &str {
        self.version().trim_end_matches(['*', '.'])
    }

    /// `None` for a package that only conda has.
    fn statement(&self, rules: &ImportRules) -> Result<Option<Statement>, String> {
        let name = self.name();
        let statement = if name == "python" {
            Statement::Python(self.python()?)
        } else if rules.selects_cuda(name) {
            Statement::Skipped(Note::CudaSelector(self.text.clone()))
        } else if let Some(wheel_name) = rules.wheel_name(name) {
            let requirement = format!("{wheel_name}{}", self.specifiers(wheel_name, rules));
            Statement::Requirement(Box::new(requirement.parse()?), RequirementKind::Dependency)
        } else {
            return Ok(None);
        };
        Ok(Some(statement))
    }

    /// The range, or else the minor version: conda's patch release may not be on offer elsewhere.
    fn python(&self) -> Result<Option<PythonRequest>, String> {
        if self.is_range() {
            return self.constraint().parse().map(Some);
        }
        let mut numbers = self.version_prefix().split('.');
        match (numbers.next(), numbers.next()) {
            (Some(major), Some(minor)) => format!("{major}.{minor}").parse().map(Some),
            _ => Ok(None),
        }
    }

    /// The constraint as PEP 440 has it.
    fn specifiers(&self, wheel_name: &str, rules: &ImportRules) -> String {
        let constraint = self.constraint();
        if self.is_range() {
            // A build may follow a space, as in `>=1.7 py38*`. But `>= 1.7` has a space too.
            return match constraint.split_once(' ') {
                Some((range, _build)) if range.len() > ">=".len() => range.to_owned(),
                _ => constraint.to_owned(),
            };
        }
        let version = self.version();
        let prefix = self.version_prefix();
        if prefix.is_empty() {
            return String::new();
        }
        let is_numeric = prefix.chars().all(|c| c.is_ascii_digit() || c == '.');
        if !is_numeric || constraint.starts_with("==") {
            return format!("=={version}");
        }
        // conda's `=1.7` means any 1.7, and its `=1.7.0` any build of that release. For OpenCV's
        // wheels, the build is a fourth number.
        let is_whole_release = prefix.split('.').count() >= 3 && !version.ends_with('*');
        if is_whole_release && !rules.has_longer_versions(wheel_name) {
            format!("=={prefix}")
        } else {
            format!("=={prefix}.*")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Origin;

    fn read_text(source: &str) -> Result<Vec<Statement>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs_err::write(file.path(), source).unwrap();
        let find_name = |origin: &Origin| panic!("{origin} has a name");
        read(
            file.path(),
            &ImportRules::built_in(),
            &mut RequirementsReader::new(&find_name),
        )
    }

    fn entry(written: &str) -> Statement {
        read_text(&format!("dependencies:\n  - {written}\n"))
            .unwrap()
            .remove(0)
    }

    fn dependency(written: &str) -> Statement {
        Statement::Requirement(
            Box::new(written.parse().unwrap()),
            RequirementKind::Dependency,
        )
    }

    #[test]
    fn a_package_loses_its_channel_and_build_and_gets_the_name_of_its_wheel() {
        assert_eq!(
            entry("pytorch::pytorch=1.7.0=py3.8_cuda11"),
            dependency("torch==1.7.0")
        );
    }

    #[test]
    fn a_short_version_is_a_prefix_unless_it_has_two_equals_signs() {
        assert_eq!(entry("numpy=1.19"), dependency("numpy==1.19.*"));
        assert_eq!(entry("numpy==1.19"), dependency("numpy==1.19"));
    }

    #[test]
    fn a_release_of_opencv_is_a_prefix() {
        assert_eq!(entry("opencv=4.5.1"), dependency("opencv-python==4.5.1.*"));
    }

    #[test]
    fn a_range_is_kept_without_its_build() {
        assert_eq!(entry("numpy>=1.19 py38*"), dependency("numpy>=1.19"));
        assert_eq!(entry("numpy >= 1.19"), dependency("numpy>=1.19"));
    }

    #[test]
    fn python_keeps_only_its_minor() {
        assert_eq!(entry("python=3.8.5"), Statement::Python("3.8".parse().ok()));
        assert_eq!(entry("python=3"), Statement::Python(None));
    }

    #[test]
    fn the_toolkit_is_left_out() {
        let note = Note::CudaSelector("cudatoolkit=11.0".to_owned());
        assert_eq!(entry("cudatoolkit=11.0"), Statement::Skipped(note));
    }

    #[test]
    fn system_packages_share_one_note() {
        let note = Note::CondaOnly(vec!["zlib".to_owned(), "libpng".to_owned()]);
        let statements = read_text("dependencies: [zlib=1.2, libpng]").unwrap();
        assert_eq!(statements, [Statement::Skipped(note)]);
    }

    #[test]
    fn the_pip_list_is_read_as_requirements() {
        assert_eq!(entry("pip: [einops==0.3]"), dependency("einops==0.3"));
    }

    #[test]
    fn an_error_names_the_line_of_its_entry() {
        let error = read_text("# a = b\ndependencies:\n- pip:\n  - a = b").unwrap_err();
        assert!(error.headline().contains(":4: "), "{error}");
    }
}
