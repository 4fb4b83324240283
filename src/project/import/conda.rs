//! Reads conda's `environment.yml`.

use std::path::Path;

use yaml_rust2::{Yaml, YamlLoader};

use super::line::SourceLine;
use super::note::Note;
use super::requirements::RequirementsReader;
use super::rules::ImportRules;
use super::statement::{RequirementKind, Statement};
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
    // The parser tells no positions, so an entry's line is the first that has its text.
    let line_with = |needle: &str| {
        let index = source.lines().position(|line| line.contains(needle));
        SourceLine {
            file,
            source: &source,
            number: index.unwrap_or(0) + 1,
        }
    };
    let mut statements = Vec::new();
    let mut conda_only = Vec::new();
    for entry in dependency_entries(file, &source)? {
        match (&entry, &entry["pip"]) {
            (Yaml::String(written), _) => {
                let spec = MatchSpec::new(written);
                let statement = spec.statement(rules);
                match statement.map_err(|cause| line_with(written).error(cause))? {
                    Some(statement) => statements.push(statement),
                    None => conda_only.push(spec.name().to_owned()),
                }
            }
            (_, Yaml::Array(pip_entries)) => {
                for pip_entry in pip_entries {
                    let Some(written) = pip_entry.as_str() else {
                        return Err(line_with("pip:").error("an entry under `pip` is not text"));
                    };
                    let text = written.replace("-r file:", "-r ");
                    statements.extend(pip.read_embedded(&text, &line_with(written))?);
                }
            }
            (_, Yaml::Null) => {}
            _ => {
                let message = "an entry here is neither a package nor a `pip` list";
                return Err(line_with("dependencies").error(message));
            }
        }
    }
    if !conda_only.is_empty() {
        statements.push(Statement::Skipped(Note::CondaOnly(conda_only)));
    }
    Ok(statements)
}

/// The list under `dependencies`.
fn dependency_entries(file: &Path, source: &str) -> Result<Vec<Yaml>> {
    let line = |number| SourceLine {
        file,
        source,
        number,
    };
    // Aliases can make a small file expand without end, and no environment needs one.
    if let Some(index) = source.lines().position(has_anchor) {
        return Err(line(index + 1).error("gpuenv does not follow YAML anchors"));
    }
    let documents = YamlLoader::load_from_str(source)
        .map_err(|error| line(error.marker().line().max(1)).error(error.info()))?;
    let entries = documents
        .first()
        .and_then(|document| document["dependencies"].as_vec());
    entries.cloned().ok_or_else(|| {
        let message = format!("{} has no list under `dependencies`", file.display());
        Error::input(ErrorCode::BadRequirements, message)
    })
}

fn has_anchor(line: &str) -> bool {
    line.trim_start_matches([' ', '-']).starts_with('&') || line.contains(": &")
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
    fn anchors_are_refused() {
        let error = read_text("dependencies: &all [numpy]").unwrap_err();
        assert!(error.headline().ends_with("YAML anchors"), "{error}");
    }
}
