//! Manifests that are missing or cannot be read.

use crate::support::*;

#[test]
fn a_missing_manifest_points_to_init() {
    let project = Project::new(&Server::new(), "");
    project.run("resolve").exits(2).says("gpuenv init");
}

#[test]
fn a_malformed_manifest_is_shown_with_its_line() {
    let server = Server::new();
    for (manifest, says) in [
        (
            "\ndependencys = []",
            "gpuenv.toml:2: unknown key `dependencys`",
        ),
        (
            "[targets.a]\ngpus = []\ndrivr = '570'",
            "the nearest known key is `driver`",
        ),
        (
            "dependencies = [\n'a',\n'b >== 1',\n]",
            "gpuenv.toml:3: `b >== 1` is not a requirement",
        ),
        ("python = 3.10", "gpuenv.toml:1"),
        (
            "[targets.a]\ngpus = ['titanx']\ndriver = '470'",
            "gpuenv.toml:2: `titanx` may mean",
        ),
        ("[targets.a]\ngpus = ['a100']", "has no `driver`"),
        (
            "[targets.a]\ngpus = ['a100']\ndriver = '12.4'",
            "looks like a CUDA version",
        ),
        ("[targets.'../up']\ngpus = []", "cannot name a target"),
        (
            "[indexes]\nlab = { link = 'x' }",
            "the nearest known key is `links`",
        ),
        ("dependencies = ['\u{1b}[2J']", "gpuenv.toml:1"),
    ] {
        Project::new(&server, manifest)
            .run("resolve")
            .exits(2)
            .says(says)
            .never_says("\u{1b}");
    }
}

#[test]
fn a_manifest_past_the_size_limit_is_refused() {
    let server = Server::new();
    Project::new(&server, &"#".repeat(11 << 20))
        .run("resolve")
        .exits(2)
        .says("larger than the limit");
}
