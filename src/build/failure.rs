//! Why a build failed, as far as its log shows.

use crate::model::PackageName;
use crate::process::Finished;
use crate::text::regex;

/// A well-known cause, for which gpuenv has a hint.
#[derive(Debug, PartialEq, Eq)]
pub enum FailureCause {
    Killed,
    MissingModule(String),
    NoPythonHeaders,
    MissingHeader(String),
    GccTooNew,
    NoNvcc,
    NoCompiler,
}

impl FailureCause {
    pub fn of(output: &Finished) -> Option<Self> {
        let died_of_signal = output.status.is_some_and(|status| status.code().is_none());
        if died_of_signal {
            return Some(Self::Killed);
        }
        Self::in_log(&output.stdout)
    }

    fn in_log(log: &str) -> Option<Self> {
        let modules = regex!(r"No module named '?(\w+)").captures_iter(log);
        let no_nvcc = regex!(
            r"(?x) CUDA_HOME\ environment\ variable\ is\ not\ set
                 | nvcc\ was\ not\ found
                 | No\ such\ file\ or\ directory:\ '\S*nvcc'"
        );
        let no_compiler = regex!(
            r"(?x) command\ '\S*(cc|\+\+)'\ failed:\ No\ such\ file
                 | unable\ to\ execute\ '\S*(cc|\+\+)'
                 | No\ such\ file\ or\ directory:\ '\S*(cc|\+\+)'
                 | No\ CMAKE_(C|CXX)_COMPILER\ could\ be\ found
                 | CMAKE_(C|CXX)_COMPILER\ not\ set
                 | Unknown\ compiler\(s\)
                 | no\ acceptable\ C\ compiler
                 | \['which',\ '\S*\+\+'\]
                 | \b(gcc|cc|[cg]\+\+):\ (command\ )?not\ found
                 | cannot\ execute\ .cc1plus"
        );
        if log.contains("Killed signal terminated program") || regex!(r"(?m)^Killed$").is_match(log)
        {
            Some(Self::Killed)
        } else if let Some(module) = modules.last() {
            Some(Self::MissingModule(module[1].to_owned()))
        } else if log.contains("Python.h: No such file") {
            Some(Self::NoPythonHeaders)
        } else if let Some(header) = regex!(r"fatal error: (\S+): No such file").captures(log) {
            Some(Self::MissingHeader(header[1].to_owned()))
        } else if log.contains("unsupported GNU version") {
            Some(Self::GccTooNew)
        } else if no_nvcc.is_match(log) {
            Some(Self::NoNvcc)
        } else if no_compiler.is_match(log) {
            Some(Self::NoCompiler)
        } else {
            None
        }
    }

    /// What to do about it, in the build of `name`.
    pub fn hint(&self, name: &PackageName) -> String {
        match self {
            Self::Killed => format!(
                "it was killed, probably for lack of memory: \
                 set `env = {{ MAX_JOBS = \"1\" }}` under [build.{name}]"
            ),
            Self::MissingModule(module) => {
                let package = match module.as_str() {
                    "pkg_resources" => "setuptools<81",
                    other => other,
                };
                format!(
                    "its build imports {module} without saying so: \
                     add `requires = [\"{package}\"]` under [build.{name}]"
                )
            }
            Self::NoPythonHeaders => {
                "this Python has no C headers: `gpuenv python install` fetches one that does".into()
            }
            Self::MissingHeader(header) => format!(
                "the header {header} is missing: `gpuenv add --tool NAME` gives builds \
                 conda-forge's package of the library that has it"
            ),
            Self::GccTooNew => {
                "this nvcc does not accept the system's gcc: `gpuenv add --tool nvcc` brings a pair that go together"
                    .into()
            }
            Self::NoNvcc => "it needs nvcc: `gpuenv add --tool nvcc` gets it without root".into(),
            Self::NoCompiler => "there is no C or C++ compiler on PATH: `gpuenv add --tool gxx` puts \
                                 conda-forge's into `tools`, and `module load gcc` may find a cluster's"
                .into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_missing_module_is_the_one_that_stopped_the_build() {
        let cause = FailureCause::in_log("No module named 'cython'\nNo module named 'numpy'");
        assert_eq!(cause, Some(FailureCause::MissingModule("numpy".into())));
    }

    #[test]
    fn python_h_is_not_taken_for_a_library_header() {
        let cause = FailureCause::in_log("fatal error: Python.h: No such file or directory");
        assert_eq!(cause, Some(FailureCause::NoPythonHeaders));
    }

    #[test]
    fn a_missing_nvcc_is_not_taken_for_a_missing_c_compiler() {
        let cause = FailureCause::in_log("No such file or directory: '/usr/bin/nvcc'");
        assert_eq!(cause, Some(FailureCause::NoNvcc));
    }

    #[test]
    fn a_missing_c_compiler_is_recognised() {
        let cause = FailureCause::in_log("error: command 'g++' failed: No such file or directory");
        assert_eq!(cause, Some(FailureCause::NoCompiler));
    }

    #[test]
    fn an_unknown_failure_gets_no_guess() {
        assert_eq!(FailureCause::in_log("error: expected ';'"), None);
    }
}
