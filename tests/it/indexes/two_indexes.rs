//! A private index and a public one that both have `corp`, so that its version tells them apart.

use crate::support::*;

pub const CONFIG: &str = "../home/.config/gpuenv/config.toml";

pub struct TwoIndexes {
    /// Has `corp 1` and `inner 1`.
    pub private: Server,
    /// The default index. Has `corp 9`, `inner 9` and `open 9`.
    pub public: Server,
    pub project: Project,
}

impl TwoIndexes {
    /// With a manifest that needs `corp` and declares no index.
    pub fn new() -> Self {
        let private = Server::with(["corp 1", "inner 1"].map(Wheel::new));
        let public = index(["corp 9", "inner 9", "open 9"].map(Wheel::new));
        let project = Project::needing(&public, "corp");
        Self {
            private,
            public,
            project,
        }
    }

    /// With a manifest that needs `corp`, and these lines under `[indexes]`.
    pub fn declaring(indexes: &str) -> Self {
        let both = Self::new();
        both.write(
            "gpuenv.toml",
            &format!("dependencies = ['corp']\n[indexes]\n{indexes}"),
        );
        both
    }

    /// Fills in `PRIVATE` and `PUBLIC` as the two indexes' URLs.
    pub fn fill(&self, text: &str) -> String {
        text.replace("PRIVATE", &format!("{}/simple", self.private.url))
            .replace("PUBLIC", &format!("{}/simple", self.public.url))
    }

    pub fn write(&self, path: &str, text: &str) {
        self.project.write(path, self.fill(text));
    }

    /// Puts a wheel such as `corp 1` into a folder.
    pub fn vendor(&self, folder: &str, spec: &str) {
        let wheel = Wheel::new(spec);
        self.project
            .write(&format!("{folder}/{}", wheel.file_name()), wheel.bytes());
    }

    /// Lets files decide the default index.
    pub fn unset_default_index(&mut self) {
        for name in ["GPUENV_INDEX_URL", "UV_DEFAULT_INDEX", "PIP_INDEX_URL"] {
            self.project.unset(name);
        }
    }

    /// The name of the index from which the lock takes `corp`.
    pub fn index_of_corp(&self) -> String {
        let lock: toml::Table = self.project.read("gpuenv.lock").parse().unwrap();
        let packages = lock["targets"][0]["packages"].as_array().unwrap();
        let corp = packages
            .iter()
            .find(|package| package["name"].as_str() == Some("corp"));
        corp.unwrap()["index"].as_str().unwrap().to_owned()
    }
}
