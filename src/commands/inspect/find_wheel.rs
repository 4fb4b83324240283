//! Chooses the wheel that stands for a requirement, without a solve.

use std::collections::BTreeSet;
use std::sync::Arc;

use uv_platform_tags::Tags;

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    BuildInfo, Channel, File, Glibc, Hardware, Platform, Requirement, Target, specifiers,
};
use crate::registry::{Registry, Scope};
use crate::target::TargetFlags;
use crate::{catalog, text};

pub struct ListedWheel {
    pub info: BuildInfo,
    pub file: Arc<File>,
}

/// The newest wheel that a requirement names: the default index's, unless only a variant fits.
pub fn find_wheel(
    context: &Context,
    registry: &Registry,
    requirement: &Requirement,
    flags: &TargetFlags,
) -> Result<ListedWheel> {
    let name = &requirement.name;
    let range = specifiers(requirement);
    let platform = flags.platform();
    let tags = python_tags(flags)?;
    let rules = context.rules()?;

    let mut scopes = vec![Scope::Ordinary];
    if rules.for_package(name).pytorch_index && registry.indexes().pytorch.is_some() {
        let nightly = range.iter().any(|specifier| specifier.version().is_dev());
        let channel = if nightly {
            Channel::Nightly
        } else {
            Channel::Stable
        };
        scopes.push(Scope::Pytorch(channel));
    }
    for scope in scopes {
        let builds = registry.builds(name, scope)?;
        let newest = context
            .catalog()?
            .build_infos(name, &builds, platform)?
            .into_iter()
            .filter(|info| range.contains(&info.build.version))
            .filter_map(|info| best_wheel(info, platform, tags.as_ref()))
            .max_by_key(|ListedWheel { info, file }| {
                let is_stable = info.build.version.is_stable();
                (
                    is_stable,
                    !file.yanked,
                    info.build.release(),
                    info.facts.toolkit,
                )
            });
        if let Some(wheel) = newest {
            return Ok(wheel);
        }
    }

    let message = format!("no index has a wheel of {requirement} for {platform}");
    let mut error = Error::input(ErrorCode::NotFound, message);
    if let Some(family) = rules.families.get(name) {
        let members = family.members.iter();
        let names: BTreeSet<_> = members.map(|member| &member.package).collect();
        error = error.hint(format!("its GPU builds are named {}", text::list(names)));
    }
    Err(error)
}

/// The tags that `--python` allows, if it was given.
fn python_tags(flags: &TargetFlags) -> Result<Option<Tags>> {
    let request = flags.python.as_ref();
    let Some(python) = request.and_then(|request| request.choices().first().copied()) else {
        return Ok(None);
    };
    let target = Target {
        name: String::new(),
        hardware: Hardware {
            gpus: Vec::new(),
            driver: None,
            platform: flags.platform(),
            glibc: Glibc::TAG_CEILING,
        },
        python,
    };
    target.tags().map(Some)
}

fn best_wheel(info: BuildInfo, platform: Platform, tags: Option<&Tags>) -> Option<ListedWheel> {
    let suits_python = |file: &File| match (&file.wheel, tags) {
        (Some(wheel), Some(tags)) => wheel.is_compatible(tags),
        _ => true,
    };
    let file = info
        .build
        .files
        .iter()
        .filter(|file| file.is_for(platform) && suits_python(file))
        .max_by_key(|file| catalog::representative_rank(file))?
        .clone();
    Some(ListedWheel { info, file })
}
