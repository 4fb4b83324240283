//! Findings that would be false alarms, and fixes that would not help.

use super::{A100, findings, modern_torch, venv};
use crate::support::*;

#[test]
fn an_onnxruntime_that_another_package_requires_is_no_cpu_build() {
    let whisper = Wheel::new("faster-whisper 1.2.0").needs("onnxruntime");
    let project = venv(A100, &[whisper, Wheel::new("onnxruntime 1.22.0")]);
    assert_eq!(findings(&project), "");
}

#[test]
fn a_local_package_is_built_again_and_not_fetched_by_its_name() {
    let record = r#"{"url": "file:///src/my%20ops", "dir_info": {}}"#;
    let ops = Wheel::with_kernels("ops 1", "70")
        .needs("torch")
        .file("ops-1.dist-info/direct_url.json", record);
    venv(A100, &[modern_torch(), ops])
        .run("doctor")
        .says("[no-kernel-image]")
        .says("--no-build-isolation '/src/my ops'")
        .never_says("gpuenv init");
}
