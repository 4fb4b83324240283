//! An entry of a list of dependencies, and what adding it again does to it.
//!
//! As in uv, what is not typed is kept: `a` over `a[x]==1` changes nothing, `a[y]` gives
//! `a[x,y]==1`, and `a>=2` gives `a[x]>=2`.

use indexmap::IndexSet;

use crate::model::{Dependency, ExtraName, specifiers};
use crate::text::{self, regex};

#[derive(Debug, Clone)]
pub struct DependencyEntry {
    pub dependency: Dependency,
    /// What the manifest holds, in the user's spelling.
    pub written: String,
}

impl DependencyEntry {
    /// `None` if it is no requirement.
    pub(super) fn parse(written: &str) -> Option<Self> {
        Some(Self {
            dependency: written.parse().ok()?,
            written: written.to_owned(),
        })
    }

    /// Does it name versions, a URL or a path?
    pub(super) fn is_specific(&self) -> bool {
        self.dependency.origin.is_some() || !specifiers(&self.dependency.requirement).is_empty()
    }

    /// What this becomes when `new` is added, which is for the same package and marker.
    pub(super) fn updated_by(&self, new: &Self) -> Self {
        let extras: IndexSet<_> = self.extras().iter().chain(new.extras()).collect();
        let base = if new.is_specific() && !self.has_same_source(new) {
            new
        } else {
            self
        };
        if extras.iter().all(|extra| base.extras().contains(extra)) {
            return base.clone();
        }
        let mut dependency = base.dependency.clone();
        dependency.requirement.extras = extras.iter().copied().cloned().collect();
        let name_and_extras = regex!(r"^(\s*(?:-e\s+)?[\w.-]+)(?:\s*\[[^\]]*\])?");
        let replacement = format!("${{1}}[{}]", text::join(extras, ","));
        let written = name_and_extras.replace(&base.written, replacement);
        Self {
            dependency,
            written: written.into_owned(),
        }
    }

    /// Does `new` only repeat the versions or the folder? That stays editable, even without `-e`.
    fn has_same_source(&self, new: &Self) -> bool {
        match (&self.dependency.origin, &new.dependency.origin) {
            (Some(old), Some(new)) => {
                old.editable && old.location == new.location && old.subdirectory == new.subdirectory
            }
            (None, None) => {
                specifiers(&self.dependency.requirement) == specifiers(&new.dependency.requirement)
            }
            _ => false,
        }
    }

    fn extras(&self) -> &[ExtraName] {
        &self.dependency.requirement.extras
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn updated(old: &str, new: &str) -> String {
        let new = DependencyEntry::parse(new).unwrap();
        let updated = DependencyEntry::parse(old).unwrap().updated_by(&new);
        assert_eq!(updated.written.parse(), Ok(updated.dependency));
        updated.written
    }

    #[test]
    fn a_name_alone_changes_nothing() {
        for old in ["A[x] == 1", "a @ https://example.org/a.zip", "-e a @ ./a"] {
            assert_eq!(updated(old, "a"), old);
        }
    }

    #[test]
    fn extras_add_up() {
        assert_eq!(updated("A [x] == 1", "a[y,x]"), "A[x,y] == 1");
        assert_eq!(updated("-e a @ ./a", "a[y]"), "-e a[y] @ ./a");
    }

    #[test]
    fn new_versions_or_a_new_url_replace_the_old_and_keep_the_extras() {
        assert_eq!(updated("a[x]==1", "a>=2"), "a[x]>=2");
        assert_eq!(updated("a[x]==1", "a @ ./a"), "a[x] @ ./a");
        assert_eq!(updated("a[x] @ ./a", "a<2"), "a[x]<2");
    }

    #[test]
    fn a_folder_becomes_editable_and_stays_so() {
        assert_eq!(updated("a @ ./a", "-e a @ ./a"), "-e a @ ./a");
        assert_eq!(updated("-e a @ ./a", "a @ ./a"), "-e a @ ./a");
    }
}
