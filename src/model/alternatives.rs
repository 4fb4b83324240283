//! Libraries of which a wheel has one for each CUDA version, torch or GPU, and loads just one.
//!
//! Their paths differ only in that number: `libops_cuda118.so` and `libops_cuda124.so`,
//! `libops_pytorch_2.1.0.so` and `libops_pytorch_2.2.1.so`, or `sm90/ops.so` and `sm100/ops.so`.

use std::collections::BTreeMap;

use super::{Facts, Library};
use crate::text::regex;

/// Puts alternatives together, and each other library by itself, in the order of `items`.
pub fn group_alternatives<'a, T>(
    items: impl IntoIterator<Item = &'a T>,
    path: impl Fn(&T) -> &str,
) -> Vec<Vec<&'a T>> {
    let mut positions = BTreeMap::new();
    let mut sets: Vec<Vec<&T>> = Vec::new();
    for item in items {
        let mut position = sets.len();
        if let Some(pattern) = pattern(path(item)) {
            position = *positions.entry(pattern).or_insert(position);
        }
        match sets.get_mut(position) {
            Some(set) => set.push(item),
            None => sets.push(vec![item]),
        }
    }
    sets
}

/// Do alternatives among its libraries serve different CUDA majors? Then it has none of its own.
pub fn spans_cuda_majors(facts: &Facts) -> bool {
    let sets = group_alternatives(&facts.libraries, |library| &library.name);
    sets.iter().any(|set| {
        let major = |library: &&Library| Some(library.code.toolkit?.major);
        let majors = || set.iter().filter_map(major);
        majors().min() != majors().max()
    })
}

/// The path without the numbers that select it, if it has any.
fn pattern(path: &str) -> Option<String> {
    let selector = regex!(r"(^|[/_.-])(cuda|cu|pytorch|torch|pt|sm)[_-]?[0-9]+([._][0-9]+)*[af]?");
    selector
        .is_match(path)
        .then(|| selector.replace_all(path, "$1$2").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_sets(paths: &[&str]) -> usize {
        group_alternatives(paths, |path| path).len()
    }

    #[test]
    fn paths_that_differ_in_a_toolkit_a_torch_or_a_gpu_are_alternatives() {
        for paths in [
            ["b/libb_cuda118.so", "b/libb_cuda130.so"],
            ["core/cu12/_x.so", "core/cu13/_x.so"],
            ["d/libg_pytorch_2.0.1.so", "d/libg_pytorch_2.2.0.so"],
            ["t/addon_torch28-cuda.so", "t/addon_torch29-cuda.so"],
            ["k/sm90/ops.abi3.so", "k/sm100/ops.abi3.so"],
        ] {
            assert_eq!(count_sets(&paths), 1, "{paths:?}");
        }
    }

    #[test]
    fn other_numbers_and_other_names_make_no_alternatives() {
        for paths in [
            ["v/_fa2_C.so", "v/_fa3_C.so"],
            ["a/opt1.so", "a/opt2.so"],
            ["a/attention_sm80.so", "a/gemm_sm90.so"],
            ["", ""],
        ] {
            assert_eq!(count_sets(&paths), 2, "{paths:?}");
        }
    }
}
