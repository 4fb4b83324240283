//! `add`: adds dependencies to the manifest, and updates the lock.

use super::resolve::{ResolveOutcome, resolve_edit};
use super::typed_dependency::TypedDependency;
use crate::context::Context;
use crate::error::Result;
use crate::model::{Dependency, EditableMode, ExtraOrGroup};
use crate::project::{Manifest, ManifestEditor};
use crate::target::TargetFlags;

pub struct AddOptions {
    /// Requirements, paths or URLs.
    pub requirements: Vec<String>,
    pub mode: EditableMode,
    /// `None` for the main dependencies.
    pub extra_or_group: Option<ExtraOrGroup>,
    pub flags: TargetFlags,
}

pub fn add(context: &Context, options: AddOptions) -> Result<ResolveOutcome> {
    let path = context.manifest()?.path;
    let root = path.with_file_name("");
    let mut editor = ManifestEditor::open(&path)?;
    let mut added = Vec::new();
    for typed in &options.requirements {
        let typed = TypedDependency::parse(context, typed, options.mode, &root)?;
        let extra_or_group = options.extra_or_group.as_ref();
        editor.add(extra_or_group, &typed.dependency, &typed.written)?;
        added.push(typed.dependency);
    }

    // Credentials in a URL serve this solve, and are not written down.
    let mut manifest = editor.manifest()?;
    for dependency in &added {
        if let Some(note) = dependency.credentials_note() {
            context.progress.note(&note);
            restore_as_typed(&mut manifest, dependency);
        }
    }
    resolve_edit(context, &editor, &manifest, options.flags)
}

fn restore_as_typed(manifest: &mut Manifest, typed: &Dependency) {
    for (_, dependency) in &mut manifest.dependencies {
        if dependency.name() == typed.name() {
            *dependency = typed.clone();
        }
    }
}
