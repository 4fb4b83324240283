//! Pins the wire forms of this folder's types, and of the `cuda` types in them. Locks, catalogs and
//! caches hold these bytes, so an expectation here must never change.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::*;
use crate::cuda::{Arch, ArchSet, Capability, Driver, GpuCode, PtxVersion, Toolkit};

/// A Linux machine with GPUs such as `7.0 8.6`. Either argument may be empty.
pub fn hardware(capabilities: &str, driver: &str) -> Hardware {
    Hardware {
        gpus: capabilities
            .split_whitespace()
            .map(|capability| Gpu::unnamed(capability.parse().unwrap()))
            .collect(),
        driver: driver.parse().ok(),
        platform: Platform::LinuxX86_64,
        glibc: Glibc::DEFAULT,
    }
}

/// Asserts that each text is read as a `T`, and written back the same.
#[track_caller]
fn assert_text_forms<T: Serialize + DeserializeOwned>(texts: &[&str]) {
    for text in texts {
        let value: T = serde_json::from_value(json!(text)).unwrap();
        assert_eq!(json!(value), *text);
    }
}

const FULL_FACTS: &str = concat!(
    r#"{"provenance":"scanned","cuda":"12.6","glibc":"2.28","cxx11abi":true,"built-for":"2.4","#,
    r#""links":["libc10.so"],"unreadable":["bad.so: cut short"],"libraries":[{"name":"lib/a.so","#,
    r#""cuda":"12.4","sass":"8.0 9.0a","ptx":"9.0","ptx-version":"8.4","bytes":7}]}"#,
);

fn full_facts() -> Facts {
    let library = Library {
        name: "lib/a.so".to_owned(),
        code: GpuCode {
            toolkit: Some(Toolkit::new(12, 4)),
            sass: "9.0a 8.0".parse().unwrap(),
            ptx: "9.0".parse().unwrap(),
            ptx_version: Some(PtxVersion(8, 4)),
        },
        bytes: Some(7),
        glibc: None,
    };
    Facts {
        provenance: Provenance::Scanned,
        toolkit: Some(Toolkit::new(12, 6)),
        glibc: Some(Glibc(28)),
        cxx11abi: Some(true),
        built_for: Some(Version::new([2, 4])),
        links: ["libc10.so".to_owned()].into(),
        opens: Default::default(),
        library_for: Default::default(),
        symbols: Default::default(),
        loads_with: Vec::new(),
        executable_stack: Default::default(),
        revision: 0,
        unreadable: vec!["bad.so: cut short".to_owned()],
        libraries: vec![library],
    }
}

#[test]
fn facts_are_written_with_these_keys() {
    assert_eq!(serde_json::to_string(&full_facts()).unwrap(), FULL_FACTS);
}

#[test]
fn facts_are_read_from_these_keys() {
    assert_eq!(
        serde_json::from_str::<Facts>(FULL_FACTS).unwrap(),
        full_facts()
    );
}

#[test]
fn what_is_not_known_is_not_written() {
    assert_eq!(json!(Facts::default()), json!({ "provenance": "declared" }));
    assert_eq!(json!(Library::default()), json!({}));
}

#[test]
fn a_gpu_is_written_with_these_keys() {
    let gpu = Gpu {
        name: "Tesla K40c".to_owned(),
        capability: Capability::new(3, 5),
    };
    assert_eq!(
        json!(gpu),
        json!({ "name": "Tesla K40c", "capability": "3.5" })
    );
}

#[test]
fn provenances_keep_their_text() {
    assert_text_forms::<Provenance>(&["declared", "probed", "scanned"]);
}

#[test]
fn architectures_keep_their_text() {
    assert_text_forms::<Capability>(&["3.5", "12.0"]);
    assert_text_forms::<Arch>(&["8.6", "9.0a", "10.0f"]);
    assert_text_forms::<ArchSet>(&["", "7.5 9.0 9.0a 10.0"]);
}

#[test]
fn cuda_versions_keep_their_text() {
    assert_text_forms::<Toolkit>(&["9", "9.2", "12", "12.0"]);
    assert_text_forms::<PtxVersion>(&["8.4"]);
    assert_text_forms::<Driver>(&["470", "390.30", "470.57.02", "540.4.0"]);
}

#[test]
fn platforms_keep_their_text() {
    assert_text_forms::<Platform>(&["linux-x86_64", "linux-aarch64", "macos-arm64"]);
    assert_text_forms::<Glibc>(&["2.5", "2.28"]);
}

#[test]
fn pythons_keep_their_text() {
    assert_text_forms::<PythonVersion>(&["3.10", "3.10.0", "3.12.4"]);
    assert_text_forms::<PythonRequest>(&["3.10", ">=3.10, <3.13"]);
}

#[test]
fn indexes_keep_their_text() {
    assert_text_forms::<Variant>(&["cpu", "cu92", "cu126"]);
    assert_text_forms::<IndexName>(&[
        "default",
        "direct",
        "My_Lab",
        "pytorch",
        "pytorch/cpu",
        "pytorch/nightly",
        "pytorch/nightly/cu126",
    ]);
}

#[test]
fn extras_and_groups_keep_their_text() {
    assert_text_forms::<ExtraOrGroup>(&["extra train", "group dev"]);
}

#[test]
fn origins_keep_their_text() {
    assert_text_forms::<Origin>(&[
        "-e ./lib",
        "https://example.org/a.zip#sha256=00&subdirectory=py",
        "git+https://example.org/a.git@v1#subdirectory=py",
        "git+ssh://me@example.org/a.git",
    ]);
}

#[test]
fn dependencies_keep_their_text() {
    assert_text_forms::<Dependency>(&[
        "a[x]>=1,<2 ; sys_platform == 'linux'",
        "-e a[x] @ ./a ; sys_platform == 'linux'",
    ]);
}

#[test]
fn credentials_are_never_serialized() {
    let dependency: Dependency = "a @ https://me:secret@example.org/a.zip".parse().unwrap();
    assert_eq!(json!(dependency), "a @ https://example.org/a.zip");
    assert_eq!(json!(dependency.origin), "https://example.org/a.zip");
}

#[test]
fn a_digest_keeps_its_text_and_its_short_form() {
    let digest = Sha256::of("abc");
    assert_eq!(
        json!(digest),
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
    assert_eq!(digest.short(), "ba7816bf8f01");
}
