//! Text on its way in and out: read as people save it, and worded, quoted and redacted for showing.

mod credentials;
mod encoding;
mod excerpt;
mod pattern;
mod read;
mod serde_text;
mod shell;
mod storage;
mod terminal;
mod toml_format;
mod wording;

pub use credentials::{
    Secret, UrlParts, decode_variables, encode_variables, escape_credentials, has_credentials,
    has_literal_secret, lacks_scheme, redact_credentials, replace_variables, secret_parameters,
    show_variables, strip_credentials, strip_literal_credentials, strip_url_credentials,
    variables_in,
};
pub use encoding::decode;
pub use excerpt::{at_line, line_of};
pub(crate) use pattern::regex;
pub use read::{LIMIT, read, read_bytes, read_from};
pub(crate) use serde_text::{FromStrVisitor, deserialize_as_text, serde_as_text};
pub use shell::shell_quote;
pub use storage::Storage;
pub use terminal::printable;
pub use toml_format::{parse_toml, write_toml};
pub use wording::{Number, count, join, list, nearest, size};
