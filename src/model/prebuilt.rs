//! Where packages' makers keep wheels that no index has: `index/prebuilt.toml`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{PackageName, Variant, Version};

/// The primary framework's minors, such as 2.8, each with a variant that it has.
pub type FrameworkBuilds = BTreeSet<(Version, Variant)>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrebuiltSources {
    sources: Vec<PrebuiltSource>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct PrebuiltSource {
    packages: Vec<PackageName>,
    /// Every entry must name it, and only people read it.
    #[serde(rename = "evidence")]
    _evidence: IgnoredAny,
    /// Set if each wheel is compiled against one minor of the primary framework.
    pub framework_since: Option<Version>,
    pub upstream: Upstream,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Upstream {
    Page(String),
    Files(UnlistedFiles),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnlistedFiles {
    url: String,
    local: String,
    releases: Vec<Release>,
}

/// All but `version` are lists, with spaces between.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Release {
    version: String,
    cuda: String,
    torch: String,
    python: String,
}

impl PrebuiltSources {
    pub fn of(&self, name: &PackageName) -> Option<&PrebuiltSource> {
        self.sources
            .iter()
            .find(|source| source.packages.contains(name))
    }

    /// Does the choice of one of its wheels decide the framework's release?
    pub fn decides_framework(&self, name: &PackageName) -> bool {
        self.of(name)
            .is_some_and(|source| source.framework_since.is_some())
    }
}

impl PrebuiltSource {
    /// The URLs of the pages that `template` stands for.
    pub fn pages(&self, template: &str, framework: &FrameworkBuilds) -> Vec<String> {
        let Some(since) = &self.framework_since else {
            return vec![template.to_owned()];
        };
        let mut pages = Vec::new();
        for (minor, variant) in framework.iter().filter(|(minor, _)| minor >= since) {
            let page = template.replace("{torch}", &minor.to_string());
            pages.push(page.replace("{variant}", &variant.to_string()));
        }
        pages
    }
}

impl UnlistedFiles {
    /// The URL of every wheel that upstream may have built.
    pub fn urls(&self) -> Vec<String> {
        let mut all = Vec::new();
        for release in &self.releases {
            let mut urls = vec![self.url.replace("{local}", &self.local)];
            for (placeholder, values) in [
                ("{version}", release.version.as_str()),
                ("{cuda}", &release.cuda),
                ("{torch}", &release.torch),
                ("{python}", &release.python),
                ("{abi}", "TRUE FALSE"),
            ] {
                let mut filled = Vec::new();
                for value in values.split_whitespace() {
                    filled.extend(urls.iter().map(|url| url.replace(placeholder, value)));
                }
                urls = filled;
            }
            all.extend(urls);
        }
        all
    }
}
