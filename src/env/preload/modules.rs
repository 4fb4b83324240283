//! The names by which a wheel is imported.

use std::collections::BTreeSet;

/// Its outermost packages and its top-level modules, given its paths in `site-packages`. In a
/// namespace that wheels share, that is `jax_plugins.xla_cuda12` and not `jax_plugins`.
///
/// Each is made of identifiers, so it can stand in Python source as it is.
pub fn importable_names<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names = BTreeSet::new();
    for path in paths {
        if let Some(folder) = path.strip_suffix("/__init__.py") {
            names.insert(folder.replace('/', "."));
        } else if !path.contains('/') && (path.ends_with(".py") || path.ends_with(".so")) {
            names.extend(path.split('.').next().map(str::to_owned));
        }
    }
    let is_nested = |name: &str| {
        let mut parents = name.match_indices('.').map(|(dot, _)| &name[..dot]);
        parents.any(|parent| names.contains(parent))
    };
    names
        .iter()
        .filter(|name| !is_nested(name) && name.split('.').all(is_identifier))
        .cloned()
        .collect()
}

fn is_identifier(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(paths: &str) -> String {
        importable_names(paths.split(' ')).join(" ")
    }

    #[test]
    fn a_namespace_is_not_the_wheels_own() {
        let paths = "space/a/__init__.py space/a/b/__init__.py a.libs/libx.so";
        assert_eq!(names(paths), "space.a");
    }

    #[test]
    fn a_top_level_extension_goes_by_its_module_name() {
        assert_eq!(names("_a.cpython-311-x86_64-linux-gnu.so b.py"), "_a b");
    }

    #[test]
    fn a_name_that_would_break_out_of_a_string_is_left_out() {
        assert_eq!(names("a');boom('/__init__.py"), "");
    }
}
