//! Telling a shared library by its name.

/// Does the path name a shared library, such as `lib/libcudnn.so` or `lib/libcudnn.so.9`?
pub fn is_shared_library(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_version = |text: &str| text.bytes().all(|c| c.is_ascii_digit() || c == b'.');
    name.ends_with(".so")
        || name
            .split_once(".so.")
            .is_some_and(|(_, version)| is_version(version))
}

/// `libcudnn` for `libcudnn.so.9`, `libcudnn.so` and `libcudnn`.
pub fn library_stem(name: &str) -> &str {
    name.split_once(".so").map_or(name, |(stem, _)| stem)
}

/// Is this the library through which programs reach NVIDIA's driver?
pub fn is_driver_library(name: &str) -> bool {
    name.starts_with("libcuda.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_may_have_a_version_after_its_extension() {
        assert!(is_shared_library("a/_C.abi3.so"));
        assert!(is_shared_library("a/libcublas.so.12.1"));
    }

    #[test]
    fn other_files_with_so_in_their_path_are_not_libraries() {
        assert!(!is_shared_library("a/libx.so.sig"));
        assert!(!is_shared_library("lib/libcudnn.so.9.txt"));
        assert!(!is_shared_library("a.so/readme"));
    }
}
