//! Which of the user's environment variables a build gets.
//!
//! This keeps credentials out of a build's logs and files, and from a careless `setup.py`. It does
//! not stop a hostile one, which can read whatever the user can.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::settings::{self, variables};
use crate::text::{self, regex};

const PRIVATE_PREFIXES: [&str; 3] = ["GPUENV_", "UV_INDEX", "UV_PUBLISH"];
/// They would break the isolation of the build's environment.
const PYTHON_PATHS: [&str; 2] = ["PYTHONPATH", "PYTHONHOME"];
/// Named like secrets, and only paths.
const HARMLESS: [&str; 2] = ["PWD", "SSH_AUTH_SOCK"];
/// A value as short as this is not masked in a log, where it would match much else.
const SHORTEST_MASKED_VALUE: usize = 6;

/// The variables that a build gets without asking.
pub fn inherited() -> Vec<(OsString, OsString)> {
    let (mut kept, withheld): (Vec<_>, Vec<_>) = variables::all()
        .into_iter()
        .partition(|(name, value)| is_inherited(&name.to_string_lossy(), &value.to_string_lossy()));
    // git refuses to start if it lacks one of the settings that this counts.
    let is_git_setting = |name: &OsString| git_setting().is_match(&name.to_string_lossy());
    if withheld.iter().any(|(name, _)| is_git_setting(name)) {
        kept.retain(|(name, _)| name != "GIT_CONFIG_COUNT");
    }
    kept
}

/// `[build.NAME] env`, where a value that is all `${VARIABLE}` has become that variable's.
///
/// Any other is taken as it is written, as `-Wl,-rpath,${ORIGIN}` must be.
pub fn configured(env: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut configured = BTreeMap::new();
    for (name, written) in env {
        if let Some(value) = value_of(written) {
            configured.insert(name.clone(), value);
        }
    }
    configured
}

/// A build's output without credentials, among them those that `[build.NAME] env` gave it.
pub fn mask_secrets(output: &str, env: &BTreeMap<String, String>) -> String {
    let mut masked = output.to_owned();
    for (name, written) in env {
        let source = referenced_variable(written).unwrap_or(name);
        if let Some(value) = value_of(written)
            && value.trim().len() >= SHORTEST_MASKED_VALUE
            && (may_be_secret(name, &value) || may_be_secret(source, &value))
        {
            masked = masked.replace(value.trim(), "****");
        }
    }
    text::redact_credentials(&masked)
}

fn value_of(written: &str) -> Option<String> {
    match referenced_variable(written) {
        Some(name) => variables::passed_to_build(name),
        None => Some(written.to_owned()),
    }
}

fn referenced_variable(written: &str) -> Option<&str> {
    let reference = regex!(r"^\$\{(\w+)\}$").captures(written)?;
    Some(reference.get(1)?.as_str())
}

/// One half of a setting, such as `GIT_CONFIG_KEY_0=safe.directory`.
fn git_setting() -> &'static ::regex::Regex {
    regex!(r"^GIT_CONFIG_(KEY|VALUE)_\d+$")
}

fn is_inherited(name: &str, value: &str) -> bool {
    !PYTHON_PATHS.contains(&name) && !may_be_secret(name, value)
}

fn may_be_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    // `USE_AUTH=1` is a setting of the build.
    let is_switch = regex!(r"(?i)^(0|1|true|false|on|off|yes|no)$").is_match(value);
    PRIVATE_PREFIXES.iter().any(|start| name.starts_with(start))
        || (is_named_like_secret(&name) && !is_switch)
        || looks_like_secret(value)
        || text::has_credentials(value)
        || settings::was_expanded(value)
}

/// It goes by words, so that `TOKENIZERS_PARALLELISM` and `PATH` are none.
fn is_named_like_secret(name: &str) -> bool {
    let secret_word = regex!(
        r"(?x) ^(AUTH|AUTHORIZATION|BEARER|COOKIES?|CREDS?|DSN|JWT|KEYS?|PAT|PSW|PW|PWD|WEBHOOK)$
             | ^(DB|PG|SSH)?PASS(CODE|KEY)?$
             | (TOKENS?|(ACCESS|API|AUTH|PRIVATE)KEY)$
             | CREDENTIAL|PASSPHRASE|PASSWD|PASSWORD|SECRET"
    );
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    !HARMLESS.contains(&name)
        && !git_setting().is_match(name)
        && words.any(|word| secret_word.is_match(word))
}

/// A private key, an HTTP header, a connection string, or a token with a well-known prefix.
fn looks_like_secret(value: &str) -> bool {
    let secret = regex!(
        r"(?x) PRIVATE\ KEY-----
             | (?i-u: \bauthorization: | ^bearer\  | \bpassword= )
             | ^(gh[oprsu]_|github_pat_|glpat-|hf_|sk-|xox[abp]-)[A-Za-z0-9_-]{20,}$"
    );
    secret.is_match(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_gets_no_variable_that_is_named_like_a_secret() {
        let names = "hf_token GITHUB_PAT DB_PASS PGPASSWORD MYSQL_PWD SSHPASS AWS_ACCESS_KEY_ID \
                     OPENAI_KEY WANDB_APIKEY NPM_AUTH GHTOKEN TOKEN2 GPG_PASSPHRASE NEXUS_PSW";
        for name in names.split(' ') {
            assert!(!is_inherited(name, "abc"), "{name}");
        }
    }

    #[test]
    fn a_build_gets_a_variable_whose_name_only_holds_the_letters_of_such_a_word() {
        let names = "TOKENIZERS_PARALLELISM PATH CPATH PWD OLDPWD COMPASS_HOME KEYBOARD CXXFLAGS \
                     GIT_AUTHOR_NAME SSH_AUTH_SOCK SSH_ASKPASS BYPASS_CACHE";
        for name in names.split_whitespace() {
            assert!(is_inherited(name, "abc"), "{name}");
        }
    }

    #[test]
    fn a_switch_is_no_secret() {
        assert!(is_inherited("USE_AUTH", "ON"));
    }

    #[test]
    fn a_build_gets_no_value_that_looks_like_a_secret() {
        let token = format!("ghp_{}", "a".repeat(36));
        for value in [
            "https://me:pw@example.org/",
            "host=db password=abc",
            "Authorization: Basic abc",
            &token,
        ] {
            assert!(!is_inherited("MINE", value), "{value}");
        }
    }

    #[test]
    fn a_build_cannot_import_from_the_users_python_path() {
        assert!(!is_inherited("PYTHONPATH", "/home/me/lib"));
    }

    #[test]
    fn a_reference_within_a_configured_value_stays_as_it_is_written() {
        let env = BTreeMap::from([("LDFLAGS".to_owned(), "-Wl,-rpath,${ORIGIN}".to_owned())]);
        assert_eq!(configured(&env), env);
    }
}
