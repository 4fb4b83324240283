//! PyTorch's release history as tiny wheels: enough of it to replay the cases that users reported.

use super::{Library, Server, Wheel};

/// A build of torch. `archs` is like `60 70 +70`, and an empty `cuda` makes a CPU build.
pub fn torch(version: &str, cuda: &str, archs: &str) -> Wheel {
    let toolkit = if cuda.is_empty() {
        "None".to_owned()
    } else {
        format!("'{cuda}'")
    };
    let module = format!("__version__ = '{version}'\ncuda = {toolkit}\n");
    let mut wheel = Wheel::new(&format!("torch {version}"))
        .tag("py3-none-manylinux1_x86_64")
        .file("torch/version.py", module.clone())
        .file("torch/share/cmake/Torch/TorchConfig.cmake", "")
        .file("torch/__init__.py", module);
    if !cuda.is_empty() {
        wheel = wheel.library("torch/lib/libtorch_cuda.so", &Library::kernels(archs));
    }
    // Releases before 1.0 keep no record of their nvcc flags.
    if !version.starts_with("0.") {
        let header = format!("#define NVCC_FLAGS_EXTRA \"{}\"\n", nvcc_flags(archs));
        wheel = wheel.file("torch/include/ATen/cuda/CUDAConfig.h", header);
    }
    wheel
}

fn nvcc_flags(archs: &str) -> String {
    let mut flags = String::new();
    for arch in archs.split_whitespace() {
        flags += &match arch.strip_prefix('+') {
            Some(ptx) => format!("-gencode;arch=compute_{ptx},code=compute_{ptx};"),
            None => format!("-gencode;arch=compute_{arch},code=sm_{arch};"),
        };
    }
    flags
}

/// A package such as torchvision, which is built against one release of torch.
pub fn companion(spec: &str, torch: &str, cuda: &str, archs: &str) -> Wheel {
    let wheel = Wheel::new(spec)
        .needs(&format!("torch=={torch}"))
        .tag("py3-none-manylinux1_x86_64");
    if cuda.is_empty() {
        return wheel;
    }
    let path = format!("{}/_C.so", wheel.name);
    let library = Library::kernels(archs).needs(&format!("libcudart.so.{cuda}"));
    wheel.library(&path, &library)
}

/// One build a line: torch, torchvision, the oldest and newest Python 3, CUDA, `*` if the build is
/// on the default index, and its architectures.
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

/// A line of [`HISTORY`].
struct Build {
    release: &'static str,
    torchvision: Option<&'static str>,
    /// Like `cp36.cp37`.
    python_tag: String,
    /// Empty for a CPU build.
    cuda: &'static str,
    is_on_default_index: bool,
    archs: String,
}

impl Build {
    fn parse(line: &'static str) -> Self {
        let columns: Vec<_> = line.split_whitespace().collect();
        let oldest: u8 = columns[2].parse().unwrap();
        let newest: u8 = columns[3].parse().unwrap();
        let pythons: Vec<_> = (oldest..=newest)
            .map(|minor| format!("cp3{minor}"))
            .collect();
        Self {
            release: columns[0],
            torchvision: Some(columns[1]).filter(|&version| version != "-"),
            python_tag: pythons.join("."),
            cuda: columns[4].trim_start_matches("cpu"),
            is_on_default_index: columns[5] == "*",
            archs: columns[6..].join(" "),
        }
    }

    fn variant(&self) -> String {
        if self.cuda.is_empty() {
            "cpu".to_owned()
        } else {
            format!("cu{}", self.cuda.replace('.', ""))
        }
    }

    /// Like `+cu111`. The variants of the oldest releases have none, and so share a file name.
    fn local_version(&self) -> String {
        if self.is_on_default_index || matches!(self.release, "0.4.0" | "1.1.0") {
            String::new()
        } else {
            format!("+{}", self.variant())
        }
    }

    fn wheels(&self) -> Vec<Wheel> {
        let release = self.release;
        let local = self.local_version();
        let mut framework = torch(&format!("{release}{local}"), self.cuda, &self.archs);
        if release == "2.1.0" {
            framework = framework.needs("triton==2.1.0");
        }
        let mut wheels = vec![framework];
        if let Some(version) = self.torchvision {
            let vision = format!("torchvision {version}{local}");
            let audio = format!("torchaudio {release}{local}");
            wheels.push(companion(&vision, release, self.cuda, &self.archs).needs("numpy"));
            wheels.push(companion(&audio, release, self.cuda, &self.archs));
        }
        wheels
    }

    fn publish(&self, server: &Server) {
        let tag = format!("{}-none-manylinux1_x86_64", self.python_tag);
        for wheel in self.wheels() {
            let wheel = wheel.tag(&tag);
            if self.is_on_default_index {
                server.add(&wheel);
            } else {
                server.add_variant(&self.variant(), &wheel);
            }
        }
    }
}

/// The default index and the PyTorch index, with every release up to and including `newest`.
pub fn torch_history(newest: &str) -> Server {
    let server = Server::with(["numpy 1.26.4", "numpy 2.2.0", "triton 2.1.0"].map(Wheel::new));
    let builds: Vec<_> = HISTORY.trim().lines().map(Build::parse).collect();
    let last = builds.iter().rposition(|build| build.release == newest);
    for build in &builds[..=last.unwrap()] {
        build.publish(&server);
    }
    server
}
