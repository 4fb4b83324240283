//! What `init` learns from the code's imports.

use super::*;

#[test]
fn a_framework_and_its_companions_are_added_and_the_rest_is_listed() {
    let code = "import os, torch\nfrom torchvision import models\nimport cv2, tqdm, helpers\nopen('ran', 'w')\n";
    let files = [
        ("requirements.txt", "tqdm"),
        ("train.py", code),
        ("helpers.py", ""),
    ];
    let project = repository(&Server::new(), &files);
    let ran = project.run("init").ok();
    ran.says("Added torchvision, which train.py imports")
        .says("named for: cv2.");
    assert_eq!(listed(&project, "dependencies"), "tqdm, torch, torchvision");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_script_for_another_framework_does_not_bring_that_in() {
    let files = [
        ("requirements.txt", "torch"),
        ("model.py", "import torch"),
        ("train.py", "import torch"),
        ("convert.py", "import tensorflow"),
    ];
    let project = repository(&Server::new(), &files);
    project.run("init").ok();
    assert_eq!(listed(&project, "dependencies"), "torch");
}

#[test]
fn python_2_and_syntax_errors_do_not_stop_the_scan() {
    let files = [
        ("old.py", "import torch\nprint 'hello'\n"),
        ("broken.py", "import torchvision\ndef (:\n"),
        ("binary.py", "\0\u{1}"),
    ];
    let project = repository(&Server::new(), &files);
    project.run("init").ok();
    assert_eq!(listed(&project, "dependencies"), "torch, torchvision");
}
