//! A Slurm node's features: the one that tells its GPU, and whether they meet a constraint.

use crate::catalog::GpuTable;
use crate::error::ErrorCode;

/// Words that mark a feature as one about the GPU, although they name no product.
const GPU_WORDS: [&str; 12] = [
    "kepler",
    "maxwell",
    "pascal",
    "volta",
    "turing",
    "ampere",
    "ada",
    "lovelace",
    "hopper",
    "blackwell",
    "rubin",
    "tesla",
];

/// The features of a node, in the site's order.
pub struct Features<'a>(Vec<&'a str>);

impl<'a> Features<'a> {
    /// Reads `skylake,v100`, or `(null)` for none.
    pub fn parse(list: &'a str) -> Self {
        let names = list.split(',').map(str::trim);
        Self(
            names
                .filter(|name| !name.is_empty() && *name != "(null)")
                .collect(),
        )
    }

    /// The feature that says most about the node's GPU.
    pub fn gpu_feature(&self, table: &GpuTable) -> Option<&'a str> {
        let telling = self
            .0
            .iter()
            .filter_map(|name| Some((Tells::of(name, table)?, *name)));
        telling
            .min_by_key(|(tells, _)| *tells)
            .map(|(_, name)| name)
    }

    /// Slurm reads `a&b|c` from left to right. Counts and brackets are left for it to judge.
    pub fn may_satisfy(&self, constraint: &str) -> bool {
        if constraint.contains(['(', '[', '*']) {
            return true;
        }
        const OPERATORS: [char; 3] = ['&', ',', '|'];
        let operators = ["&"].into_iter().chain(constraint.matches(OPERATORS));
        let terms = operators.zip(constraint.split(OPERATORS));
        terms.fold(true, |so_far, (operator, name)| {
            let has = self.0.contains(&name.trim());
            if operator == "|" {
                so_far || has
            } else {
                so_far && has
            }
        })
    }
}

/// What a feature tells of a GPU, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tells {
    Product,
    /// An ambiguous name such as `rtx6000`, or a generation such as `volta`.
    Family,
    /// Only that it is about the GPU: `gpu_b`.
    Kind,
}

impl Tells {
    fn of(feature: &str, table: &GpuTable) -> Option<Self> {
        let lower = feature.to_lowercase();
        let mut words = lower.split(|c: char| !c.is_ascii_alphanumeric());
        // A CPU's or a system's number is no GPU's: `e5-2080`, `8.6`.
        let is_number_alone = |name: &str| lower.split(['-', '_']).any(|word| word == name);
        match table.find(&lower) {
            Ok(gpu) => {
                let model = gpu.name.rsplit(' ').next().unwrap_or_default();
                let is_numeric = !model.contains(char::is_alphabetic);
                let has_gpu_word = ["gpu", "tx", "geforce", "nv"]
                    .iter()
                    .any(|word| lower.contains(word));
                let is_in_doubt = is_numeric && is_number_alone(model) && !has_gpu_word;
                (!is_in_doubt).then_some(Self::Product)
            }
            Err(error) if error.code == ErrorCode::AmbiguousGpu => Some(Self::Family),
            Err(_) if words.any(|word| GPU_WORDS.contains(&word)) => Some(Self::Family),
            Err(_) => {
                let is_about_gpu = lower.contains("gpu") && !["gpu", "gpus"].contains(&&*lower);
                is_about_gpu.then_some(Self::Kind)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    fn gpu_feature(list: &str) -> Option<&str> {
        let catalog = Catalog::load(None, None).unwrap();
        Features::parse(list).gpu_feature(catalog.gpus().unwrap())
    }

    #[test]
    fn a_product_comes_before_a_generation_and_that_before_a_label() {
        assert_eq!(
            gpu_feature("gpu_b,volta,GPU_SKU:V100_SXM2"),
            Some("GPU_SKU:V100_SXM2")
        );
        assert_eq!(gpu_feature("gpu,gpu_b,volta"), Some("volta"));
        assert_eq!(gpu_feature("gpu,gpu_b"), Some("gpu_b"));
    }

    #[test]
    fn a_bare_number_is_not_taken_for_a_gpu() {
        assert_eq!(gpu_feature("intel,8.6,mem_750,ib"), None);
        assert_eq!(gpu_feature("mem_750,rtx_3090"), Some("rtx_3090"));
    }

    #[test]
    fn a_constraint_is_read_from_left_to_right() {
        let features = Features::parse("a,b");
        let met = ["a", "c", "a&b", "a,c", "c|b", "a|b&c"].map(|one| features.may_satisfy(one));
        assert_eq!(met, [true, false, true, false, true, false]);
    }
}
