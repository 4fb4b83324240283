//! Checks imported pins against the default index, and mends those that never held there.
//!
//! conda has releases and bounds of its own, and pip did not check pins against one another before
//! 20.3. So a file that worked for its author can have no solution as it stands.

use std::sync::Arc;

use jiff::Timestamp;
use uv_pep440::VersionSpecifier;
use uv_pep508::{MarkerTree, VersionOrUrl};
use version_ranges::Ranges;

use super::init_releases::{ListedDependency, look_up};
use crate::error::Result;
use crate::model::{
    Build, Dependency, File, Metadata, Platform, Requirement, Rules, Version, are_disjoint,
    is_pinned, specifiers, version_range,
};
use crate::project::{ChangeReason, ManifestDraft};
use crate::registry::{Probe, Registry};

/// The day on which pip 20.3 came out.
const PIP_RESOLVER: Timestamp = Timestamp::constant(1_606_694_400, 0);

/// What holds on every target that has a GPU.
const ANY_GPU_TARGET: &str =
    "python_version >= '3.6' and sys_platform == 'linux' and platform_system == 'Linux'";

pub struct PinChecker<'a> {
    pub registry: &'a Registry<'a>,
    pub rules: &'a Rules,
}

impl PinChecker<'_> {
    pub fn mend(&self, draft: &mut ManifestDraft) -> Result<()> {
        if draft.settings.names_indexes() {
            return Ok(());
        }
        let listed = look_up(self.registry, &draft.settings.dependencies)?;
        for one in &listed {
            match one.newest_match() {
                None if draft.is_of_conda(one.dependency.name()) => replace_absent(draft, one),
                None => {}
                Some(build) if wheel_of(build).is_none() => draft.add_tools_to_compile(&build.name),
                Some(build) => self.replace_yanked(draft, one, build)?,
            }
        }
        self.move_contradicted(draft, &listed)
    }

    /// torchvision 0.15.0 was yanked because it asks for `torch==2.0.0+cu117`, and 0.15.1 took its place.
    fn replace_yanked(
        &self,
        draft: &mut ManifestDraft,
        one: &ListedDependency,
        build: &Build,
    ) -> Result<()> {
        let is_yanked = |build: &Build| build.files.iter().all(|file| file.yanked);
        if !is_yanked(build) || pinned_build(one).is_none() {
            return Ok(());
        }
        let names_variant = |requirement: &&Requirement| {
            let bounds = specifiers(requirement);
            bounds.iter().any(|bound| bound.version().is_local())
        };
        let metadata = self.metadata(build)?;
        let later = one
            .releases
            .iter()
            .filter(|other| other.version > build.version && !is_yanked(other));
        if let Some(needed) = metadata.requires.iter().find(names_variant)
            && let Some(next) = later.map(|other| &other.version).min()
        {
            let pin = VersionSpecifier::equals_version(next.clone());
            let reason = ChangeReason::Yanked {
                needs: Box::new(needed.clone()),
            };
            draft.replace(
                &one.dependency,
                with_bound(&one.dependency, Some(pin)),
                reason,
            );
        }
        Ok(())
    }

    /// pip has replaced such a package of conda's, or an old pip has installed the two side by side.
    fn move_contradicted(
        &self,
        draft: &mut ManifestDraft,
        listed: &[ListedDependency],
    ) -> Result<()> {
        let pinned: Vec<_> = listed.iter().filter_map(pinned_build).collect();
        let is_old = |build: &&Build| {
            let mut dates = build.files.iter().filter_map(|file| file.uploaded);
            dates.any(|date| date < PIP_RESOLVER)
        };
        let is_before_resolver = pinned.iter().all(is_old);
        let may_give_way = |one: &&ListedDependency| {
            let name = one.dependency.name();
            (is_before_resolver || draft.is_of_conda(name)) && !self.rules.is_about_gpus(name)
        };
        let yielding: Vec<_> = listed.iter().filter(may_give_way).collect();
        if yielding.is_empty() {
            return Ok(());
        }
        for build in &pinned {
            if let Some(wheel) = wheel_of(build) {
                let _ = self.registry.poll_wheel_metadata(build, wheel, Probe::Skip);
            }
        }
        let mut needs = Vec::new();
        for build in pinned {
            let metadata = self.metadata(build)?;
            let holding = metadata
                .requires
                .iter()
                .filter(|needed| always_holds(needed));
            needs.extend(holding.map(|needed| (build, needed.clone())));
        }
        for one in yielding {
            let on_it = || {
                needs
                    .iter()
                    .filter(|(_, needed)| needed.name == *one.dependency.name())
            };
            let own = &one.dependency.requirement;
            if let Some((build, needed)) = on_it().find(|(_, needed)| are_disjoint(needed, own)) {
                let allowed = on_it().fold(Ranges::full(), |all, (_, needed)| {
                    all.intersection(&version_range(needed))
                });
                let reason = ChangeReason::Contradicted {
                    by: build.to_string(),
                    needs: Box::new(needed.clone()),
                };
                let moved = with_bound(&one.dependency, nearest_series(one, &allowed));
                draft.replace(&one.dependency, moved, reason);
            }
        }
        Ok(())
    }

    /// Empty where only a download or a build would tell.
    fn metadata(&self, build: &Build) -> Result<Arc<Metadata>> {
        let Some(wheel) = wheel_of(build) else {
            return Ok(Arc::default());
        };
        let fetched = self.registry.wheel_metadata(build, wheel, Probe::Skip)?;
        Ok(fetched.map(|fetched| fetched.metadata).unwrap_or_default())
    }
}

fn pinned_build(one: &ListedDependency) -> Option<&Build> {
    one.newest_match()
        .filter(|_| is_pinned(&one.dependency.requirement))
}

/// Such as `==1.16.*`, for the release in `allowed` that is nearest to the one that matches now.
fn nearest_series(one: &ListedDependency, allowed: &Ranges<Version>) -> Option<VersionSpecifier> {
    let chosen = &one.newest_match()?.version;
    let versions = one.releases.iter().map(|build| &build.version);
    let fitting = versions.filter(|version| version.is_stable() && allowed.contains(version));
    let next = fitting.clone().filter(|version| *version > chosen).min();
    let nearest = next.or(fitting.max())?;
    let series = Version::new(nearest.release().iter().take(2));
    Some(VersionSpecifier::equals_star_version(series))
}

/// conda has a release that the default index lacks.
fn replace_absent(draft: &mut ManifestDraft, one: &ListedDependency) {
    let bounds = specifiers(&one.dependency.requirement);
    let Some(wanted) = bounds.iter().map(VersionSpecifier::version).min() else {
        return;
    };
    if one.releases.iter().any(|build| build.version < *wanted) {
        let bound = VersionSpecifier::less_than_equal_version(wanted.clone());
        let reason = ChangeReason::OnlyOnConda;
        draft.replace(
            &one.dependency,
            with_bound(&one.dependency, Some(bound)),
            reason,
        );
    } else if !one.releases.is_empty() {
        draft.leave_out_as_too_old(&one.dependency);
    }
}

fn always_holds(needed: &Requirement) -> bool {
    let target = ANY_GPU_TARGET.parse::<MarkerTree>();
    target.is_ok_and(|target| target.is_disjoint(needed.marker.negate()))
}

fn wheel_of(build: &Build) -> Option<&Arc<File>> {
    let mut wheels = build.files.iter().filter(|file| file.wheel.is_some());
    wheels.find(|file| !file.is_platform_wheel() || file.is_for(Platform::default()))
}

fn with_bound(dependency: &Dependency, bound: Option<VersionSpecifier>) -> Dependency {
    let mut changed = dependency.clone();
    changed.requirement.version_or_url =
        bound.map(|bound| VersionOrUrl::VersionSpecifier(bound.into()));
    changed
}
