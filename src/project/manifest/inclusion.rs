//! Expands the groups that include other groups, and the extras that ask for other extras.
//!
//! Each list is visited once for each list that leads to it, however many ways there are between
//! them. An error is the cause alone, without the file's name.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use uv_pep508::MarkerTree;

use crate::model::{Dependency, ExtraName, GroupName, PackageName, check_joined_marker};

const MAX_DEPTH: usize = 100;
/// Each group holds a copy of all that it includes, so a small file can ask for very many.
const MAX_INCLUDED: usize = 250_000;

/// How much including one file has done.
#[derive(Default)]
pub struct InclusionBudget {
    entries: usize,
}

impl InclusionBudget {
    fn spend(&mut self, entries: usize, depth: usize) -> Result<(), String> {
        self.entries += entries + 1;
        if depth > MAX_DEPTH {
            return Err(format!(
                "groups or extras include each other deeper than the limit of {MAX_DEPTH}"
            ));
        }
        if self.entries > MAX_INCLUDED {
            return Err(format!(
                "groups and extras include more than the limit of {MAX_INCLUDED} entries from \
                 each other"
            ));
        }
        Ok(())
    }
}

enum GroupEntry<'a> {
    Requirement {
        written: &'a str,
        dependency: Box<Dependency>,
    },
    Include(GroupName),
}

impl<'a> GroupEntry<'a> {
    fn parse(entry: &'a toml::Value) -> Result<Self, String> {
        if let Some(written) = entry.as_str() {
            return Ok(Self::Requirement {
                written,
                dependency: Box::new(written.parse()?),
            });
        }
        let included = entry.get("include-group").and_then(toml::Value::as_str);
        match included.and_then(|name| name.parse().ok()) {
            Some(name) => Ok(Self::Include(name)),
            None => Err("an entry is neither a requirement nor an include-group".to_owned()),
        }
    }
}

/// A `[dependency-groups]` table.
pub struct Groups<'a>(BTreeMap<&'a GroupName, Vec<GroupEntry<'a>>>);

#[derive(Default)]
struct GroupWalk<'a> {
    /// The groups that led to the one being read, and that one.
    path: Vec<&'a GroupName>,
    finished: BTreeSet<&'a GroupName>,
    written: HashSet<&'a str>,
    dependencies: Vec<Dependency>,
}

impl<'a> Groups<'a> {
    pub fn parse(table: &'a BTreeMap<GroupName, Vec<toml::Value>>) -> Result<Self, String> {
        let mut groups = BTreeMap::new();
        for (name, entries) in table {
            let entries: Result<_, _> = entries.iter().map(GroupEntry::parse).collect();
            let entries = entries.map_err(|cause| format!("group {name}: {cause}"))?;
            groups.insert(name, entries);
        }
        Ok(Self(groups))
    }

    /// A group's dependencies, with those of the groups that it includes.
    pub fn expand(
        &self,
        name: &GroupName,
        budget: &mut InclusionBudget,
    ) -> Result<Vec<Dependency>, String> {
        let mut walk = GroupWalk::default();
        self.visit(name, &mut walk, budget)?;
        Ok(walk.dependencies)
    }

    fn visit<'w>(
        &'w self,
        name: &'w GroupName,
        walk: &mut GroupWalk<'w>,
        budget: &mut InclusionBudget,
    ) -> Result<(), String> {
        if walk.finished.contains(name) {
            return Ok(());
        }
        if walk.path.contains(&name) {
            return Err(format!("the dependency group {name} includes itself"));
        }
        let Some(entries) = self.0.get(name) else {
            return Err(format!("there is no dependency group {name}"));
        };
        if !walk.path.is_empty() {
            budget.spend(entries.len(), walk.path.len())?;
        }
        walk.path.push(name);
        for entry in entries {
            match entry {
                GroupEntry::Include(other) => self.visit(other, walk, budget)?,
                GroupEntry::Requirement {
                    written,
                    dependency,
                } => {
                    if walk.written.insert(written) {
                        walk.dependencies.push(Dependency::clone(dependency));
                    }
                }
            }
        }
        walk.path.pop();
        walk.finished.insert(name);
        Ok(())
    }
}

/// A project's extras, which its lists may ask for, as in `all = ["app[io,plot]"]`.
pub struct OwnExtras<'a> {
    pub project: &'a PackageName,
    pub extras: &'a BTreeMap<ExtraName, Vec<Dependency>>,
}

/// A dependency, and the extra through which it was reached, if any.
struct Reached<'a> {
    dependency: &'a Dependency,
    through: Option<&'a ExtraName>,
}

struct ExtraWalk<'a> {
    own: &'a OwnExtras<'a>,
    budget: &'a mut InclusionBudget,
    /// The condition under which any of the ways found so far leads to each extra.
    conditions: BTreeMap<&'a ExtraName, MarkerTree>,
    reached: Vec<Reached<'a>>,
}

impl OwnExtras<'_> {
    /// Replaces each request for the project's own extras with what those hold.
    pub fn expand(
        &self,
        list: &[Dependency],
        budget: &mut InclusionBudget,
    ) -> Result<Vec<Dependency>, String> {
        let mut walk = ExtraWalk {
            own: self,
            budget,
            conditions: BTreeMap::new(),
            reached: Vec::new(),
        };
        for dependency in list {
            if dependency.name() == self.project {
                walk.follow(dependency, MarkerTree::TRUE, 1)?;
            } else {
                walk.reached.push(Reached {
                    dependency,
                    through: None,
                });
            }
        }
        let with_condition = |reached: &Reached| {
            let mut dependency = reached.dependency.clone();
            if let Some(condition) = reached.through.and_then(|extra| walk.conditions.get(extra)) {
                dependency = dependency.only_if(*condition);
                check_joined_marker(dependency.requirement.marker)?;
            }
            Ok(dependency)
        };
        walk.reached.iter().map(with_condition).collect()
    }
}

impl<'a> ExtraWalk<'a> {
    /// Follows a request for the project itself, to which `outer` leads.
    fn follow(
        &mut self,
        request: &Dependency,
        outer: MarkerTree,
        depth: usize,
    ) -> Result<(), String> {
        let condition = check_joined_marker(outer.and(request.requirement.marker))?;
        let names: BTreeSet<_> = request.requirement.extras.iter().collect();
        for name in names {
            if let Some((extra, list)) = self.own.extras.get_key_value(name) {
                self.visit(extra, list, condition, depth)?;
            }
        }
        Ok(())
    }

    fn visit(
        &mut self,
        extra: &'a ExtraName,
        list: &'a [Dependency],
        condition: MarkerTree,
        depth: usize,
    ) -> Result<(), String> {
        let earlier = self.conditions.get(extra).copied();
        let widened = check_joined_marker(condition.or(earlier.unwrap_or(MarkerTree::FALSE)))?;
        if earlier == Some(widened) {
            return Ok(());
        }
        self.budget.spend(list.len(), depth)?;
        self.conditions.insert(extra, widened);
        for dependency in list {
            if dependency.name() == self.own.project {
                self.follow(dependency, widened, depth + 1)?;
            } else if earlier.is_none() {
                self.reached.push(Reached {
                    dependency,
                    through: Some(extra),
                });
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    fn group(source: &str, name: &str) -> Result<String, String> {
        let table = toml::from_str(source).unwrap();
        let name = name.parse().unwrap();
        let expanded = Groups::parse(&table)?.expand(&name, &mut InclusionBudget::default())?;
        Ok(text::join(expanded, ", "))
    }

    fn extra(source: &str, request: &str) -> String {
        let own = OwnExtras {
            project: &"app".parse().unwrap(),
            extras: &toml::from_str(source).unwrap(),
        };
        let list = [request.parse().unwrap()];
        let expanded = own.expand(&list, &mut InclusionBudget::default());
        text::join(expanded.unwrap(), ", ")
    }

    /// `g0` includes `g1`, and so on to the last, which holds `x`.
    fn chain(length: usize) -> String {
        let link = |n| format!("g{n} = [{{ include-group = 'g{}' }}]\n", n + 1);
        (0..length).map(link).collect::<String>() + &format!("g{length} = ['x']")
    }

    #[test]
    fn groups_may_include_each_other_as_deep_as_the_limit() {
        assert_eq!(group(&chain(MAX_DEPTH), "g0").unwrap(), "x");
        assert!(group(&chain(MAX_DEPTH + 1), "g0").is_err());
    }

    #[test]
    fn a_group_that_is_reached_twice_is_no_cycle() {
        let source = "a = [{ include-group = 'b' }, { include-group = 'b' }]\nb = ['x']";
        assert_eq!(group(source, "a").unwrap(), "x");
    }

    #[test]
    fn the_budget_counts_all_that_is_included() {
        let mut budget = InclusionBudget::default();
        assert!(budget.spend(MAX_INCLUDED / 2, 1).is_ok());
        assert!(budget.spend(MAX_INCLUDED / 2, 1).is_err());
    }

    #[test]
    fn an_extra_that_is_reached_in_two_ways_applies_if_either_does() {
        let source = r#"
            all = ["app[io]; os_name == 'nt'", "app[io]; os_name == 'posix'"]
            io = ["app[base]"]
            base = ["x"]
        "#;
        assert_eq!(
            extra(source, "app[all]"),
            "x ; os_name == 'nt' or os_name == 'posix'"
        );
    }

    #[test]
    fn extras_may_ask_for_each_other() {
        let source = "a = ['x', 'app[b]']\nb = ['y', 'app[a]']";
        assert_eq!(extra(source, "app[a]"), "x, y");
    }
}
