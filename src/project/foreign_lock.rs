//! The pins of another tool's lock, which a project's first lock keeps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;

use crate::error::{ErrorCode, Result};
use crate::model::{PackageName, Rules, Version};
use crate::text;

/// The first that exists counts. All three list packages in the same way.
const FILES: [&str; 3] = ["uv.lock", "poetry.lock", "pylock.toml"];
const MAX_BYTES: u64 = 64 << 20;

pub struct ForeignLock {
    pub file: &'static str,
    pins: BTreeMap<PackageName, BTreeSet<Version>>,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(default, alias = "packages")]
    package: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    version: Option<String>,
}

impl ForeignLock {
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let Some(file) = FILES.into_iter().find(|file| root.join(file).is_file()) else {
            return Ok(None);
        };
        let source = text::read(&root.join(file), MAX_BYTES)?;
        let listing: Listing = text::parse_toml(&source, file, ErrorCode::BadLock)?;
        let mut pins: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for Entry { name, version } in listing.package {
            if let (Ok(name), Some(Ok(version))) =
                (name.parse(), version.map(|version| version.parse()))
            {
                pins.entry(name).or_default().insert(version);
            }
        }
        Ok(Some(Self { file, pins }))
    }

    /// The others suit its author's GPU.
    pub fn pins_apart_from_gpus(&self, rules: &Rules) -> BTreeMap<PackageName, BTreeSet<Version>> {
        let mut pins = self.pins.clone();
        pins.retain(|name, _| !rules.is_about_gpus(name) && !rules.is_vendor(name));
        pins
    }
}
