//! Which of an environment's CUDA libraries to load for each package, and in what order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::modules::importable_names;
use super::step::{Action, Step};
use super::tools::{ToolUser, tool_steps};
use crate::env::layout::{Destination, Layout, site_packages};
use crate::model::{
    LoadingRules, PackageName, PythonVersion, Role, Rules, is_driver_library, library_stem,
    parse_wheel_name,
};
use crate::store::WheelContents;
use crate::tools::Prefix;
use crate::wheel::Binary;

#[derive(Clone, Copy)]
pub struct InstalledWheel<'a> {
    pub name: &'a PackageName,
    pub contents: &'a WheelContents,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// For each name without a version that something asks for, the soname that it means.
    pub aliases: BTreeMap<String, String>,
}

pub struct Planner<'a> {
    pub generation: &'a Path,
    pub python: PythonVersion,
    pub rules: &'a Rules,
    /// Where aliases are kept, from `site-packages`.
    pub alias_folder: &'a str,
    pub tools: Option<&'a Prefix>,
}

/// The libraries of NVIDIA's wheels, by file name.
type Providers = BTreeMap<String, Binary>;

impl Planner<'_> {
    pub fn plan(&self, wheels: &[InstalledWheel]) -> Plan {
        let (providers, users): (Vec<_>, Vec<_>) =
            wheels.iter().partition(|wheel| self.provides(wheel.name));
        let libraries: Providers = providers
            .into_iter()
            .flat_map(|wheel| self.binaries(wheel))
            .filter(|binary| self.rules.is_toolkit_library(binary.file_name()))
            .map(|binary| (binary.file_name().to_owned(), binary))
            .collect();
        let mut plan = Plan::default();
        if let Some(prefix) = self.tools {
            let user = |wheel: &InstalledWheel| ToolUser {
                package: wheel.name.clone(),
                modules: self.modules(wheel),
                binaries: self.binaries(wheel),
                opens: self
                    .loading_rules(wheel)
                    .map_or(&[], |loading| &loading.opens_in_tools),
            };
            plan.steps = tool_steps(prefix, users.iter().copied().map(user).collect());
        }
        if !libraries.is_empty() {
            for wheel in users {
                self.add_steps(wheel, &libraries, &mut plan);
            }
        }
        plan
    }

    pub fn provides(&self, name: &PackageName) -> bool {
        self.rules.libraries.is_provider(name) || self.rules.for_package(name).is(Role::Library)
    }

    fn loading_rules(&self, wheel: &InstalledWheel) -> Option<&LoadingRules> {
        let version = parse_wheel_name(&wheel.contents.file)?.version;
        self.rules.libraries.loading_rules(wheel.name, &version)
    }

    fn add_steps(&self, wheel: &InstalledWheel, libraries: &Providers, plan: &mut Plan) {
        let loading = self.loading_rules(wheel);
        let listed = loading.and_then(|loading| loading.needs.as_deref());

        let mut order = LoadOrder::new(self, libraries);
        let binaries = self.binaries(wheel);
        for name in listed.unwrap_or_default() {
            order.add(name);
        }
        for name in self.requested_by(&binaries) {
            order.add(name);
        }
        let paths = order.finish(&mut plan.aliases);
        if paths.is_empty() {
            return;
        }
        let modules = self.modules(wheel);
        if modules.is_empty() {
            return;
        }

        let mut actions = Vec::new();
        for (name, value) in loading.iter().flat_map(|loading| loading.variables.clone()) {
            actions.push(Action::Set { name, value });
        }
        if loading.is_some_and(|loading| loading.finds_own) {
            actions.push(Action::LoadIfShadowed(paths));
        } else {
            actions.push(Action::Load(paths));
        }
        plan.steps.extend(actions.into_iter().map(|action| Step {
            package: wheel.name.clone(),
            modules: modules.clone(),
            action,
        }));
    }

    fn modules(&self, wheel: &InstalledWheel) -> Vec<String> {
        let layout = self.layout(wheel);
        let members = wheel.contents.members.iter();
        importable_names(members.filter_map(|member| in_site(&layout, &member.path)))
    }

    /// What a package's libraries link or name, and the package does not hold. Names count only in
    /// one that uses CUDA, since many others only probe for it.
    fn requested_by<'b>(&self, binaries: &'b [Binary]) -> BTreeSet<&'b str> {
        let linked = binaries.iter().flat_map(|binary| &binary.needed);
        let mut names: BTreeSet<_> = linked.map(String::as_str).collect();
        let uses_cuda = binaries.iter().any(|binary| binary.main.is_some())
            || names.iter().any(|name| self.rules.is_toolkit_library(name));
        if uses_cuda {
            names.extend(binaries.iter().flat_map(Binary::named).map(String::as_str));
        }
        for binary in binaries {
            names.remove(binary.file_name());
        }
        names
    }

    /// A wheel's libraries in `site-packages`, each with its path from there.
    fn binaries(&self, wheel: &InstalledWheel) -> Vec<Binary> {
        let site = self.generation.join(site_packages(self.python));
        let layout = self.layout(wheel);
        let mut binaries = Vec::new();
        for binary in &wheel.contents.binaries {
            if let Some(path) = in_site(&layout, &binary.path) {
                let mut binary = Binary {
                    path: path.to_owned(),
                    ..binary.clone()
                };
                binary.complete(&site.join(path));
                binaries.push(binary);
            }
        }
        binaries
    }

    fn layout<'w>(&self, wheel: &InstalledWheel<'w>) -> Layout<'w> {
        let dist_info = wheel.contents.dist_info().unwrap_or_default();
        Layout::of_installed(wheel.name, dist_info, self.python)
    }
}

/// `None` also for a path that a line of the plan could not hold.
fn in_site<'m>(layout: &Layout, member: &'m str) -> Option<&'m str> {
    match layout.destination(member) {
        Destination::Site(path) if !path.contains(char::is_control) => Some(path),
        _ => None,
    }
}

/// Puts each library after those that it links. The loader would search for one that is not loaded
/// yet, and `LD_LIBRARY_PATH` comes before the `RUNPATH` of NVIDIA's libraries.
struct LoadOrder<'a> {
    planner: &'a Planner<'a>,
    libraries: &'a Providers,
    /// For each library that was met, whether it can be loaded without the driver.
    visited: BTreeMap<&'a str, bool>,
    /// What the loaded ones may open, to be added once all that they link is in.
    opened: Vec<&'a str>,
    aliases: BTreeMap<String, String>,
    paths: Vec<String>,
}

impl<'a> LoadOrder<'a> {
    fn new(planner: &'a Planner<'a>, libraries: &'a Providers) -> Self {
        Self {
            planner,
            libraries,
            visited: BTreeMap::new(),
            opened: Vec::new(),
            aliases: BTreeMap::new(),
            paths: Vec::new(),
        }
    }

    /// Returns false for the driver, and for a library that links it. Those are never loaded.
    fn add(&mut self, name: &str) -> bool {
        if is_driver_library(name) {
            return false;
        }
        let Some(library) = self.find(name) else {
            return true;
        };
        let is_loadable = self.add_library(library);
        let soname = library.file_name();
        let is_alias = name.ends_with(".so") && name != soname;
        if is_loadable && is_alias && !self.aliases.contains_key(name) {
            self.aliases.insert(name.to_owned(), soname.to_owned());
            let folder = self.planner.alias_folder;
            self.paths.push(format!("{folder}/{name}"));
        }
        is_loadable
    }

    fn add_library(&mut self, library: &'a Binary) -> bool {
        let soname = library.file_name();
        if let Some(&is_loadable) = self.visited.get(soname) {
            return is_loadable;
        }
        self.visited.insert(soname, true);
        if !library.needed.iter().all(|name| self.add(name)) {
            self.visited.insert(soname, false);
            return false;
        }
        self.paths.push(library.path.clone());
        let catalog = &self.planner.rules.libraries;
        self.opened.extend(catalog.siblings(soname));
        self.opened
            .extend(library.named().iter().map(String::as_str));
        true
    }

    /// The library with this file name or, for a name without a version, with this stem.
    fn find(&self, name: &str) -> Option<&'a Binary> {
        if name.contains(".so.") {
            return self.libraries.get(name);
        }
        let mut libraries = self.libraries.values();
        libraries.find(|library| library_stem(library.file_name()) == library_stem(name))
    }

    fn finish(mut self, all_aliases: &mut BTreeMap<String, String>) -> Vec<String> {
        while let Some(name) = self.opened.pop() {
            self.add(name);
        }
        all_aliases.append(&mut self.aliases);
        self.paths
    }
}
