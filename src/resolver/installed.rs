//! A package that an existing environment has, as one more candidate.

use std::sync::Arc;

use crate::model::{BuildInfo, Metadata};

pub struct InstalledBuild {
    /// Its facts are those of the installed files.
    pub info: BuildInfo,
    pub metadata: Arc<Metadata>,
    /// Whether the indexes are not to be asked for others.
    pub is_only_choice: bool,
}

impl InstalledBuild {
    /// It goes before the builds of its version, and so wins a tie with them.
    pub(super) fn insert_into(&self, infos: &mut Vec<BuildInfo>) {
        let position = infos.partition_point(|other| other.build.version < self.info.build.version);
        infos.insert(position, self.info.clone());
    }
}
