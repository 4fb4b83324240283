//! The day on which a project was written, for the `as-of` of its new manifest.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::init_releases::look_up;
use crate::context::Context;
use crate::error::Result;
use crate::model::{PackageName, is_pinned, specifiers};
use crate::process;
use crate::project::{Manifest, ManifestEditor};
use crate::registry::Scope;

const GIT_TIMEOUT: Duration = Duration::from_secs(20);
/// A project that is younger takes today's releases.
const MIN_AGE_IN_MONTHS: i64 = 6;

struct ProjectDate {
    day: Date,
    /// Finishes "the day on which".
    event: String,
}

impl ProjectDate {
    fn is_long_ago(&self) -> bool {
        let due = self.day.checked_add(Span::new().months(MIN_AGE_IN_MONTHS));
        due.is_ok_and(|due| due < day_of(Timestamp::now()))
    }
}

/// Old code is likelier to work with the releases of its day. Returns what to tell the user.
pub fn set_as_of(
    context: &Context,
    editor: &mut ManifestEditor,
    files: &[PathBuf],
) -> Result<Option<String>> {
    let manifest = editor.manifest()?;
    if manifest.table.as_of.is_some() || manifest.table.exclude_newer.is_some() {
        return Ok(None);
    }
    let files = [files, std::slice::from_ref(&manifest.path)].concat();
    let date = match from_history(&context.folder, &files) {
        Some(date) => Some(date),
        None => match from_pins(context, &manifest) {
            Ok(date) => date,
            Err(error) => {
                return Ok(Some(format!(
                    "Did not set `as-of`, since the dates of the pins could not be read: {}",
                    error.headline()
                )));
            }
        },
    };
    let Some(ProjectDate { day, event }) = date.filter(ProjectDate::is_long_ago) else {
        return Ok(None);
    };
    let comment = format!(
        "The day on which {event}.\nPackages stay at their releases of that day where they can. Remove this for today's."
    );
    editor.set_commented(None, "as-of", day.to_string(), &comment)?;
    Ok(Some(format!(
        "Set as-of = \"{day}\", the day on which {event}"
    )))
}

/// Returns what to tell the user. An index that lacks one of `names` has no use for it.
pub fn add_for_old_project(
    context: &Context,
    editor: &mut ManifestEditor,
    names: &[PackageName],
) -> Result<Vec<String>> {
    let manifest = editor.manifest()?;
    let mut notes = Vec::new();
    if manifest.table.as_of.is_none() || !editor.is_edited() {
        return Ok(notes);
    }
    let is_declared = |name: &PackageName| {
        manifest
            .dependencies
            .iter()
            .any(|(_, other)| other.name() == name)
    };
    let registry = context.registry(Some(&manifest))?;
    for name in names.iter().filter(|name| !is_declared(name)) {
        let builds = registry.builds(name, Scope::Ordinary);
        if builds.is_ok_and(|builds| !builds.is_empty()) {
            editor.merge(&format!("dependencies = [\"{name}\"]"))?;
            notes.push(format!(
                "Added {name}, which environments used to have unasked"
            ));
        }
    }
    Ok(notes)
}

/// The last commit to one of `files`, or to Python code in `folder`.
fn from_history(folder: &Path, files: &[PathBuf]) -> Option<ProjectDate> {
    let inside = files
        .iter()
        .filter_map(|file| std::path::absolute(file).ok())
        .filter(|file| file.starts_with(folder));
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args([
        "log",
        "-1",
        "--no-show-signature",
        "--format=%ad %cd",
        "--date=short",
        "--",
        "*.py",
    ]);
    let output = process::run(command.args(inside), GIT_TIMEOUT).ok()?;
    // A rebase changes only the second.
    let day = output
        .stdout
        .split_whitespace()
        .filter_map(|day| day.parse().ok())
        .min()?;
    let event = "its code or its dependencies were last changed".to_owned();
    Some(ProjectDate { day, event })
}

/// When the newest of the pinned releases came out. The project cannot be older.
fn from_pins(context: &Context, manifest: &Manifest) -> Result<Option<ProjectDate>> {
    let main = manifest
        .dependencies
        .iter()
        .filter(|(list, _)| list.is_none());
    let pins = main
        .map(|(_, dependency)| dependency)
        .filter(|dependency| is_pinned(&dependency.requirement));
    let pins: Vec<_> = pins.collect();
    if pins.is_empty() {
        return Ok(None);
    }
    let mut dated = Vec::new();
    for pin in look_up(&context.registry(Some(manifest))?, pins)? {
        let files = pin.matching().flat_map(|build| &build.files);
        if let Some(uploaded) = files.filter_map(|file| file.uploaded).min() {
            dated.push((uploaded, pin.dependency));
        }
    }
    let newest = dated.into_iter().max_by_key(|(uploaded, _)| *uploaded);
    Ok(newest.map(|(uploaded, pin)| ProjectDate {
        day: day_of(uploaded),
        event: format!(
            "its newest pin, {}{}, came out",
            pin.name(),
            specifiers(&pin.requirement)
        ),
    }))
}

fn day_of(moment: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(moment).date()
}
