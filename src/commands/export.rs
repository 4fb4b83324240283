//! A locked target for other installers.

use crate::commands::why::read_lock;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::install::ExtraAndGroupFlags;
use crate::model::IndexName;
use crate::project::{self, Located, Manifest};
use crate::registry::Lookup;
use crate::target::select_only_or_suitable;
use crate::target::spec::{TargetFlags, wishes};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Pylock,
    Requirements,
}

pub fn export(
    context: &Context,
    manifest: &Manifest,
    format: Format,
    asked: Option<&str>,
    parts: &ExtraAndGroupFlags,
) -> Result<String> {
    let (lock, parts) = (read_lock(manifest)?, parts.select(manifest)?);
    let target = lock.entry_with(
        &select_only_or_suitable(context, &lock, asked)?.name,
        &parts,
    )?;
    let wishes = wishes(
        context,
        manifest,
        Some(&lock),
        &TargetFlags::default(),
        false,
    )?;
    if let Some(change) = wishes
        .iter()
        .filter(|wish| wish.name == target.name)
        .flat_map(|wish| wish.staleness(manifest, Some(&lock)))
        .next()
    {
        return Err(Error::refusal(
            ErrorCode::StaleLock,
            format!(
                "gpuenv.lock is out of date: target {} {change}",
                target.name
            ),
        )
        .hint("run `gpuenv resolve`"));
    }
    let needs_address = |package: &&project::LockedPackage| {
        package.source.is_none()
            && (format == Format::Pylock || package.index != IndexName::Default)
    };
    let sought: Vec<_> = target.selected(&parts).filter(needs_address).collect();
    let files = if sought.is_empty() {
        Vec::new()
    } else {
        BuildDispatch::new(context, Some(manifest))?
            .locator()
            .files(&sought, Lookup::CacheFirst)?
    };
    let address = |package: &project::LockedPackage| {
        let mut url = sought
            .iter()
            .zip(&files)
            .find(|(other, _)| other.name == package.name)?
            .1
            .url();
        let _ = (url.set_username(""), url.set_password(None));
        Some(url)
    };
    let located: Vec<Located> = target
        .selected(&parts)
        .map(|package| (package, address(package)))
        .collect();
    Ok(if format == Format::Pylock {
        project::pylock(target, &located)
    } else {
        project::requirements_txt(target, &located)
    })
}
