//! Reads what a build's name and local version say of it, as in `2.8.3+cu12torch2.4cxx11abiTRUE`.

use uv_normalize::PackageName;
use uv_pep440::Version;

use crate::cuda::Toolkit;

/// What stands in the local versions of builds for AMD's and Intel's accelerators.
const FOREIGN_ACCELERATORS: [&str; 2] = ["rocm", "xpu"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Label {
    pub toolkit: Option<Toolkit>,
    pub cpu: bool,
    /// Whether it is built for an accelerator that is not NVIDIA's.
    pub foreign: bool,
    /// The framework release, as far as given: `2.4`.
    pub built_for: Option<Version>,
    pub cxx11abi: Option<bool>,
}

impl Label {
    /// Reads local versions such as `+cu111`, `+cpu`, `+cuda11.cudnn82` and `+pt24cu121`, and names
    /// that end like `-cu12` and `-cuda11x`.
    pub fn read(name: &PackageName, version: &Version) -> Self {
        // A normalized version is in lower case.
        let version = version.to_string();
        let local = version.split_once('+').map_or("", |(_, local)| local);
        Self {
            toolkit: toolkit_in(local).or_else(|| toolkit_in_name(name)),
            cpu: local.contains("cpu"),
            foreign: FOREIGN_ACCELERATORS.iter().any(|word| local.contains(word)),
            built_for: dotted_torch_release(local).or_else(|| packed_torch_release(local)),
            cxx11abi: local
                .split_once("cxx11abi")
                .map(|(_, flag)| flag.starts_with("true")),
        }
    }
}

fn toolkit_in(text: &str) -> Option<Toolkit> {
    ["cuda", "cu"]
        .iter()
        .find_map(|word| Toolkit::from_digits(number_after(text, word, is_digit)?))
}

fn toolkit_in_name(name: &PackageName) -> Option<Toolkit> {
    name.as_str()
        .split('-')
        .skip(1)
        .filter(|part| part.starts_with("cu"))
        .find_map(toolkit_in)
}

/// `torch2.4`.
fn dotted_torch_release(local: &str) -> Option<Version> {
    let release = number_after(local, "torch", |c| is_digit(c) || c == '.')?;
    release.trim_end_matches('.').parse().ok()
}

/// `pt113` is 1.13 and `pt210` is 2.10: the major has one digit.
fn packed_torch_release(local: &str) -> Option<Version> {
    let (major, minor) = number_after(local, "pt", is_digit)?.split_at_checked(1)?;
    let release: [u64; 2] = [major.parse().ok()?, minor.parse().ok()?];
    Some(Version::new(release))
}

/// The first number that follows `word`, where `word` is not the end of a longer one.
fn number_after<'a>(text: &'a str, word: &str, in_number: fn(char) -> bool) -> Option<&'a str> {
    text.match_indices(word)
        .filter(|(start, _)| !text[..*start].ends_with(|c: char| c.is_ascii_alphabetic()))
        .filter_map(|(start, _)| text[start + word.len()..].split(|c| !in_number(c)).next())
        .find(|number| !number.is_empty())
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, version: &str) -> String {
        let label = Label::read(&name.parse().unwrap(), &version.parse().unwrap());
        let show = |value: Option<String>| value.unwrap_or_else(|| "-".into());
        let parts = [
            show(label.toolkit.map(|value| value.to_string())),
            show(label.built_for.map(|value| value.to_string())),
            show(label.cxx11abi.map(|value| value.to_string())),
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

    #[test]
    fn another_vendors_build_is_foreign_and_not_for_cpus() {
        let label = Label::read(&"torch".parse().unwrap(), &"2.4+rocm6.1".parse().unwrap());
        let expected = Label {
            foreign: true,
            ..Label::default()
        };
        assert_eq!(label, expected);
    }
}
