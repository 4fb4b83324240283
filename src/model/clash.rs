//! Which files break a package when another package overwrites them.
//!
//! Wheels often share a harmless file, such as a licence or an `__init__.py`. The ones that matter
//! are NVIDIA's libraries, whose wheels for two CUDA majors use the same paths.

use uv_normalize::PackageName;

use super::{Role, Rules, is_shared_library};

/// Must an install be refused because both packages own `path`, with different contents?
pub fn is_fatal_clash(
    rules: &Rules,
    first: &PackageName,
    second: &PackageName,
    path: &str,
) -> bool {
    is_vendor_library(rules, first, path) && is_vendor_library(rules, second, path)
}

/// In an environment that another installer made, is `package` broken if its `path` is overwritten?
///
/// This is wider than [`is_fatal_clash`], by the libraries of a framework's stand-ins: gpuenv only
/// ever installs one of `onnxruntime` and `onnxruntime-gpu`, while pip installs both.
pub fn breaks_if_overwritten(rules: &Rules, package: &PackageName, path: &str) -> bool {
    is_vendor_library(rules, package, path)
        || (is_shared_library(path) && is_framework_stand_in(rules, package))
}

/// Is `path` a library of a package that the catalog lists as NVIDIA's, or one of CUDA's own
/// libraries in any other package of NVIDIA's?
fn is_vendor_library(rules: &Rules, package: &PackageName, path: &str) -> bool {
    is_shared_library(path)
        && (rules.for_package(package).is(Role::Library)
            || (rules.is_vendor(package) && rules.is_cuda_library(path)))
}

fn is_framework_stand_in(rules: &Rules, package: &PackageName) -> bool {
    rules
        .stand_ins
        .iter()
        .filter(|names| names.contains(package))
        .flatten()
        .any(|name| rules.for_package(name).is(Role::Framework))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules() -> Rules {
        let text = r#"
            vendor-prefix = "nvidia-"
            cuda-libraries = ["libcudnn"]
            stand-ins = [["runtime-gpu", "runtime"], ["opencv", "opencv-headless"]]
            packages.runtime-gpu.role = "framework"
            packages.nvidia-cu11.role = "library"
            packages.nvidia-cu12.role = "library"
        "#;
        toml::from_str(text).unwrap()
    }

    fn is_fatal(first: &str, second: &str, path: &str) -> bool {
        is_fatal_clash(
            &rules(),
            &first.parse().unwrap(),
            &second.parse().unwrap(),
            path,
        )
    }

    fn breaks(package: &str, path: &str) -> bool {
        breaks_if_overwritten(&rules(), &package.parse().unwrap(), path)
    }

    #[test]
    fn listed_libraries_clash_on_any_library_and_on_nothing_else() {
        assert!(is_fatal("nvidia-cu11", "nvidia-cu12", "lib/libother.so"));
        assert!(!is_fatal("nvidia-cu11", "nvidia-cu12", "__init__.py"));
    }

    #[test]
    fn an_unlisted_vendor_package_clashes_only_on_cuda_libraries() {
        assert!(is_fatal("nvidia-cu11", "nvidia-new", "lib/libcudnn.so.9"));
        assert!(!is_fatal("nvidia-cu11", "nvidia-new", "lib/libother.so"));
    }

    #[test]
    fn a_clash_with_a_package_that_is_not_the_vendors_is_not_fatal() {
        assert!(!is_fatal("nvidia-cu11", "runtime", "lib/libcudnn.so.9"));
    }

    #[test]
    fn only_a_frameworks_stand_ins_break_when_overwritten() {
        assert!(breaks("runtime", "lib/core.so"));
        assert!(!breaks("opencv", "lib/core.so"));
    }
}
