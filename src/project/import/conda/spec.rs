//! conda's form of a requirement, `channel::name=version=build`, and its bounds in PEP 440's terms.

use rattler_conda_types::{
    EqualityOperator, LogicalOperator, MatchSpec, ParseStrictness, StrictRangeOperator, VersionSpec,
};

use crate::model::{PythonRequest, Version, VersionSpecifiers, check_requirement, newest_stretch};
use crate::text::{self, regex};

/// How many numbers a whole release of the package has on the default index.
#[derive(Clone, Copy)]
pub struct ReleaseLength(pub usize);

pub struct CondaSpec {
    /// In lower case, and without the channel.
    pub text: String,
    pub name: String,
    version: VersionSpec,
    pub has_build: bool,
}

impl CondaSpec {
    pub fn parse(written: &str) -> Result<Self, String> {
        check_requirement(written)?;
        let text = written
            .rsplit("::")
            .next()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let invalid =
            |cause: &str| format!("`{text}` is not a conda package such as numpy=1.26: {cause}");
        if text.matches('(').count() > MAX_PARENTHESES {
            return Err(invalid("it has too many parentheses"));
        }
        let spec = MatchSpec::from_str(&text, ParseStrictness::Lenient)
            .map_err(|error| invalid(&error.to_string()))?;
        let name = spec
            .name
            .as_exact()
            .ok_or_else(|| invalid("it has no name"))?;
        Ok(Self {
            name: name.as_normalized().to_owned(),
            version: spec.version.unwrap_or(VersionSpec::Any),
            has_build: spec.build.is_some(),
            text,
        })
    }

    pub fn specifiers(&self, length: ReleaseLength) -> Result<VersionSpecifiers, String> {
        let is_prefix = self.has_build || !self.text.contains("==");
        let translator = Translator { length, is_prefix };
        translator.bounds(&self.version).ok_or_else(|| {
            format!(
                "the version of `{}` has no counterpart among wheels",
                self.text
            )
        })
    }

    /// A patch release is only a floor, since that very one may not be on offer outside conda.
    pub fn python(&self) -> Result<Option<PythonRequest>, String> {
        let bounds = self.specifiers(ReleaseLength(3))?;
        match &bounds[..] {
            [] => Ok(None),
            [one] if one.to_string().starts_with("==") => match one.version().release()[..] {
                [major, minor, patch, ..] if patch > 0 => {
                    format!("~={major}.{minor}.{patch}").parse().map(Some)
                }
                [major, minor, ..] => format!("{major}.{minor}").parse().map(Some),
                _ => Ok(None),
            },
            _ => bounds.to_string().parse().map(Some),
        }
    }
}

/// The parser recurses on them.
const MAX_PARENTHESES: usize = 8;

struct Translator {
    length: ReleaseLength,
    /// Whether a short version that is "exact" to the parser means any release that starts so.
    is_prefix: bool,
}

impl Translator {
    fn bounds(&self, spec: &VersionSpec) -> Option<VersionSpecifiers> {
        let text = match spec {
            VersionSpec::Any => String::new(),
            VersionSpec::None => return None,
            VersionSpec::Group(operator, specs) => {
                let all: Option<Vec<_>> = specs.iter().map(|spec| self.bounds(spec)).collect();
                return Some(match operator {
                    LogicalOperator::And => all?.into_iter().flatten().collect(),
                    LogicalOperator::Or => newest_stretch(all?),
                });
            }
            VersionSpec::Range(operator, version) => format!("{operator}{}", release(version)?),
            VersionSpec::Exact(EqualityOperator::NotEquals, version) => {
                format!("!={}", release(version)?)
            }
            VersionSpec::Exact(EqualityOperator::Equals, version) => {
                let version = release(version)?;
                if self.is_prefix || self.length.0 > 3 {
                    self.starting_with(&version)
                } else {
                    format!("=={version}")
                }
            }
            VersionSpec::StrictRange(operator, version) => {
                let version = release(version)?;
                match operator {
                    StrictRangeOperator::StartsWith => self.starting_with(&version),
                    StrictRangeOperator::NotStartsWith => format!("!={version}.*"),
                    StrictRangeOperator::Compatible => format!("~={version}"),
                    StrictRangeOperator::NotCompatible => return None,
                }
            }
        };
        text.parse().ok()
    }

    /// conda's `=1.7` means any 1.7, and its `=1.7.0` any build of that release.
    fn starting_with(&self, version: &Version) -> String {
        if version.release().len() >= self.length.0 || version.any_prerelease() || version.is_post()
        {
            format!("=={version}")
        } else {
            format!("=={version}.*")
        }
    }
}

/// Without what a packager has added to it, as in `1.5.1_2` and `0.6.1.cu110`.
fn release(version: &impl ToString) -> Option<Version> {
    let version = version.to_string();
    let numbers = || {
        text::join(
            regex!(r"^\d+(\.\d+)*")
                .find(&version)
                .map(|found| found.as_str()),
            "",
        )
        .parse()
        .ok()
    };
    version.parse().ok().or_else(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_condas_forms_gives_the_same_bounds_for_wheels() {
        for (conda, wheels) in [
            ("pytorch::pytorch=1.7.0=py3.8_cuda11", "==1.7.0"),
            ("numpy=1.19", "==1.19.*"),
            ("numpy 1.19.*", "==1.19.*"),
            ("numpy==1.19", "==1.19"),
            ("numpy>=1.19 py38*", ">=1.19"),
            ("numpy >= 1.19", ">=1.19"),
            ("numpy >=1.20, <2", ">=1.20, <2"),
            ("numpy>=1.21.*", ">=1.21"),
            ("numpy 1.25|1.26", ">=1.25, <1.27"),
            ("numpy[version='>=1.20,<2']", ">=1.20, <2"),
            ("numpy", ""),
        ] {
            let bounds = CondaSpec::parse(conda)
                .unwrap()
                .specifiers(ReleaseLength(3));
            assert_eq!(bounds.unwrap().to_string(), wheels, "{conda}");
        }
    }

    #[test]
    fn a_patch_release_of_python_is_a_floor() {
        let python = |text| CondaSpec::parse(text).unwrap().python().unwrap();
        assert_eq!(python("python=3.8.5"), "~=3.8.5".parse().ok());
        assert_eq!(python("python=3.8"), "3.8".parse().ok());
        assert_eq!(python("python=3"), None);
    }
}
