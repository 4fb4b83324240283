//! Which of an origin's logins are meant for a URL.
//!
//! As for pip, the longest prefix of its path decides. An index often keeps its files outside its
//! own path, so a URL that no prefix claims gets the login of the index that led to it, or else of
//! the nearest.

use std::cmp::Reverse;

use super::login::Login;
use super::scope::Scope;
use crate::text::Secret;

/// A login that has not been read yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LoginChoice {
    /// The `user:password` of a URL, which may hold variables.
    Written(Secret),
    Known(Login),
    /// Whatever `.netrc` has for the host, which may be nothing.
    Netrc,
}

/// What a URL that the user wrote leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceKind {
    Index,
    Files,
}

/// A URL of the same origin as the request.
pub struct Source {
    pub scope: Scope,
    pub kind: SourceKind,
    pub login: LoginChoice,
}

/// The logins to try for `requested`, in order. `referrer` is that of the request whose redirect or
/// page led here.
pub fn choose(
    mut sources: Vec<Source>,
    requested: &Scope,
    referrer: Option<LoginChoice>,
) -> Vec<LoginChoice> {
    let is_anonymous = |source: &Source| source.login == LoginChoice::Netrc;
    let closeness = |source: &Source| {
        let shared = Reverse(source.scope.shared_depth(requested));
        if source.scope.contains(requested) {
            Closeness::Claims(Reverse(source.scope.depth()))
        } else {
            Closeness::Near(source.kind, shared)
        }
    };
    sources.sort_by_key(|source| (closeness(source), is_anonymous(source)));

    let best = sources.first().map(closeness);
    // A source without a login may rely on another's, as a mirror of the PyTorch index may on the
    // default index's. Those are tried only once the server has turned the request away.
    let may_borrow = sources.first().is_none_or(is_anonymous);
    let meant = sources
        .iter()
        .filter(|source| may_borrow || Some(closeness(source)) == best)
        .map(|source| source.login.clone());
    let in_order: Vec<_> = match best {
        Some(Closeness::Claims(_)) => meant.chain(referrer).collect(),
        _ => referrer.into_iter().chain(meant).collect(),
    };
    let mut choices = Vec::new();
    for choice in in_order {
        if !choices.contains(&choice) {
            choices.push(choice);
        }
    }
    if choices.is_empty() {
        choices.push(LoginChoice::Netrc);
    }
    choices
}

/// How surely a source's login is meant for a URL. The least is the surest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    /// The URL lies below the source, whose path has this many segments.
    Claims(Reverse<usize>),
    /// Their paths start with this many segments alike.
    Near(SourceKind, Reverse<usize>),
}
