//! GPUs by name, chip and PCI id, for when the driver cannot be asked.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::cuda::Capability;
use crate::error::{Error, ErrorCode, Result};
use crate::model::Gpu;
use crate::text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuTable {
    /// By capability: each product, with what else people call it.
    products: BTreeMap<Capability, BTreeMap<String, Vec<String>>>,
    ambiguous: BTreeMap<String, Vec<String>>,
    chips: BTreeMap<String, Chip>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Chip {
    capability: Capability,
    #[serde(default)]
    pci: String,
}

impl GpuTable {
    /// Reads a name as people type it: `rtx3090`, `Tesla K40m`, `a100_3g.20gb`, `8.6` or `sm_86`.
    pub fn find(&self, typed: &str) -> Result<Gpu> {
        let name = typed.trim();
        if let Ok(capability) = name.parse() {
            return Ok(Gpu::unnamed(capability));
        }
        let how = "give its compute capability instead, such as 8.6 (`gpuenv detect` on that machine shows it)";
        let tokens = tokens(name);
        let cut_off = name.ends_with("...") || name.ends_with('…');
        // The longest run of whole words wins, so `RTX 6000 Ada` is not `RTX 6000`, and `a100` is never `a10`.
        let spans = (1..=tokens.len().min(6))
            .rev()
            .flat_map(|length| (0..=tokens.len() - length).map(move |start| start..start + length));
        for span in spans {
            let key = tokens[span.clone()].concat();
            // The last word of a cut-off name may be half of another: `RTX A40...`.
            let may_go_on = cut_off
                && span.end == tokens.len()
                && name
                    .to_lowercase()
                    .trim_end_matches(['.', '…', ' '])
                    .ends_with(&tokens[span.end - 1]);
            let mut meanings: Vec<_> = self
                .aliases()
                .filter(|(alias, ..)| *alias == key || (may_go_on && alias.starts_with(&key)))
                .collect();
            meanings.sort_by_key(|(alias, ..)| *alias != key);
            if let Some(meanings) = self
                .ambiguous
                .get(&key)
                .filter(|_| !self.is_settled(&tokens))
            {
                return Err(Error::input(
                    ErrorCode::AmbiguousGpu,
                    format!("`{name}` may mean {}", text::join(meanings, ", or ")),
                )
                .hint("give the full name, or the compute capability"));
            }
            let Some(&(_, product, capability)) =
                meanings.first().filter(|(alias, ..)| *alias == key)
            else {
                continue;
            };
            if meanings.iter().any(|&(.., other)| other != capability) {
                break;
            }
            // A name that someone wrote out is kept, since it says more: `Tesla K40m`.
            let spelled_out =
                name.contains(' ') && name.contains(|c: char| c.is_ascii_uppercase()) && !cut_off;
            return Ok(Gpu {
                name: if spelled_out { name } else { product }.to_owned(),
                capability,
            });
        }
        if cut_off {
            return Err(Error::input(
                ErrorCode::UnknownGpu,
                format!("the GPU's name is cut off: `{name}`"),
            )
            .hint("name it with --gpu; `nvidia-smi -L` prints it whole"));
        }
        let key = tokens.concat();
        let near = text::nearest(&key, self.aliases().map(|(alias, ..)| alias))
            .filter(|near| strsim::damerau_levenshtein(&key, near) <= 2);
        let mut error = Error::input(
            ErrorCode::UnknownGpu,
            format!("`{name}` is not a GPU that gpuenv knows by name"),
        );
        error.hints.extend(
            self.aliases()
                .find(|(alias, ..)| Some(*alias) == near)
                .map(|(_, product, _)| format!("the nearest known name is {product}")),
        );
        Err(error.hint(how))
    }

    /// Do the words hold a whole product name of their own, beside an ambiguous one?
    fn is_settled(&self, tokens: &[String]) -> bool {
        self.aliases().any(|(alias, ..)| alias == tokens.concat())
    }

    fn aliases(&self) -> impl Iterator<Item = (&str, &str, Capability)> {
        self.products.iter().flat_map(|(&capability, products)| {
            products.iter().flat_map(move |(name, aliases)| {
                aliases
                    .iter()
                    .map(move |alias| (alias.as_str(), name.as_str(), capability))
            })
        })
    }

    /// By chip code. `GK110BGL` is a `GK110`.
    pub fn by_chip(&self, code: &str) -> Option<Capability> {
        Some(self.chips.get(&code.get(..5)?.to_uppercase())?.capability)
    }

    /// The chip with this PCI device id.
    pub fn by_pci(&self, device: u16) -> Option<Gpu> {
        let id = format!("{device:04x}");
        let (code, chip) = self
            .chips
            .iter()
            .find(|(_, chip)| chip.pci.split(' ').any(|known| known == id))?;
        Some(Gpu {
            name: format!("NVIDIA {code}"),
            capability: chip.capability,
        })
    }
}

/// Lower-case words, without memory sizes and MIG profiles, and split from the maker's words and form factors.
fn tokens(name: &str) -> Vec<String> {
    let lower = name.to_lowercase();
    let is_size = |word: &str| {
        ["gb", "g", "gib"].iter().any(|unit| {
            word.strip_suffix(unit)
                .is_some_and(|number| number.parse::<u8>().is_ok())
        })
    };
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && !is_size(word));
    let bare = |word: &str| {
        let word = ["nvidia", "geforce", "tesla"]
            .iter()
            .fold(word, |word, maker| word.strip_prefix(maker).unwrap_or(word));
        let word = ["sxm", "pcie"]
            .iter()
            .fold(word, |word, form| word.split(form).next().unwrap_or(word));
        // Slurm sites also write `980gtx`.
        ["gtx", "rtx"]
            .iter()
            .find_map(|line| {
                word.strip_suffix(line)
                    .filter(|number| number.parse::<u16>().is_ok())
            })
            .unwrap_or(word)
            .to_owned()
    };
    words.map(bare).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use crate::catalog::{Catalog, CatalogFiles};

    fn find(name: &str) -> Result<String, String> {
        let catalog = Catalog::of(CatalogFiles::BuiltIn, "".as_ref());
        catalog
            .gpus()
            .unwrap()
            .find(name)
            .map(|gpu| gpu.capability.to_string())
            .map_err(|error| error.message)
    }

    #[test]
    fn names_are_read_as_people_type_them() {
        for (name, capability) in [
            ("rtx3090", "8.6"),
            ("Tesla K40m", "3.5"),
            ("a100_3g.20gb", "8.0"),
            ("sm_86", "8.6"),
            ("12.0", "12.0"),
            ("NVIDIA A10", "8.6"),
            ("nvidia_h100_80gb_hbm3_3g.40gb", "9.0"),
            ("Tesla V100-SXM2-32GB", "7.0"),
            ("TITAN X (Pascal)", "6.1"),
            ("GeForce GTX TITAN X", "5.2"),
            ("NVIDIA RTX 6000 Ada Generation", "8.9"),
            ("Quadro RTX 6000", "7.5"),
            ("NVIDIA RTX PRO 6000 Blac...", "12.0"),
            ("NVIDIA GeForce RTX 3070 ...", "8.6"),
            ("Tesla P100-PCIE...", "6.0"),
            ("980gtx", "5.2"),
            ("GTX 3090", "8.6"),
            ("Telsa T4", "7.5"),
            ("GRID A800D-40C", "8.0"),
            ("A40-8Q", "8.6"),
            ("NVIDIA GH200 480GB", "9.0"),
            ("Quadro K420", "3.0"),
            ("Orin (nvgpu)", "8.7"),
        ] {
            assert_eq!(find(name).as_deref(), Ok(capability), "{name}");
        }
    }

    #[test]
    fn a_name_that_does_not_decide_is_never_guessed() {
        assert!(
            find("rtx6000")
                .unwrap_err()
                .contains("RTX 6000 Ada Generation (8.9)")
        );
        assert!(find("titanx").unwrap_err().contains("may mean"));
        assert!(find("NVIDIA GeForce ...").unwrap_err().contains("cut off"));
        assert!(find("NVIDIA A10...").unwrap_err().contains("cut off"));
        assert!(find("Radeon 7900").is_err());
    }
}
