//! What each `${NAME}` in a URL stands for, and under which URLs.
//!
//! A placeholder outside its scope is sent as it is. So a page or a package that writes `${TOKEN}`
//! into a URL cannot have the value sent to a place that does not get it already.

use std::collections::{BTreeMap, HashMap};

use url::Url;

use super::scope::Scope;
use crate::error::{Error, Result};
use crate::model::Sha256;
use crate::net::urls::display_url;
use crate::settings;
use crate::text::{self, Secret};

#[derive(Clone)]
pub enum Value {
    /// As the user wrote it. Its variables are read for each request.
    Written(Secret),
    Known(Secret),
}

impl Value {
    /// An error names `url`.
    pub fn read(&self, url: &Url) -> Result<Secret> {
        match self {
            Self::Written(written) => settings::expand_secret(written.expose(), &display_url(url)),
            Self::Known(value) => Ok(value.clone()),
        }
    }
}

#[derive(Default)]
pub struct Placeholders(HashMap<Scope, BTreeMap<String, Value>>);

impl Placeholders {
    /// Takes in the variables of a URL that the user wrote. Returns the URL with a placeholder for
    /// each secret that is written out in its query.
    pub fn take_from(&mut self, url: &Url) -> Url {
        let scope = Scope::of(url);
        let mut written = text::decode_variables(url.as_str());
        for variable in text::variables_in(&written) {
            let placeholder = &written[variable.range];
            // Links that climb out of an index's folder keep the path up to the variable.
            let scope = scope.through(placeholder).unwrap_or_else(|| scope.clone());
            self.add(
                scope,
                variable.name,
                Value::Written(Secret::new(placeholder)),
            );
        }

        let original = written.clone();
        let parameters = text::secret_parameters(&original).into_iter();
        for (index, parameter) in parameters.enumerate().rev() {
            let name = name_for_secret(url, index);
            let value = Secret::new(&original[parameter.clone()]);
            self.add(scope.clone(), &name, Value::Written(value));
            written.replace_range(parameter, &format!("${{{name}}}"));
        }
        written.parse().unwrap_or_else(|_| url.clone())
    }

    pub fn add(&mut self, scope: Scope, name: &str, value: Value) {
        let values = self.0.entry(scope).or_default();
        values.insert(name.to_owned(), value);
    }

    /// Those that count for `url`, by name. Of two with one name, the narrower counts.
    pub fn for_url(&self, url: &Url) -> BTreeMap<&str, &Value> {
        let mut found = BTreeMap::new();
        if self.0.is_empty() {
            return found;
        }
        for scope in Scope::of(url).outwards() {
            for (name, value) in self.0.get(&scope).into_iter().flatten() {
                found.entry(name.as_str()).or_insert(value);
            }
        }
        found
    }

    /// The URL that a request goes to.
    pub fn fill_in(&self, url: &Url) -> Result<Url> {
        if !url.as_str().contains('$') {
            return Ok(url.clone());
        }
        let values = self.for_url(url);
        let filled = text::replace_variables(&text::decode_variables(url.as_str()), |name| {
            let value = values.get(name).map(|value| value.read(url)).transpose()?;
            Ok::<_, Error>(value.map(|value| value.expose().to_owned()))
        })?;
        let filled = Url::parse(&text::escape_credentials(&filled)).ok();
        filled
            .filter(|filled| filled.origin() == url.origin())
            .ok_or_else(|| {
                let url = display_url(url);
                Error::usage(format!("{url} is no URL once its variables are filled in"))
            })
    }
}

/// A name for a secret of `url` that is no variable. Two indexes may link to one folder, each with
/// its own token, so the name tells the URLs apart.
pub fn name_for_secret(url: &Url, index: usize) -> String {
    let hash = Sha256::of(format!("{} {index}", display_url(url)));
    format!("secret.{}", hex::encode(&hash.0[..4]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// cargo sets this variable for tests.
    const INDEX: &str = "https://a.test/${CARGO_PKG_NAME}/simple";

    fn sent_for(written: &str, url: &str) -> String {
        let mut placeholders = Placeholders::default();
        placeholders.take_from(&written.parse().unwrap());
        let filled = placeholders.fill_in(&url.parse().unwrap()).unwrap();
        text::decode_variables(filled.as_str())
    }

    #[test]
    fn a_variable_is_filled_in_below_the_place_where_it_was_written() {
        let sent = sent_for(INDEX, "https://a.test/${CARGO_PKG_NAME}/files/x");
        assert_eq!(sent, "https://a.test/gpuenv/files/x");
    }

    #[test]
    fn a_variable_is_filled_in_nowhere_else() {
        for url in [
            "https://b.test/${CARGO_PKG_NAME}/simple",
            "https://a.test/other/${CARGO_PKG_NAME}",
        ] {
            assert_eq!(sent_for(INDEX, url), url);
        }
    }

    #[test]
    fn a_variable_that_the_user_did_not_write_is_not_filled_in() {
        let sent = sent_for(INDEX, "https://a.test/${CARGO_PKG_NAME}/${PATH}");
        assert_eq!(sent, "https://a.test/gpuenv/${PATH}");
    }

    #[test]
    fn a_token_in_the_query_travels_as_a_placeholder() {
        let mut placeholders = Placeholders::default();
        let written = "https://a.test/x?ref=1&token=abc".parse().unwrap();
        let url = placeholders.take_from(&written);
        assert!(url.query().unwrap().starts_with("ref=1&token=${secret."));
        assert_eq!(placeholders.fill_in(&url).unwrap(), written);
    }
}
