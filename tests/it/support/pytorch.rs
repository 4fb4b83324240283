//! Enough of PyTorch's history, as tiny wheels, for the cases from the field.

use super::{Library, Server, Wheel};

/// `archs` is like `60 70 +70`. Without a `cuda`, it is a CPU build.
pub fn torch(version: &str, cuda: &str, archs: &str) -> Wheel {
    let flag = |arch: &str| {
        arch.strip_prefix('+').map_or(
            format!("-gencode;arch=compute_{arch},code=sm_{arch};"),
            |arch| format!("-gencode;arch=compute_{arch},code=compute_{arch};"),
        )
    };
    let flags: String = archs.split_whitespace().map(flag).collect();
    let toolkit = if cuda.is_empty() {
        "None".to_owned()
    } else {
        format!("'{cuda}'")
    };
    let wheel = Wheel::new(&format!("torch {version}"))
        .tag("py3-none-manylinux1_x86_64")
        .file(
            "torch/version.py",
            format!("__version__ = '{version}'\ncuda = {toolkit}\n"),
        );
    let wheel = wheel
        .file("torch/share/cmake/Torch/TorchConfig.cmake", "")
        .file(
            "torch/__init__.py",
            format!("__version__ = '{version}'\ncuda = {toolkit}\n"),
        );
    let wheel = if cuda.is_empty() {
        wheel
    } else {
        wheel.library("torch/lib/libtorch_cuda.so", &Library::kernels(archs))
    };
    // The oldest releases keep no record of their flags.
    if version.starts_with("0.") {
        wheel
    } else {
        wheel.file(
            "torch/include/ATen/cuda/CUDAConfig.h",
            format!("#define NVCC_FLAGS_EXTRA \"{flags}\"\n"),
        )
    }
}

pub fn companion(spec: &str, torch: &str, cuda: &str, archs: &str) -> Wheel {
    let wheel = Wheel::new(spec)
        .needs(&format!("torch=={torch}"))
        .tag("py3-none-manylinux1_x86_64");
    let path = format!("{}/_C.so", wheel.name);
    if cuda.is_empty() {
        wheel
    } else {
        wheel.library(
            &path,
            &Library::kernels(archs).needs(&format!("libcudart.so.{cuda}")),
        )
    }
}

/// Release, torchvision, oldest and newest Python, CUDA, whether it is the default index's, and architectures.
const HISTORY: &str = "
    0.4.0   -       6  6   8.0   -  35 50 60 61 +50
    0.4.0   -       6  6   9.0   -  35 50 60 61 70 +50
    0.4.0   -       6  6   9.1   -  35 50 60 61 70 +50
    1.1.0   -       6  7   9.0   *  35 50 60 61 70 +50
    1.1.0   -       6  7   10.0  -  35 50 60 61 70 75 +50
    1.3.0   -       6  7   10.1  *  35 50 60 61 70 75 +50
    1.3.1   -       6  7   10.1  *  37 50 60 61 70 75 +37
    1.4.0   -       6  8   10.1  *  37 50 60 61 70 75 +37
    1.5.1   0.6.1   6  8   10.2  *  37 50 60 61 70 75 +37
    1.8.1   0.9.1   6  9   10.2  *  37 50 60 70
    1.8.1   0.9.1   6  9   11.1  -  37 50 60 70 75 80 86
    1.9.0   0.10.0  6  9   10.2  *  37 50 60 70
    1.9.0   0.10.0  6  9   11.1  -  37 50 60 70 75 80 86
    1.10.0  -       6  9   10.2  *  37 50 60 70
    1.10.0  -       6  9   11.1  -  37 50 60 70 75 80 86
    1.10.0  -       6  9   11.3  -  37 50 60 70 75 80 86
    1.12.0  -       7  10  10.2  *  37 50 60 70
    1.12.0  -       7  10  11.3  -  37 50 60 70 75 80 86
    1.12.0  -       7  10  11.6  -  37 50 60 70 75 80 86
    1.13.0  -       7  11  11.7  *  37 50 60 70 75 80 86
    2.0.1   0.15.2  8  11  11.7  *  37 50 60 70 75 80 86
    2.1.0   0.16.0  8  11  12.1  *  50 60 70 75 80 86 90
    2.1.0   0.16.0  8  11  11.8  -  37 50 60 70 75 80 86 90
    2.7.0   0.22.0  9  14  12.6  *  50 60 70 75 80 86 90
    2.7.0   0.22.0  9  14  12.8  -  75 80 86 90 100 120
    2.7.1   0.22.1  9  14  12.6  *  50 60 70 75 80 86 90
    2.14.1  0.28.1  9  14  13.0  *  75 80 86 90 100 120
    2.14.1  0.28.1  9  14  12.6  -  50 60 70 75 80 86 90
    2.14.1  0.28.1  9  14  cpu   -";

/// Both indexes, up to and with release `newest`.
pub fn torch_history(newest: &str) -> Server {
    let server = Server::with(["numpy 1.26.4", "numpy 2.2.0", "triton 2.1.0"].map(Wheel::new));
    let rows: Vec<Vec<_>> = HISTORY
        .trim()
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    for row in &rows[..=rows.iter().rposition(|row| row[0] == newest).unwrap()] {
        let (release, cuda, archs) = (row[0], row[4].trim_start_matches("cpu"), row[6..].join(" "));
        let variant = if cuda.is_empty() {
            "cpu".to_owned()
        } else {
            format!("cu{}", cuda.replace('.', ""))
        };
        let local = if row[5] == "*" || matches!(release, "0.4.0" | "1.1.0") {
            String::new()
        } else {
            format!("+{variant}")
        };
        let pythons: Vec<_> = (row[2].parse::<u8>().unwrap()..=row[3].parse().unwrap())
            .map(|minor| format!("cp3{minor}"))
            .collect();
        let framework = torch(&format!("{release}{local}"), cuda, &archs);
        let mut wheels = vec![if release == "2.1.0" {
            framework.needs("triton==2.1.0")
        } else {
            framework
        }];
        if row[1] != "-" {
            wheels.push(
                companion(
                    &format!("torchvision {}{local}", row[1]),
                    release,
                    cuda,
                    &archs,
                )
                .needs("numpy"),
            );
            wheels.push(companion(
                &format!("torchaudio {release}{local}"),
                release,
                cuda,
                &archs,
            ));
        }
        for wheel in wheels
            .into_iter()
            .map(|wheel| wheel.tag(&format!("{}-none-manylinux1_x86_64", pythons.join("."))))
        {
            if row[5] == "*" {
                server.add(&wheel)
            } else {
                server.add_variant(&variant, &wheel)
            }
        }
    }
    server
}
