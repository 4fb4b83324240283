//! `--relax`: writes the smallest move of pins and Python into the manifest, and locks the result.

use super::resolve::{ResolveOutcome, resolve_edit};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::lock_check::CheckPurpose;
use crate::project::{Manifest, ManifestEditor};
use crate::resolver::{LockPlan, Relaxation, ResolveOptions};
use crate::text;

pub fn relax(context: &Context, options: &ResolveOptions) -> Result<ResolveOutcome> {
    let mut editor =
        ManifestEditor::open(&Manifest::require(&context.folder)?, &*context.progress)?;
    let manifest = editor.manifest()?;
    let relaxations = match LockPlan::new(context, &manifest, options, CheckPurpose::Resolve)? {
        LockPlan::NothingToSolve(_) => Vec::new(),
        LockPlan::Solve(stale) => {
            stale.relaxations(&BuildDispatch::new(context, Some(&manifest))?.resolver())?
        }
    };
    for relaxation in &relaxations {
        write(&mut editor, &manifest, relaxation)?;
    }
    let outcome = resolve_edit(context, &editor, &editor.manifest()?, options)?;
    Ok(ResolveOutcome {
        relaxations,
        ..outcome
    })
}

/// It goes under the target's table. A project that declares no such target has it at the top.
fn write(editor: &mut ManifestEditor, manifest: &Manifest, relaxation: &Relaxation) -> Result<()> {
    let target = Some(relaxation.target.as_str()).filter(|name| manifest.declared(name).is_some());
    if let Some(old) = relaxation.old_python {
        let comment = format!("--relax moved this from Python {}.", old.without_patch());
        editor.set_commented(target, "python", relaxation.python.to_string(), &comment)?;
    }
    if relaxation.allows_jit {
        let comment = "--relax set this, since no release has machine code for the GPU. The first start takes minutes.";
        editor.set_commented(target, "allow-jit", true, comment)?;
    }
    if !relaxation.moves.is_empty() {
        let overrides: Vec<_> = relaxation
            .moves
            .iter()
            .map(|moved| (moved.requirement.name.clone(), moved.as_override()))
            .collect();
        let mut comment =
            vec!["--relax moved these, so that the project runs on the target:".to_owned()];
        comment.extend(relaxation.moves.iter().map(|moved| format!("  {moved}")));
        comment.extend(
            relaxation
                .breaks
                .iter()
                .map(|known| format!("Note that {known}.")),
        );
        editor.set_overrides(target, &overrides, &text::join(comment, "\n"))?;
    }
    Ok(())
}
