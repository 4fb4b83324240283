//! A GPU's name as a person, Slurm or `nvidia-smi` writes it, split into the words that matter.

/// No product's name has more words.
const LONGEST_PHRASE: usize = 6;

/// The gigabytes of memory that GPUs are sold with.
const MEMORY_SIZES: [&str; 20] = [
    "4", "6", "8", "10", "11", "12", "16", "20", "24", "32", "40", "48", "64", "80", "94", "96",
    "141", "144", "180", "192",
];
/// Those that sites write without a unit.
const BARE_SIZES: [&str; 4] = ["16", "32", "40", "80"];

pub struct GpuName<'a> {
    pub typed: &'a str,
    /// In lower case, without brands, form factors, memory sizes and MIG profiles.
    words: Vec<String>,
}

/// Consecutive words of a name.
pub struct Phrase {
    /// The words, with nothing between them.
    pub key: String,
    /// The last word may be the start of a longer one, as in `RTX A40...`.
    may_continue: bool,
}

impl Phrase {
    /// Could it stand for this alias of a product?
    pub fn may_be(&self, alias: &str) -> bool {
        alias == self.key || (self.may_continue && alias.starts_with(&self.key))
    }
}

impl<'a> GpuName<'a> {
    pub fn new(typed: &'a str) -> Self {
        let words = typed
            .to_lowercase()
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !is_size(word))
            .map(model_part)
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect();
        Self { typed, words }
    }

    /// All of its words, with nothing between them.
    pub fn key(&self) -> String {
        self.words.concat()
    }

    /// The table of `nvidia-smi` shortens long names.
    pub fn is_cut_off(&self) -> bool {
        self.typed.ends_with("...") || self.typed.ends_with('…')
    }

    /// Is it like `Tesla K40m`, and not like `k40m`?
    pub fn is_written_out(&self) -> bool {
        self.typed.contains(' ')
            && self.typed.contains(|c: char| c.is_ascii_uppercase())
            && !self.is_cut_off()
    }

    /// The longest first, and from left to right among those of one length.
    pub fn phrases(&self) -> Vec<Phrase> {
        let count = self.words.len();
        let is_cut_after_last_word = self.is_cut_after_last_word();
        let mut phrases = Vec::new();
        for length in (1..=count.min(LONGEST_PHRASE)).rev() {
            for end in length..=count {
                phrases.push(Phrase {
                    key: self.words[end - length..end].concat(),
                    may_continue: is_cut_after_last_word && end == count,
                });
            }
        }
        phrases
    }

    /// Each way to take a memory size off the end of a word: `a100` for `a10080gb`.
    pub fn without_glued_sizes(&self) -> impl Iterator<Item = &str> {
        self.words.iter().flat_map(|word| {
            let (number, sizes) = match without_unit(word) {
                Some(number) => (number, &MEMORY_SIZES[..]),
                None => (word.as_str(), &BARE_SIZES[..]),
            };
            let models = sizes
                .iter()
                .filter_map(move |size| number.strip_suffix(size));
            // A model may itself end like a size, and an unknown `P4080` is no P40.
            models.filter(move |model| number != word || model.len() > "p40".len())
        })
    }

    /// True for `RTX A40...`, and false for `P100-PCIE...`, whose last word that matters is whole.
    fn is_cut_after_last_word(&self) -> bool {
        let lower = self.typed.to_lowercase();
        let before_dots = lower.trim_end_matches(['.', '…', ' ']);
        self.is_cut_off()
            && self
                .words
                .last()
                .is_some_and(|word| before_dots.ends_with(word))
    }
}

/// A memory size such as `80gb`, or a MIG profile's share such as `3g`.
fn is_size(word: &str) -> bool {
    without_unit(word).is_some_and(|number| number.parse::<u8>().is_ok())
}

fn without_unit(word: &str) -> Option<&str> {
    ["gb", "g", "gib"]
        .iter()
        .find_map(|unit| word.strip_suffix(unit))
}

/// `v100` for `teslav100sxm2`.
fn model_part(mut word: &str) -> &str {
    for brand in ["nvidia", "geforce", "tesla"] {
        word = word.strip_prefix(brand).unwrap_or(word);
    }
    for form_factor in ["sxm", "pcie"] {
        if let Some((model, _)) = word.split_once(form_factor) {
            word = model;
        }
    }
    // Slurm sites also write `980gtx`.
    for product_line in ["gtx", "rtx"] {
        if let Some(number) = word.strip_suffix(product_line)
            && number.parse::<u16>().is_ok()
        {
            return number;
        }
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brands_form_factors_and_sizes_are_dropped() {
        assert_eq!(GpuName::new("NVIDIA TeslaV100SXM2-32GB_3g").words, ["v100"]);
    }

    #[test]
    fn longer_phrases_come_first() {
        let phrases = GpuName::new("a b c").phrases();
        let keys: Vec<_> = phrases.into_iter().map(|phrase| phrase.key).collect();
        assert_eq!(keys, ["abc", "ab", "bc", "a", "b", "c"]);
    }

    #[test]
    fn only_a_word_at_the_cut_may_continue() {
        let may_be_a100 = |typed| GpuName::new(typed).phrases()[0].may_be("a100");
        assert!(may_be_a100("A10..."));
        assert!(!may_be_a100("A10-PCIE..."));
        assert!(!may_be_a100("A10"));
    }
}
