//! What a request needs that must not be shown or stored: logins, and the values of variables.
//!
//! A URL travels through gpuenv without its `user:password@`, and with `${TOKEN}` in the place of
//! that variable's value. [`Credentials`] takes the secrets out of what the user wrote, and puts
//! them back for each request. Each secret has a scope, the URL for which it was given, and goes to
//! no other origin. [`PageSecrets`] takes them out again where a server writes them back.

mod choice;
mod credentials;
mod listed;
mod login;
mod page_secrets;
mod placeholders;
mod scope;

pub use choice::LoginChoice;
pub use credentials::Credentials;
pub use login::Login;
pub use page_secrets::PageSecrets;
