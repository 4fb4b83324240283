//! pip's requirements files, as they are found in the wild.

use std::path::{Path, PathBuf};

use super::ManifestDraft;
use super::import::Role;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Origin, PackageSelection};
use crate::text;

/// Options that change nothing in what is installed.
const HARMLESS: &[&str] = &[
    "--trusted-host",
    "--require-hashes",
    "--prefer-binary",
    "--use-feature",
    "--use-pep517",
    "--no-build-isolation",
    "--no-cache-dir",
    "--no-index",
    "--upgrade",
    "-U",
    "--no-deps",
    "--index-strategy",
];

/// A line of a file.
pub(super) struct Line<'a> {
    pub file: &'a Path,
    pub source: &'a str,
    pub number: usize,
}

impl Line<'_> {
    pub fn error(&self, message: &str) -> Error {
        Error::input(
            ErrorCode::BadRequirements,
            text::at_line(self.source, self.number, self.file.display(), message),
        )
    }

    fn folder(&self) -> &Path {
        self.file
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."))
    }
}

impl ManifestDraft<'_> {
    /// `within` are the files that led here.
    pub(super) fn read_requirements(
        &mut self,
        file: &Path,
        role: Role,
        within: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let source = text::read(file, text::LIMIT)?;
        within.push(file.canonicalize()?);
        let (mut joined, mut start) = (String::new(), 1);
        for (number, physical) in (1..).zip(source.lines().chain([""])) {
            if joined.is_empty() {
                start = number;
            }
            let is_comment = |at: usize| {
                physical[..at]
                    .chars()
                    .next_back()
                    .is_none_or(char::is_whitespace)
            };
            let end = physical
                .match_indices('#')
                .map(|(at, _)| at)
                .find(|&at| is_comment(at))
                .unwrap_or(physical.len());
            match physical[..end].trim_end().strip_suffix('\\') {
                Some(part) => joined += part,
                None => {
                    let logical = std::mem::take(&mut joined) + &physical[..end];
                    self.read_line(
                        &logical,
                        &Line {
                            file,
                            source: &source,
                            number: start,
                        },
                        role,
                        within,
                    )?;
                }
            }
        }
        within.pop();
        Ok(())
    }

    pub(super) fn read_line(
        &mut self,
        logical: &str,
        line: &Line,
        role: Role,
        within: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let logical = logical.replace(char::is_whitespace, " ");
        // People put `-f URL` after a requirement, as on pip's command line.
        let starts = logical
            .match_indices('-')
            .map(|(at, _)| at)
            .filter(|&at| at == 0 || logical[..at].ends_with(' '));
        let cuts: Vec<usize> = [0]
            .into_iter()
            .chain(starts)
            .chain([logical.len()])
            .collect();
        for piece in cuts
            .windows(2)
            .map(|cut| logical[cut[0]..cut[1]].trim())
            .filter(|piece| !piece.is_empty())
        {
            if !piece.starts_with('-') {
                self.read_requirement(piece, false, line, role)?;
                continue;
            }
            let end = if piece.starts_with("--") {
                piece.find([' ', '='])
            } else {
                piece.char_indices().nth(2).map(|(at, _)| at)
            };
            let (option, value) = piece.split_at(end.unwrap_or(piece.len()));
            let (option, value) = (
                option.to_lowercase(),
                value
                    .trim_start_matches([' ', '='])
                    .trim_matches(['"', '\'']),
            );
            let names = || match value.to_lowercase().as_str() {
                ":all:" => Ok(PackageSelection::All),
                ":none:" => Ok(PackageSelection::None),
                list => list
                    .split(',')
                    .map(|name| name.trim().parse())
                    .collect::<Result<_, _>>()
                    .map(PackageSelection::Only)
                    .map_err(|_| line.error("these are not package names")),
            };
            match option.as_str() {
                "--pre" => self.prerelease = true,
                "--hash" => self.note("Left out the hashes: the lock has its own"),
                "-u" => {}
                option if HARMLESS.contains(&option) => self.note(&format!("Left out {option}")),
                _ if value.is_empty() => {
                    return Err(line.error(&format!(
                        "`{option}` is not an option that gpuenv knows, or lacks its value"
                    )));
                }
                "-r" | "--requirement" => self.include(value, line, role, within)?,
                "-c" | "--constraint" => self.include(value, line, Role::Constraint, within)?,
                "-e" | "--editable" => self.read_requirement(value, true, line, role)?,
                "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links" => {
                    self.add_index(&option, value, line.folder())
                }
                "--no-binary" => self.no_binary = names()?,
                "--only-binary" => self.no_build = names()?,
                "--config-settings" | "--global-option" | "--install-option" => self.note(
                    &format!("Left out {piece}; [build.NAME] can set variables for a build"),
                ),
                _ => {
                    return Err(
                        line.error(&format!("`{option}` is not an option that gpuenv knows"))
                    );
                }
            }
        }
        Ok(())
    }

    fn include(
        &mut self,
        path: &str,
        line: &Line,
        role: Role,
        within: &mut Vec<PathBuf>,
    ) -> Result<()> {
        if path.contains("://") {
            return Err(line
                .error("gpuenv reads only local requirements files")
                .hint("download it, and name its path here"));
        }
        let path = line.folder().join(path);
        let real = path
            .canonicalize()
            .map_err(|_| line.error(&format!("{} does not exist", path.display())))?;
        if within.contains(&real) {
            return Err(line.error(&format!(
                "this is a loop: {} is already being read",
                path.display()
            )));
        }
        if within.len() > 50 {
            return Err(line.error("these files include each other more than 50 deep"));
        }
        match self.included.insert((real, role)) {
            true => self.read_requirements(&path, role, within),
            false => Ok(()),
        }
    }

    fn read_requirement(
        &mut self,
        written: &str,
        editable: bool,
        line: &Line,
        role: Role,
    ) -> Result<()> {
        let flag = if editable { "-e " } else { "" };
        if !Origin::is_location(written) && (!editable || written.contains('@')) {
            let need = format!("{flag}{written}")
                .parse()
                .map_err(|cause: String| line.error(&cause))?;
            self.add(need, role);
            return Ok(());
        }
        let (place, marker) = written
            .split_once("; ")
            .map_or((written, String::new()), |(place, marker)| {
                (place.trim(), format!("; {marker}"))
            });
        let (place, extras) = place
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['))
            .unwrap_or((place, ""));
        let origin: Origin = format!("{flag}{place}")
            .parse()
            .map_err(|cause: String| line.error(&cause))?;
        // pip takes a path from where it is run, which is the project's root.
        let origin = origin.rebased(Path::new(""));
        let egg = place
            .split(['#', '&'])
            .find_map(|part| part.strip_prefix("egg="))
            .map(str::to_owned);
        let name = match egg {
            Some(egg) => egg.split('=').next().unwrap_or_default().to_owned(),
            None => (self.name_of)(&origin)
                .map_err(|error| {
                    line.error(&error.message)
                        .hint(format!("name it: NAME @ {origin}"))
                })?
                .to_string(),
        };
        let need: crate::model::Dependency = format!("{name}[{extras}]{marker}")
            .parse()
            .map_err(|cause: String| line.error(&cause))?;
        self.add(
            crate::model::Dependency {
                origin: Some(origin),
                ..need
            },
            role,
        );
        Ok(())
    }
}
