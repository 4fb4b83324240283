//! Edits of a TOML file that leave every other byte as it is.
//!
//! `toml_edit` says where each value stands, and an edit is a splice of the text at that place.
//! Writing its document out again would regroup dotted keys and change line ends.

mod brackets;
mod document;
mod items;
mod order;
mod source;
mod tables;

pub use document::TomlText;
pub use tables::Placement;
