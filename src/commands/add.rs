//! `add`: adds dependencies and tools to the manifest, and updates the lock.

use std::path::{Path, PathBuf};

use super::edit::edit_and_resolve;
use super::import_files::import_files;
use super::resolve::ResolveOutcome;
use super::typed_dependency::parse_typed;
use crate::context::Context;
use crate::error::Result;
use crate::model::{Dependency, EditableMode, ExtraOrGroup, ToolSpec};
use crate::project::{DependencyEntry, Manifest};
use crate::resolver::ResolveOptions;
use crate::target::TargetFlags;

pub struct AddOptions {
    /// Requirements, paths or URLs.
    pub requirements: Vec<String>,
    /// Files of requirements.
    pub files: Vec<PathBuf>,
    pub tools: Vec<ToolSpec>,
    pub mode: EditableMode,
    /// `None` for the main dependencies.
    pub extra_or_group: Option<ExtraOrGroup>,
    pub flags: TargetFlags,
}

pub fn add(context: &Context, options: &AddOptions) -> Result<ResolveOutcome> {
    let path = Manifest::require(&context.folder)?;
    let root = path.with_file_name("");
    let imported = import_files(context, &root, &options.files)?;
    let subfolder = context.folder.strip_prefix(&root).unwrap_or(Path::new(""));
    let mut entries = Vec::new();
    for mut dependency in imported.dependencies.iter().cloned() {
        // pip takes a path in such a file from where it is run.
        dependency.origin = dependency.origin.map(|origin| origin.rebased(subfolder));
        let written = dependency.written();
        entries.push(DependencyEntry {
            dependency,
            written,
        });
    }
    for typed in &options.requirements {
        entries.push(parse_typed(context, typed, options.mode, &root)?);
    }
    for note in entries
        .iter()
        .filter_map(|entry| entry.dependency.credentials_note())
    {
        context.progress.note(&note);
    }
    let resolve = ResolveOptions {
        flags: options.flags.clone(),
        required: options.extra_or_group.clone(),
        ..ResolveOptions::default()
    };
    edit_and_resolve(context, &path, &resolve, |editor| {
        if !entries.is_empty() {
            editor.add(options.extra_or_group.as_ref(), &entries)?;
        }
        editor.merge(&imported.options_to_toml())?;
        editor.add_tools(&options.tools)?;
        let mut manifest = editor.manifest()?;
        for entry in &entries {
            restore_credentials(&mut manifest, &entry.dependency);
        }
        Ok(manifest)
    })
}

/// Credentials in a typed URL serve this solve, although they are not written down.
fn restore_credentials(manifest: &mut Manifest, typed: &Dependency) {
    if typed.credentials_note().is_none() {
        return;
    }
    let written = typed.written().parse::<Dependency>().ok();
    let origin = written.and_then(|written| written.origin);
    for (_, dependency) in &mut manifest.dependencies {
        if dependency.name() == typed.name() && dependency.origin == origin {
            dependency.origin.clone_from(&typed.origin);
        }
    }
}
