//! What a machine has learned never changes a lock, and an install takes what a resolve chose.

use crate::support::*;

const V100: &str = "--gpu v100 --driver 570";
const GPU_CLASSIFIER: &str = "Classifier: Environment :: GPU :: NVIDIA CUDA :: 12";

struct Case {
    needs: &'static str,
    wheels: Vec<Wheel>,
}

/// Only release 1 runs on a V100.
fn two_releases(name: &str) -> Vec<Wheel> {
    let mut wheels = vec![
        Wheel::with_kernels(&format!("{name} 91"), "70 80"),
        Wheel::with_kernels(&format!("{name} 92"), "80 90"),
    ];
    // The catalog says that torchao and torchcodec need it.
    if name.starts_with("torch") {
        wheels.push(torch("2.99.0", "12.6", "70 80"));
    }
    wheels
}

fn direct(name: &'static str) -> Case {
    Case {
        needs: name,
        wheels: two_releases(name),
    }
}

/// The manifest asks for `app`, which needs the package of these wheels.
fn below_app(wheels: impl IntoIterator<Item = Wheel>) -> Case {
    let mut wheels: Vec<_> = wheels.into_iter().collect();
    wheels.push(Wheel::new("app 1").needs(&wheels[0].name));
    Case {
        needs: "app",
        wheels,
    }
}

fn ctranslate2() -> Case {
    let wheels = two_releases("ctranslate2").into_iter();
    below_app(wheels.map(|wheel| wheel.header(GPU_CLASSIFIER)))
}

fn cases() -> Vec<Case> {
    let many = (1..7).map(|version| {
        let archs = if version == 1 { "70" } else { "80" };
        Wheel::with_kernels(&format!("fast-cuda {version}"), archs)
    });
    vec![
        direct("quiet"),
        direct("torchao"),
        below_app(two_releases("quiet")),
        below_app(two_releases("sglang-kernel")),
        ctranslate2(),
        Case {
            needs: "fast-cuda",
            wheels: many.collect(),
        },
    ]
}

/// A project whose cache has measured every wheel of the index.
fn warm_project(server: &Server, case: &Case) -> Project {
    let project = Project::needing(server, case.needs);
    for wheel in &case.wheels {
        let pin = format!("{}=={}", wheel.name, wheel.version);
        project.run(&format!("inspect {pin}")).ok();
    }
    project
}

fn lock_of(project: &Project) -> String {
    project.run(&format!("resolve {V100}")).ok();
    project.read("gpuenv.lock")
}

#[test]
fn a_cold_and_a_warm_cache_give_the_same_lock() {
    for case in cases() {
        let server = index(case.wheels.clone());
        let cold = lock_of(&Project::needing(&server, case.needs));
        assert_eq!(lock_of(&warm_project(&server, &case)), cold);
    }
}

#[test]
fn a_server_without_ranges_gives_the_same_lock_as_one_with_them() {
    for case in cases() {
        let server = index(case.wheels.clone());
        let usual = lock_of(&Project::needing(&server, case.needs));
        server.inject(|_| Some(Fault::NoRanges));
        assert_eq!(lock_of(&Project::needing(&server, case.needs)), usual);
    }
}

#[test]
fn a_locked_install_takes_what_a_resolve_chose() {
    for case in cases() {
        let server = index(case.wheels.clone());
        let project = Project::needing(&server, case.needs);
        lock_of(&project);
        project.run("install --locked").ok();
    }
}

#[test]
fn a_dependencys_wheel_is_read_if_its_name_or_its_description_suggests_gpu_code() {
    let named = ["torchao", "torchcodec", "sglang-kernel"].map(two_releases);
    for case in named.map(below_app).into_iter().chain([ctranslate2()]) {
        let server = index(case.wheels.clone());
        Project::needing(&server, case.needs)
            .run(&format!("resolve {V100}"))
            .ok()
            .says(&format!("Reading the GPU code of {}", case.wheels[0].name));
    }
}

#[test]
fn neither_a_plain_package_nor_an_unremarkable_dependency_is_read() {
    let compiled = |spec| Wheel::new(spec).library("_c.so", &Library::new());
    let server = Server::with([compiled("numpy 1").needs("quiet"), compiled("quiet 1")]);
    Project::needing(&server, "numpy")
        .run(&format!("resolve {V100}"))
        .ok()
        .never_says("Reading the GPU code");
}

#[test]
fn the_limit_on_reading_stops_a_warm_cache_too_and_gives_the_reasons() {
    let wheels = (1..=25).map(|version| {
        let archs = if version == 1 { "70" } else { "80" };
        Wheel::with_kernels(&format!("fast-cuda {version}"), archs)
    });
    let server = Server::with(wheels);
    let project = Project::needing(&server, "fast-cuda");
    for _ in ["cold", "warm"] {
        project
            .run(&format!("resolve {V100}"))
            .exits(1)
            .says("none suits this target")
            .says("3 and 2 has no kernels for 7.0")
            .says("fast-cuda<2");
    }
}

#[test]
fn a_chosen_wheel_that_an_older_scanner_measured_is_read_again() {
    let server = Server::with(two_releases("fast-cuda"));
    let project = Project::needing(&server, "fast-cuda");
    let lock = lock_of(&project);
    let age = r#"sed -i 's/"revision":[0-9]*,//; s/"7.0 8.0"/"9.0"/' \
                 "$(gpuenv cache dir)"/facts-v1/fast-cuda/*.json && rm gpuenv.lock"#;
    project.shell(age).ok();
    assert_eq!(lock_of(&project), lock);
    project
        .run("resolve --upgrade")
        .ok()
        .never_says("Reading the GPU code");
}
