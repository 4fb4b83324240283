use super::{PackageName, Version};
use crate::cuda::Toolkit;

/// What a build's name and local version say of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Label {
    pub toolkit: Option<Toolkit>,
    pub cpu: bool,
    /// Built for some other maker's accelerator.
    pub foreign: bool,
    /// The framework release, as far as given: `2.4`.
    pub built_for: Option<Version>,
    pub cxx11abi: Option<bool>,
}

impl Label {
    /// Reads `+cu111`, `+cpu`, `+cuda11.cudnn82`, `+cu12torch2.4cxx11abiTRUE`, `+pt24cu121`, `-cu12` and `-cuda11x`.
    pub fn read(name: &PackageName, version: &Version) -> Self {
        let text = version.to_string();
        let local = text.split_once('+').map_or("", |(_, local)| local);
        let cuda = |text: &str| {
            ["cuda", "cu"]
                .iter()
                .find_map(|word| Toolkit::from_digits(&digits_after(text, word, false)?))
        };
        let in_name = name
            .as_str()
            .split('-')
            .skip(1)
            .filter(|part| part.starts_with("cu"))
            .find_map(cuda);
        let spelled = digits_after(local, "torch", true).and_then(|release| release.parse().ok());
        // `pt113` is 1.13 and `pt210` is 2.10: the major has one digit.
        let packed = digits_after(local, "pt", false).and_then(|digits| {
            let (major, minor) = digits.split_at_checked(1)?;
            Some(Version::new([
                major.parse::<u64>().ok()?,
                minor.parse().ok()?,
            ]))
        });
        Self {
            toolkit: cuda(local).or(in_name),
            cpu: local.contains("cpu"),
            foreign: ["rocm", "xpu"].iter().any(|maker| local.contains(maker)),
            built_for: spelled.or(packed),
            cxx11abi: local
                .split_once("cxx11abi")
                .map(|(_, flag)| flag.starts_with("true")),
        }
    }
}

/// The number that follows `word`, where `word` starts a token.
fn digits_after(text: &str, word: &str, dotted: bool) -> Option<String> {
    text.match_indices(word).find_map(|(start, _)| {
        let (before, rest) = text.split_at(start);
        let digits: String = rest[word.len()..]
            .chars()
            .take_while(|&c| c.is_ascii_digit() || (dotted && c == '.'))
            .collect();
        let starts_token = !before.ends_with(|c: char| c.is_ascii_alphabetic());
        (starts_token && !digits.is_empty()).then(|| digits.trim_end_matches('.').to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, version: &str) -> String {
        let label = Label::read(&name.parse().unwrap(), &version.parse().unwrap());
        let show = |value: Option<String>| value.unwrap_or_else(|| "-".into());
        let parts = [
            show(label.toolkit.map(|it| it.to_string())),
            show(label.built_for.map(|it| it.to_string())),
            show(label.cxx11abi.map(|it| it.to_string())),
        ];
        parts.join(" ")
    }

    #[test]
    fn local_versions_name_the_toolkit_and_the_framework() {
        assert_eq!(
            read("flash-attn", "2.8.3+cu12torch2.4cxx11abiTRUE"),
            "12 2.4 true"
        );
        assert_eq!(
            read("flash-attn", "2.5.9+cu118torch2.3cxx11abiFALSE"),
            "11.8 2.3 false"
        );
        assert_eq!(read("pyg-lib", "0.4.0+pt24cu121"), "12.1 2.4 -");
        assert_eq!(read("pyg-lib", "0.4.0+pt113cu117"), "11.7 1.13 -");
        assert_eq!(read("pyg-lib", "0.6.0+pt210cpu"), "- 2.10 -");
        assert_eq!(read("jaxlib", "0.4.7+cuda11.cudnn82"), "11 - -");
        assert_eq!(read("torch", "1.7.1+cu92"), "9.2 - -");
        assert_eq!(read("cupy-cuda12x", "13.0"), "12 - -");
        assert_eq!(read("nvidia-curand-cu11", "10.3"), "11 - -");
        assert_eq!(read("triton", "3.1.0+cf34004b8acu12"), "- - -");
    }
}
