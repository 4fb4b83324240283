//! What `add` and `remove` share: edit the manifest, solve for it, and save both.

use std::path::Path;

use super::resolve::{ResolveOutcome, resolve_edit};
use crate::context::Context;
use crate::error::{ErrorCode, Result};
use crate::project::{Manifest, ManifestEditor};
use crate::resolver::ResolveOptions;

/// How often an edit is made again on a manifest that was saved by hand during the solve.
const MAX_RETRIES: usize = 3;

/// `edit` returns the manifest to solve for.
pub fn edit_and_resolve(
    context: &Context,
    path: &Path,
    options: &ResolveOptions,
    edit: impl Fn(&mut ManifestEditor) -> Result<Manifest>,
) -> Result<ResolveOutcome> {
    let mut retries = MAX_RETRIES;
    loop {
        let mut editor = ManifestEditor::open(path, &*context.progress)?;
        let edited = edit(&mut editor)?;
        match resolve_edit(context, &editor, &edited, options) {
            Err(error)
                if error.code == ErrorCode::Changed && editor.is_outdated() && retries > 0 =>
            {
                let note = format!("{} has changed meanwhile; starting again", path.display());
                context.progress.note(&note);
                retries -= 1;
            }
            outcome => return outcome,
        }
    }
}
