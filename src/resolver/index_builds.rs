//! Which indexes' builds of a package one solve gets to see.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, ready};

use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, Channel, ExtraOrGroup, IndexName, IndexRole, PackageName, PackageSelection, PinContext,
    Rules, Warning, WarningCode,
};
use crate::project::LockedTarget;
use crate::registry::{Registry, Scope};
use crate::solve::SolverTask;

pub struct IndexBuilds<'a> {
    registry: &'a Registry<'a>,
    rules: &'a Rules,
    /// The extras and groups that are left out. `None` unless an entry of the lock is solved.
    without: Option<Vec<ExtraOrGroup>>,
    /// The packages that the old lock took from a named index, with that index.
    private: BTreeMap<PackageName, IndexName>,
    pytorch_index_was_empty: Cell<bool>,
}

impl<'a> IndexBuilds<'a> {
    pub fn new(registry: &'a Registry<'a>, rules: &'a Rules) -> Self {
        Self {
            registry,
            rules,
            without: None,
            private: BTreeMap::new(),
            pytorch_index_was_empty: Cell::new(false),
        }
    }

    /// Makes this the solve for an entry of the lock, which takes the place of `before`.
    pub fn set_entry(
        &mut self,
        without: &[ExtraOrGroup],
        before: Option<&LockedTarget>,
        upgrade: &PackageSelection,
    ) {
        self.without = Some(without.to_vec());
        for package in before.iter().flat_map(|before| &before.packages) {
            // Whoever upgrades everything has not thought about where one package comes from.
            let is_named =
                matches!(upgrade, PackageSelection::Only(names) if names.contains(&package.name));
            if matches!(package.index, IndexName::Named(_)) && !is_named {
                self.private
                    .insert(package.name.clone(), package.index.clone());
            }
        }
    }

    /// Where to look for a package, by the pins that hold for `task`.
    pub fn scope(&self, task: &SolverTask, name: &PackageName) -> Result<Scope> {
        let mut pins: Vec<_> = self.registry.indexes().pins(name).collect();
        if pins.is_empty() {
            return Ok(Scope::Ordinary);
        }
        let context = PinContext {
            markers: &task.target.markers()?,
            without: self.without.as_deref().unwrap_or_default(),
        };
        pins.retain(|(_, pin)| pin.holds(&context));
        if self.without.is_none()
            && let Some(locked) = task.preferences.locked.get(name)
            && pins.iter().any(|(index, _)| index.name == locked.index)
        {
            return Ok(Scope::Only(locked.index.clone()));
        }
        let mut for_one_list = pins
            .iter()
            .filter_map(|(index, pin)| Some((&index.name, pin.only.as_ref()?)));
        let Some(first) = for_one_list.next() else {
            return Ok(pins.first().map_or(Scope::Unpinned, |(index, _)| {
                Scope::Only(index.name.clone())
            }));
        };
        match for_one_list.find(|other| other.0 != first.0) {
            Some(other) if self.without.is_some() => Err(rival_pins(name, [first, other])),
            _ => Ok(Scope::Only(first.0.clone())),
        }
    }

    /// The builds within `scope`, and those of the PyTorch index and of upstream where they count.
    pub fn poll(
        &self,
        task: &SolverTask,
        name: &PackageName,
        scope: &Scope,
    ) -> Poll<Result<Vec<Arc<Build>>>> {
        let ordinary = self.registry.poll_builds(name, scope.clone());
        if matches!(scope, Scope::Only(_)) {
            return ordinary.map_ok(|builds| builds.to_vec());
        }
        let package_rules = self.rules.for_package(name);
        let nightly = task.policy.nightly && package_rules.nightly;
        let channel = if nightly {
            Channel::Nightly
        } else {
            Channel::Stable
        };
        // Both requests are under way before either is waited for.
        let variants = if task.uses_pytorch_index && package_rules.pytorch_index {
            Some(self.registry.poll_builds(name, Scope::Pytorch(channel)))
        } else {
            None
        };
        let has_prebuilt = task.policy.prebuilt && self.rules.prebuilt.of(name).is_some();
        let mut builds = ready!(ordinary)?.to_vec();
        self.check_still_listed(name, &builds)?;
        // A proxy of the public index has torch too, and must not cost a target its variant.
        let is_private = |build: &Arc<Build>| self.hides(&build.index) && build.is_custom();
        let is_hidden = !nightly && builds.iter().any(is_private);
        if has_prebuilt && !is_hidden {
            let prebuilt = ready!(self.registry.poll_builds(name, Scope::Prebuilt))?;
            builds.extend(prebuilt.iter().cloned());
            builds.sort_by(|a, b| a.version.cmp(&b.version));
        }
        let variants = match variants {
            Some(variants) if !is_hidden => ready!(variants)?,
            _ => return Poll::Ready(Ok(builds)),
        };
        if variants.is_empty()
            && !nightly
            && self.rules.is_primary_framework(name)
            && self.registry.indexes().mirror.is_none()
        {
            self.pytorch_index_was_empty.set(true);
        }
        // Asking for nightlies must not end in a stable release that happens to fit.
        if nightly && package_rules.role.is_some() {
            builds.clear();
        }
        builds.extend(variants.iter().cloned());
        builds.sort_by(|a, b| a.version.cmp(&b.version));
        Poll::Ready(Ok(builds))
    }

    /// The PyTorch index answers 403 for what it lacks, so a proxy that forbids everything looks
    /// just like an empty index.
    pub fn empty_index_warning(&self) -> Option<Warning> {
        if !self.pytorch_index_was_empty.get() {
            return None;
        }
        let framework = self.rules.primary_framework.as_ref()?;
        let message = format!(
            "the PyTorch index lists no {framework}, so only the default index's builds were \
             considered; check GPUENV_PYTORCH_URL, or set it to `off`"
        );
        Some(Warning::new(WarningCode::PytorchIndex, message))
    }

    /// Is this a named index that hides the later ones?
    fn hides(&self, index: &IndexName) -> bool {
        let index = self.registry.indexes().named(index);
        index.is_some_and(|index| index.role == IndexRole::Hides)
    }

    /// Some servers answer 404 to whoever is not signed in, which looks as if the package were
    /// gone. The lock knows better, so the name does not pass to a later index unasked.
    fn check_still_listed(&self, name: &PackageName, builds: &[Arc<Build>]) -> Result<()> {
        let Some(locked) = self.private.get(name).filter(|locked| self.hides(locked)) else {
            return Ok(());
        };
        let named = &self.registry.indexes().named;
        let position = |name: &IndexName| named.iter().position(|index| index.name == *name);
        let is_in_order = |build: &Arc<Build>| {
            self.hides(&build.index) && position(&build.index) <= position(locked)
        };
        if builds.iter().any(is_in_order) {
            return Ok(());
        }
        let Some(other) = builds.first() else {
            return Ok(());
        };
        let message = format!(
            "the lock takes {name} from the index `{locked}`, which no longer lists it; the {name} \
             on `{}` may be other code",
            other.index
        );
        Err(Error::system(ErrorCode::Vanished, message)
            .hint(format!("check the URL and the credentials of `{locked}`"))
            .hint(format!(
                "if {name} has moved, `gpuenv resolve --upgrade {name}` takes it from there"
            )))
    }
}

fn rival_pins(name: &PackageName, pins: [(&IndexName, &ExtraOrGroup); 2]) -> Error {
    let [first, second] = pins.map(|(index, list)| format!("from the index `{index}` for {list}"));
    let message = format!("[tool.uv.sources] takes {name} {first}, and {second}");
    Error::input(ErrorCode::BadManifest, message)
        .hint("list the two under `conflicts` in [tool.uv], so that each is solved on its own")
}
