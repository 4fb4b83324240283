//! What a source package is built for.

use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName, Policy, Rules, Target};
use crate::project::LockedTool;
use crate::solve::{Preferences, PreferredBuild};
use crate::text;

/// The environment that a built wheel is to go into.
#[derive(Clone)]
pub struct BuildRequest<'a> {
    pub target: &'a Target,
    pub policy: &'a Policy,
    /// That environment's own builds. The build gets exactly its framework, and the others where
    /// they fit.
    pub preferences: &'a Preferences,
    /// Where the framework comes from, if not from an index.
    pub framework_origin: Option<Dependency>,
    /// The lock's. They are empty while it is being solved.
    pub tools: &'a [LockedTool],
    pub build_tools: &'a [LockedTool],
    pub stack: BuildStack,
}

impl<'a> BuildRequest<'a> {
    /// A request that no other build is waiting for, with the framework from an index.
    pub fn new(target: &'a Target, policy: &'a Policy, preferences: &'a Preferences) -> Self {
        Self {
            target,
            policy,
            preferences,
            framework_origin: None,
            tools: &[],
            build_tools: &[],
            stack: BuildStack::default(),
        }
    }

    /// The build of the framework that an extension must be compiled against.
    pub fn framework_build(&self, rules: &Rules) -> Option<&'a PreferredBuild> {
        let framework = rules.primary_framework.as_ref()?;
        self.preferences.locked.get(framework)
    }
}

/// The source packages whose builds are waiting for their requirements, the outermost first.
#[derive(Debug, Clone, Default)]
pub struct BuildStack(Vec<PackageName>);

impl BuildStack {
    /// The stack while `name` is being built. It fails if that build is already waiting.
    pub fn with(&self, name: &PackageName) -> Result<Self> {
        let mut names = self.0.clone();
        names.push(name.clone());
        let Some(start) = self.0.iter().position(|waiting| waiting == name) else {
            return Ok(Self(names));
        };
        let cycle = text::join(&names[start..], " needs ");
        Err(Error::refusal(
            ErrorCode::BuildCycle,
            format!("these cannot be built, since each needs the next for that: {cycle}"),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stack(names: &[&str]) -> Result<BuildStack> {
        let mut stack = BuildStack::default();
        for name in names {
            stack = stack.with(&name.parse().unwrap())?;
        }
        Ok(stack)
    }

    #[test]
    fn builds_of_different_packages_may_nest() {
        assert_eq!(stack(&["a", "b", "c"]).unwrap().0.len(), 3);
    }

    #[test]
    fn a_cycle_is_named_without_the_builds_that_led_to_it() {
        let error = stack(&["app", "a", "b", "a"]).unwrap_err();
        assert_eq!(error.code, ErrorCode::BuildCycle);
        assert!(error.message.ends_with(": a needs b needs a"), "{error}");
    }
}
