//! pip's options for where packages come from, given as flags and not in a file.

use std::path::Path;

use super::statement::{IndexKind, Statement};
use crate::model::PackageSelection;
use crate::settings::{PytorchUrls, is_public_index};

#[derive(Default)]
pub struct SourceFlags {
    pub index: Option<String>,
    pub extra_indexes: Vec<String>,
    pub links: Vec<String>,
    pub no_index: bool,
    pub prerelease: bool,
    pub no_binary: Vec<PackageSelection>,
    pub only_binary: Vec<PackageSelection>,
}

impl SourceFlags {
    /// `--index-url`, unless it only chooses a variant of torch, or the public index is an extra one.
    /// That must be searched last, or a public package would hide a private one of its name.
    pub fn default_index(&self, pytorch: &PytorchUrls) -> Option<&str> {
        let has_public_extra = self.extra_indexes.iter().any(|url| is_public_index(url));
        let index = self.index.as_deref();
        index.filter(|url| !has_public_extra && !pytorch.contains(url))
    }

    /// What a requirements file in `folder` with the same options would say, but for the default index.
    pub(super) fn statements(&self, folder: &Path, pytorch: &PytorchUrls) -> Vec<Statement> {
        let mut extra_indexes = self.extra_indexes.clone();
        if let Some(url) = &self.index
            && self.default_index(pytorch).is_none()
        {
            extra_indexes.insert(0, url.clone());
        }
        let mut statements = Vec::new();
        for (kind, locations) in [
            (IndexKind::Extra, &extra_indexes),
            (IndexKind::Links, &self.links),
        ] {
            statements.extend(locations.iter().map(|location| Statement::Index {
                kind,
                location: location.clone(),
                folder: folder.to_owned(),
            }));
        }
        if self.no_index {
            statements.push(Statement::NoIndex);
        }
        if self.prerelease {
            statements.push(Statement::Prerelease);
        }
        statements.extend(self.no_binary.iter().cloned().map(Statement::NoBinary));
        statements.extend(self.only_binary.iter().cloned().map(Statement::NoBuild));
        statements
    }
}

#[cfg(test)]
mod tests {
    use uv_distribution_types::IndexLocations;

    use super::*;

    /// The default index and the extra ones, for `--index-url private` beside `extra`.
    fn indexes_beside(extra: &str) -> (Option<String>, Vec<String>) {
        let options = SourceFlags {
            index: Some("private".to_owned()),
            extra_indexes: vec![extra.to_owned()],
            ..SourceFlags::default()
        };
        let pytorch = PytorchUrls::default();
        let statements = options.statements(Path::new(""), &pytorch).into_iter();
        let extras = statements.filter_map(|statement| match statement {
            Statement::Index { location, .. } => Some(location),
            _ => None,
        });
        (
            options.default_index(&pytorch).map(str::to_owned),
            extras.collect(),
        )
    }

    #[test]
    fn a_private_index_comes_before_the_public_one() {
        let built_in = IndexLocations::default();
        let public = built_in.default_index().unwrap().url().to_string();
        assert_eq!(
            indexes_beside(&public),
            (None, vec!["private".to_owned(), public])
        );
    }

    #[test]
    fn any_other_extra_index_leaves_the_default_as_it_is() {
        let expected = (Some("private".to_owned()), vec!["other".to_owned()]);
        assert_eq!(indexes_beside("other"), expected);
    }
}
