//! A build's record: the files in which it says how it was compiled, such as `torch/version.py`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::cuda::{Arch, Capability, GpuCode, Suffix, Toolkit};
use crate::model::{Facts, Library, PackageRules, Provenance, Version};

/// What a build's record says, given the text of its files by path. The facts count as probed when
/// it lists the build's architectures, or says that it has no CUDA.
pub fn record_facts(records: &BTreeMap<String, String>, rules: &PackageRules) -> Facts {
    let text_of = |path: &Option<String>| records.get(path.as_ref()?).map(String::as_str);
    let mut facts = Facts::default();

    if let Some(source) = text_of(&rules.record.version)
        && let Some(cuda) = assigned_value(source, "cuda")
    {
        facts.toolkit = cuda.parse().ok();
        if cuda == "None" {
            facts.provenance = Provenance::Probed;
        }
    }
    if let Some(code) = text_of(&rules.record.flags).map(parse_gencode_flags)
        && code.has_kernels()
    {
        facts.provenance = Provenance::Probed;
        facts.libraries.push(Library {
            code,
            ..Library::default()
        });
    }
    if let Some(text) = text_of(&rules.record.abi) {
        // Builds that no longer mention the flag have the new ABI.
        facts.cxx11abi = Some(!text.contains("_GLIBCXX_USE_CXX11_ABI=0"));
    }
    if let Some(json) = text_of(&rules.record.built_for)
        && let Ok(build_info) = serde_json::from_str::<Value>(json)
    {
        let versions = &build_info["version"];
        facts.toolkit = facts.toolkit.or_else(|| toolkit_in(versions));
        facts.built_for = torch_release_in(versions);
    }
    facts
}

/// The value in a line of Python such as `cuda: Optional[str] = '12.8'`.
fn assigned_value<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    for line in source.lines() {
        let Some((target, value)) = line.split_once('=') else {
            continue;
        };
        let variable = target.split(':').next().unwrap_or_default();
        if variable.trim() == name {
            return Some(value.trim().trim_matches(['\'', '"']));
        }
    }
    None
}

/// `"cuda": 1208` is 12.8.
fn toolkit_in(versions: &Value) -> Option<Toolkit> {
    let number = versions["cuda"].as_u64()?;
    Some(Toolkit::new((number / 100) as u8, (number % 100) as u8))
}

/// `"torch": "2.1.0+cu121"` and `"torch": "2.1.0a0"` are both 2.1.0.
fn torch_release_in(versions: &Value) -> Option<Version> {
    let release = versions["torch"].as_str()?.split(['+', 'a']).next()?;
    release.parse().ok()
}

/// Reads `-gencode;arch=compute_90a,code=sm_90a`, and `code=compute_120` for PTX.
fn parse_gencode_flags(text: &str) -> GpuCode {
    let mut code = GpuCode::default();
    for rest in text.split("code=").skip(1) {
        let value = rest.split([';', ' ', '\n']).next().unwrap_or_default();
        for name in value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            if let Some(arch) = name.strip_prefix("sm_").and_then(parse_arch) {
                code.sass.insert(arch);
            } else if let Some(arch) = name.strip_prefix("compute_").and_then(parse_arch) {
                code.ptx.insert(arch);
            }
        }
    }
    code
}

/// `90a` is 9.0a.
fn parse_arch(text: &str) -> Option<Arch> {
    let digits = text.trim_end_matches(['a', 'f']);
    let capability = Capability::from_number(digits.parse().ok()?)?;
    let suffix = match &text[digits.len()..] {
        "a" => Suffix::Exact,
        "f" => Suffix::Family,
        _ => Suffix::Plain,
    };
    Some(Arch { capability, suffix })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(path: &str, text: &str) -> Facts {
        let mut rules = PackageRules::default();
        rules.record.version = Some("version.py".to_owned());
        rules.record.flags = Some("flags.h".to_owned());
        rules.record.built_for = Some("build.json".to_owned());
        let records = BTreeMap::from([(path.to_owned(), text.to_owned())]);
        record_facts(&records, &rules)
    }

    #[test]
    fn gencode_flags_give_machine_code_and_ptx() {
        let code = parse_gencode_flags(
            "-gencode;arch=compute_90a,code=sm_90a;\
             -gencode;arch=compute_120,code=[sm_120,compute_120]",
        );
        assert_eq!(code.sass.to_string(), "9.0a 12.0");
        assert_eq!(code.ptx.to_string(), "12.0");
    }

    #[test]
    fn a_list_of_architectures_makes_the_facts_probed() {
        let facts = facts("flags.h", "code=sm_75");
        assert_eq!(facts.provenance, Provenance::Probed);
    }

    #[test]
    fn a_build_without_cuda_is_probed() {
        let facts = facts("version.py", "cuda = None");
        assert_eq!(facts.provenance, Provenance::Probed);
    }

    #[test]
    fn a_toolkit_alone_does_not_make_the_facts_probed() {
        let facts = facts("version.py", "debug = False\ncuda: Optional[str] = '12.8'");
        assert_eq!(facts.toolkit, Some(Toolkit::new(12, 8)));
        assert_eq!(facts.provenance, Provenance::Declared);
    }

    #[test]
    fn an_extension_names_its_torch_and_toolkit() {
        let json = r#"{"version": {"cuda": 1208, "torch": "2.7.0+cu128"}}"#;
        let facts = facts("build.json", json);
        assert_eq!(facts.built_for.unwrap().to_string(), "2.7.0");
        assert_eq!(facts.toolkit, Some(Toolkit::new(12, 8)));
    }
}
