//! The variables that tell a CUDA extension's build what to compile for. With them, it needs no GPU
//! on the machine that builds it.

use std::collections::BTreeMap;

use super::nvcc::Nvcc;
use crate::machine::Limits;
use crate::model::NvccRequest;
use crate::settings::variables;
use crate::text;

/// What one compiler process may need. Those of flash-attn take about this much.
const MEMORY_PER_JOB: u64 = 4 << 30;

/// `arch_variable` is the package's own variable for its architectures, if it has one.
pub fn cuda_variables(
    request: NvccRequest,
    nvcc: Option<&Nvcc>,
    arch_variable: Option<&String>,
) -> BTreeMap<String, String> {
    let archs = request.archs(nvcc.map(|nvcc| nvcc.toolkit));
    let numbers = archs
        .iter()
        .map(|arch| format!("{}{}", arch.major, arch.minor));
    let numbers = text::join(numbers, ";");

    let mut set = BTreeMap::new();
    set.insert("TORCH_CUDA_ARCH_LIST".into(), text::join(&archs, ";"));
    set.insert("CUDAARCHS".into(), numbers.clone());
    if let Some(name) = arch_variable {
        set.insert(name.clone(), numbers);
    }
    if let Some(nvcc) = nvcc {
        set.insert("FORCE_CUDA".into(), "1".into());
        set.insert("CUDA_HOME".into(), nvcc.cuda_home.display().to_string());
    }
    if !variables::has_max_jobs() {
        set.insert("MAX_JOBS".into(), jobs_that_fit_in_memory().to_string());
    }
    set
}

fn jobs_that_fit_in_memory() -> u64 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    match Limits::read().usable_memory() {
        Some(bytes) => (bytes / MEMORY_PER_JOB).clamp(1, cores),
        None => cores,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Toolkit;
    use crate::testing::hardware;

    fn variables_for_rtx_4090(nvcc: Option<&Nvcc>) -> BTreeMap<String, String> {
        let request = NvccRequest {
            hardware: &hardware("8.9", "570"),
            framework_toolkit: Some(Toolkit::new(11, 7)),
        };
        cuda_variables(request, nvcc, None)
    }

    #[test]
    fn the_architecture_is_one_that_the_framework_knows_too() {
        let nvcc = Nvcc {
            cuda_home: "/opt/cuda".into(),
            toolkit: Toolkit::new(11, 8),
        };
        let set = variables_for_rtx_4090(Some(&nvcc));
        assert_eq!(set["TORCH_CUDA_ARCH_LIST"], "8.6");
        assert_eq!(set["CUDAARCHS"], "86");
    }

    #[test]
    fn cuda_is_not_forced_without_a_compiler() {
        assert!(!variables_for_rtx_4090(None).contains_key("FORCE_CUDA"));
    }
}
