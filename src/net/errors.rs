//! The errors that several kinds of request share.

use url::Url;

use super::urls::display_url;
use crate::error::{Error, ErrorCode};
use crate::text;

pub fn offline(url: &Url) -> Error {
    let url = display_url(url);
    let message = format!("{url} is not in the cache, and gpuenv is offline");
    Error::system(ErrorCode::Offline, message).hint(
        "run this once without --offline and GPUENV_OFFLINE, or point GPUENV_MIRROR at a folder \
         made by `gpuenv mirror`",
    )
}

pub fn not_found(url: &Url) -> Error {
    let url = display_url(url);
    Error::system(ErrorCode::NotFound, format!("{url} does not exist"))
}

pub fn too_large(url: &Url, limit: u64) -> Error {
    let url = display_url(url);
    let message = format!("{url} is larger than the limit of {}", text::size(limit));
    Error::input(ErrorCode::TooLarge, message)
}

pub fn cut_short(url: &Url) -> Error {
    let url = display_url(url);
    Error::system(ErrorCode::Network, format!("{url} was cut short"))
}

pub fn cannot_fetch(url: &Url, cause: &str) -> Error {
    let message = format!("cannot fetch {}: {cause}", display_url(url));
    Error::system(ErrorCode::Network, message)
}
