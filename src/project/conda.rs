//! conda's `environment.yml`.

use std::path::Path;

use yaml_rust2::{Yaml, YamlLoader};

use super::ManifestDraft;
use super::import::Role;
use super::requirements::Line;
use crate::error::{Error, ErrorCode, Result};
use crate::text;

impl ManifestDraft<'_> {
    pub(super) fn read_conda(&mut self, file: &Path) -> Result<()> {
        let source = text::read(file, 1 << 20)?;
        let at = |number| Line {
            file,
            source: &source,
            number,
        };
        let line_of = |entry: &str| {
            at(source
                .lines()
                .position(|line| line.contains(entry))
                .unwrap_or(0)
                + 1)
        };
        // An alias can make a small file expand without end, and no environment needs one.
        if let Some(index) = source.lines().position(|line| {
            line.trim_start_matches([' ', '-']).starts_with('&') || line.contains(": &")
        }) {
            return Err(at(index + 1).error("gpuenv does not follow YAML anchors"));
        }
        let documents = YamlLoader::load_from_str(&source)
            .map_err(|error| at(error.marker().line().max(1)).error(error.info()))?;
        let Some(entries) = documents
            .first()
            .and_then(|document| document["dependencies"].as_vec())
        else {
            return Err(Error::input(
                ErrorCode::BadRequirements,
                format!("{} has no list under `dependencies`", file.display()),
            ));
        };
        let mut left_out = Vec::new();
        for entry in entries {
            match (entry, &entry["pip"]) {
                (Yaml::String(entry), _) => {
                    left_out.extend(self.read_conda_entry(entry, &line_of(entry))?)
                }
                (_, Yaml::Array(lines)) => {
                    for line in lines {
                        let text = line.as_str().ok_or_else(|| {
                            line_of("pip:").error("an entry under `pip` is not text")
                        })?;
                        self.read_line(
                            &text.replace("-r file:", "-r "),
                            &line_of(text),
                            Role::Dependency,
                            &mut vec![file.canonicalize()?],
                        )?;
                    }
                }
                (_, Yaml::Null) => {}
                _ => {
                    return Err(line_of("dependencies")
                        .error("an entry here is neither a package nor a `pip` list"));
                }
            }
        }
        if !left_out.is_empty() {
            self.note(&format!(
                "Left out what only conda has, or wheels bring along: {}",
                text::join(left_out, ", ")
            ));
        }
        Ok(())
    }

    /// Reads `channel::name=version=build`. Returns the name if it has no counterpart.
    fn read_conda_entry(&mut self, entry: &str, line: &Line) -> Result<Option<String>> {
        let entry = entry
            .rsplit("::")
            .next()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let (name, rest) = entry.split_at(
            entry
                .find(|c: char| "=<>!~ [".contains(c))
                .unwrap_or(entry.len()),
        );
        let rest = rest.trim();
        let exact = rest
            .trim_start_matches('=')
            .split(['=', ' '])
            .next()
            .unwrap_or_default();
        let is_range = rest.starts_with(['<', '>', '!', '~']);
        let numbers = exact.trim_end_matches(['*', '.']);
        if name == "python" {
            let minor = numbers.split('.').take(2).collect::<Vec<_>>().join(".");
            let request = if is_range {
                Some(rest)
            } else {
                Some(minor.as_str()).filter(|minor| minor.contains('.'))
            };
            self.python = request
                .map(str::parse)
                .transpose()
                .map_err(|cause: String| line.error(&cause))?;
            return Ok(None);
        }
        if self.rules.describes_gpu(name) {
            self.note(&format!(
                "Left out {entry}: it describes the author's GPU, and gpuenv chooses the CUDA version for yours"
            ));
            return Ok(None);
        }
        let Some(renamed) = self.rules.wheel_name(name) else {
            return Ok(Some(name.to_owned()));
        };
        // conda's `=1.7` means any 1.7, and its `=1.7.0` any build of that, which for OpenCV is a fourth number.
        let specifiers = match numbers {
            _ if is_range => rest
                .split(' ')
                .next()
                .filter(|first| first.len() > 2)
                .unwrap_or(rest)
                .to_owned(),
            "" => String::new(),
            _ if !numbers.bytes().all(|c| c.is_ascii_digit() || c == b'.')
                || rest.starts_with("==") =>
            {
                format!("=={exact}")
            }
            _ if numbers.matches('.').count() >= 2
                && !exact.ends_with('*')
                && !self.rules.loose.iter().any(|it| it == renamed) =>
            {
                format!("=={numbers}")
            }
            _ => format!("=={numbers}.*"),
        };
        self.add(
            format!("{renamed}{specifiers}")
                .parse()
                .map_err(|cause: String| line.error(&cause))?,
            Role::Dependency,
        );
        Ok(None)
    }
}
