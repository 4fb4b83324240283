//! `gpus.toml`: GPUs by name, chip and PCI id, for when the driver cannot be asked.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::gpu_name::GpuName;
use crate::cuda::Capability;
use crate::error::{Error, ErrorCode, Result};
use crate::model::Gpu;
use crate::text;

/// A known name is suggested if it is at most this many edits away.
const MAX_TYPOS: usize = 2;
/// A chip's code without the suffix of its revision: `GK110`.
const CHIP_CODE_LENGTH: usize = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuTable {
    /// For each capability, its products, each with its aliases.
    products: BTreeMap<Capability, BTreeMap<String, Vec<String>>>,
    /// Aliases that several products share, each with the descriptions of those.
    ambiguous: BTreeMap<String, Vec<String>>,
    chips: BTreeMap<String, Chip>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Chip {
    capability: Capability,
    /// Device ids in hex, with spaces between.
    #[serde(default)]
    pci: String,
}

/// One way to write a product's name, in lower case and without spaces: `rtx3090`.
struct Alias<'a> {
    key: &'a str,
    product: &'a str,
    capability: Capability,
}

impl GpuTable {
    /// Reads a name as people type it: `rtx3090`, `Tesla K40m`, `a100_3g.20gb`, `8.6` or `sm_86`.
    pub fn find(&self, typed: &str) -> Result<Gpu> {
        let typed = typed.trim();
        if let Ok(capability) = typed.parse() {
            return Ok(Gpu::unnamed(capability));
        }
        let name = GpuName::new(typed);
        // The longest run of whole words wins, so `RTX 6000 Ada` is not `RTX 6000`, and `a100` is
        // never `a10`.
        for phrase in name.phrases() {
            self.refuse_if_ambiguous(&name, &phrase.key)?;
            let Some(alias) = self.alias(&phrase.key) else {
                continue;
            };
            let is_undecided = self
                .aliases()
                .any(|other| phrase.may_be(other.key) && other.capability != alias.capability);
            if is_undecided {
                break;
            }
            // A name that is written out says more than the product's does: `Tesla K40m`.
            let shown = if name.is_written_out() {
                typed
            } else {
                alias.product
            };
            return Ok(Gpu {
                name: shown.to_owned(),
                capability: alias.capability,
            });
        }
        self.before_size(&name)
            .ok_or_else(|| self.unknown_gpu(&name))
    }

    /// Slurm sites run a product and its memory together, as in `a10080gb`.
    fn before_size(&self, name: &GpuName) -> Option<Gpu> {
        let mut aliases = name.without_glued_sizes().filter_map(|key| self.alias(key));
        let first = aliases.next()?;
        let agree = aliases.all(|other| other.capability == first.capability);
        agree.then(|| Gpu {
            name: first.product.to_owned(),
            capability: first.capability,
        })
    }

    /// An ambiguous phrase does no harm if the name as a whole is one product's.
    fn refuse_if_ambiguous(&self, name: &GpuName, key: &str) -> Result<()> {
        if let Some(meanings) = self.ambiguous.get(key)
            && self.alias(&name.key()).is_none()
        {
            let meanings = text::join(meanings, ", or ");
            let message = format!("`{}` may mean {meanings}", name.typed);
            return Err(Error::input(ErrorCode::AmbiguousGpu, message)
                .hint("give the full name, or the compute capability"));
        }
        Ok(())
    }

    fn unknown_gpu(&self, name: &GpuName) -> Error {
        let typed = name.typed;
        if name.is_cut_off() {
            let message = format!("the GPU's name is cut off: `{typed}`");
            return Error::input(ErrorCode::UnknownGpu, message)
                .hint("name it with --gpu; `nvidia-smi -L` prints it whole");
        }
        let message = format!("`{typed}` is not a GPU that gpuenv knows by name");
        let mut error = Error::input(ErrorCode::UnknownGpu, message);
        if let Some(nearest) = self.nearest_alias(&name.key()) {
            error = error.hint(format!("the nearest known name is {}", nearest.product));
        }
        error.hint(
            "give its compute capability instead, such as 8.6 (`gpuenv detect` on that machine \
             shows it)",
        )
    }

    fn nearest_alias(&self, key: &str) -> Option<Alias<'_>> {
        let nearest = text::nearest(key, self.aliases().map(|alias| alias.key))?;
        if strsim::damerau_levenshtein(key, nearest) > MAX_TYPOS {
            return None;
        }
        self.alias(nearest)
    }

    fn alias(&self, key: &str) -> Option<Alias<'_>> {
        self.aliases().find(|alias| alias.key == key)
    }

    fn aliases(&self) -> impl Iterator<Item = Alias<'_>> {
        self.products.iter().flat_map(|(&capability, products)| {
            products.iter().flat_map(move |(product, keys)| {
                keys.iter().map(move |key| Alias {
                    key,
                    product,
                    capability,
                })
            })
        })
    }

    /// By a chip's code. `GK110BGL` is a `GK110`.
    pub fn by_chip(&self, code: &str) -> Option<Capability> {
        let code = code.get(..CHIP_CODE_LENGTH)?.to_uppercase();
        Some(self.chips.get(&code)?.capability)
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

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use super::*;
    use crate::catalog::CatalogFiles;

    static TABLE: LazyLock<GpuTable> =
        LazyLock::new(|| CatalogFiles::BuiltIn.parse("gpus.toml").unwrap());

    fn find(name: &str) -> Result<String, String> {
        match TABLE.find(name) {
            Ok(gpu) => Ok(gpu.capability.to_string()),
            Err(error) => Err(error.message),
        }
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
            ("a10080gb", "8.0"),
            ("a1024gb", "8.6"),
            ("v100s32g", "7.0"),
            ("nvidia_h10080", "9.0"),
            ("gpu_h200141gb", "9.0"),
            ("GeForce 940MX", "5.0"),
            ("NVIDIA GeForce MX130", "5.0"),
            ("GeForce MX 450", "7.5"),
            ("Quadro M1200", "5.0"),
            ("Quadro M2000M", "5.0"),
            ("Quadro M2000", "5.2"),
        ] {
            assert_eq!(find(name).as_deref(), Ok(capability), "{name}");
        }
    }

    #[test]
    fn an_ambiguous_name_is_refused_with_its_meanings() {
        let message = find("rtx6000").unwrap_err();
        assert!(message.contains("RTX 6000 Ada Generation (8.9)"));
        assert!(find("titanx").unwrap_err().contains("may mean"));
    }

    #[test]
    fn a_name_that_is_cut_off_too_early_is_never_guessed() {
        assert!(find("NVIDIA GeForce ...").unwrap_err().contains("cut off"));
        assert!(find("NVIDIA A10...").unwrap_err().contains("cut off"));
    }

    #[test]
    fn another_vendors_gpu_is_unknown() {
        assert!(find("Radeon 7900").is_err());
    }

    #[test]
    fn a_typo_gets_the_nearest_name_as_a_hint() {
        let hints = TABLE.find("rxt3090").unwrap_err().hints;
        assert!(hints[0].ends_with("RTX 3090"), "{hints:?}");
    }

    #[test]
    fn only_a_name_that_is_written_out_is_kept() {
        assert_eq!(TABLE.find("Tesla K40m").unwrap().name, "Tesla K40m");
        assert!(TABLE.find("rtx3090").unwrap().name.ends_with("RTX 3090"));
    }

    #[test]
    fn a_chips_revision_is_ignored() {
        assert_eq!(TABLE.by_chip("gk110bgl"), Some(Capability::new(3, 5)));
    }
}
