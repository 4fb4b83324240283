//! A private index: where its credentials come from, and where they must never go.

use crate::support::*;

/// Base64 of `me:s3cret`.
const AUTHORIZATION: &str = "Basic bWU6czNjcmV0";

/// Both indexes have `tool` and `other`. Projects take only `tool` from the private one.
struct Indexes {
    public: Server,
    private: Server,
}

impl Indexes {
    fn start() -> Self {
        let public = Server::with(["tool 9", "other 1"].map(Wheel::new));
        let private = Server::with([Wheel::new("tool 1").needs("other"), Wheel::new("other 5")]);
        private.inject(|request| match request.headers.get("authorization") {
            Some(value) if value == AUTHORIZATION => None,
            _ => Some(Fault::Status(401, String::new())),
        });
        Self { public, private }
    }

    fn project(&self, url: &str) -> Project {
        let manifest = format!(
            "dependencies = ['tool']\n[indexes]\n\
             lab = {{ url = '{url}/simple', packages = ['tool'] }}"
        );
        Project::new(&self.public, &manifest)
    }

    fn project_without_credentials(&self) -> Project {
        self.project(&self.private.url)
    }

    fn project_with_credentials_in_the_url(&self) -> Project {
        self.project(&self.private.url.replace("://", "://me:s3cret@"))
    }

    /// The public index must see neither the credentials nor the private package's name.
    fn assert_public_index_learned_nothing(&self) {
        for request in self.public.requests("") {
            assert!(!request.headers.contains_key("authorization"));
        }
        assert!(self.public.requests("tool").is_empty());
    }
}

/// Installs and exports. The password must be in no output, and in no file that gpuenv wrote.
fn assert_installs_without_revealing_the_password(project: &Project) {
    let ran = project.run("install -v --json").ok().never_says("s3cret");
    assert_eq!(ran.pins(0), "other 1, tool 1");
    project
        .run("export --format pylock")
        .ok()
        .never_says("s3cret");
    project
        .shell("grep -rl s3cret gpuenv.lock .gpuenv ../home/.cache")
        .exits(1);
}

#[test]
fn missing_credentials_name_the_variables_to_set() {
    let indexes = Indexes::start();
    indexes
        .project_without_credentials()
        .run("resolve")
        .exits(3)
        .says("401")
        .says("GPUENV_INDEX_<NAME>_USERNAME");
    indexes.assert_public_index_learned_nothing();
}

#[test]
fn credentials_from_variables_reach_their_index_and_nothing_else() {
    let indexes = Indexes::start();
    let mut project = indexes.project_without_credentials();
    project
        .set("GPUENV_INDEX_LAB_USERNAME", "me")
        .set("GPUENV_INDEX_LAB_PASSWORD", "s3cret");
    assert_installs_without_revealing_the_password(&project);
    indexes.assert_public_index_learned_nothing();
}

#[test]
fn credentials_from_the_url_reach_their_index_and_nothing_else() {
    let indexes = Indexes::start();
    let project = indexes.project_with_credentials_in_the_url();
    assert_installs_without_revealing_the_password(&project);
    indexes.assert_public_index_learned_nothing();
}

#[test]
fn credentials_come_from_netrc() {
    let indexes = Indexes::start();
    let project = indexes.project_without_credentials();
    project.write(
        "../home/.netrc",
        "machine localhost login me password s3cret\n",
    );
    assert_eq!(project.resolved(""), "other 1, tool 1");
}

#[test]
fn a_network_error_does_not_show_the_credentials_in_the_url() {
    let indexes = Indexes::start();
    let project = indexes.project_with_credentials_in_the_url();
    project.run("install -v --json").ok();
    indexes.private.stop();
    project
        .run("resolve --upgrade")
        .exits(3)
        .never_says("s3cret");
}
