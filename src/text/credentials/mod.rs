//! The secrets that a URL can hold: a `user:password@`, a token in its query, and `${VARIABLES}`.
//!
//! The functions on text take any text, such as an error message or a build log, and treat every
//! URL in it. They do not parse the URLs, since one that is malformed holds a secret all the same.

mod edit;
mod query;
mod redact;
mod secret;
mod strip;
mod userinfo;
mod variables;

pub use query::secret_parameters;
pub use redact::{has_credentials, lacks_scheme, redact_credentials, redact_line};
pub use secret::Secret;
pub use strip::{
    has_literal_secret, strip_credentials, strip_literal_credentials, strip_url_credentials,
};
pub use userinfo::{UrlParts, escape_credentials};
pub use variables::{
    decode_variables, encode_variables, replace_variables, show_variables, variables_in,
};
