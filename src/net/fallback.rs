//! A second place for the files of a host that may be blocked.

use std::sync::{Mutex, MutexGuard, PoisonError};

use url::Url;

use super::retry::Failure;
use crate::error::ErrorCode;

#[derive(Default)]
pub struct Fallbacks(Mutex<Vec<Fallback>>);

#[derive(Clone)]
struct Fallback {
    from: Url,
    to: Url,
    /// It has served a file that `from` did not, so it is asked first.
    is_preferred: bool,
}

impl Fallbacks {
    /// Both URLs end in `/`.
    pub fn add(&self, from: &Url, to: &Url) {
        let mut all = self.all();
        if !all.iter().any(|other| other.from == *from) {
            all.push(Fallback {
                from: from.clone(),
                to: to.clone(),
                is_preferred: false,
            });
        }
    }

    /// What `get` gives for `url`, or else for its other place.
    pub async fn get<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        url: &Url,
        get: impl Fn(Url) -> F,
    ) -> Result<T, Failure> {
        let found = self.all().iter().find_map(|fallback| {
            let other_url = fallback.other_place(url)?;
            Some((fallback.clone(), other_url))
        });
        let Some((fallback, other_url)) = found else {
            return get(url.clone()).await;
        };
        let (first, second) = if fallback.is_preferred {
            (other_url, url.clone())
        } else {
            (url.clone(), other_url)
        };
        let mut failure = match get(first).await {
            Ok(response) => return Ok(response),
            Err(failure) => failure,
        };
        if failure.error_mut().code == ErrorCode::Offline {
            return Err(failure);
        }
        match get(second).await {
            Ok(response) => {
                self.prefer(&fallback.from);
                Ok(response)
            }
            Err(mut other) => {
                failure.error_mut().hints.push(format!(
                    "the file's other place was tried too: {}. A firewall or proxy must let {} \
                     through",
                    other.error_mut().headline(),
                    fallback.from.host_str().unwrap_or_default()
                ));
                Err(failure)
            }
        }
    }

    fn prefer(&self, from: &Url) {
        if let Some(fallback) = self.all().iter_mut().find(|other| other.from == *from) {
            fallback.is_preferred = true;
        }
    }

    fn all(&self) -> MutexGuard<'_, Vec<Fallback>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Fallback {
    fn other_place(&self, url: &Url) -> Option<Url> {
        let rest = url.as_str().strip_prefix(self.from.as_str())?;
        format!("{}{rest}", self.to).parse().ok()
    }
}
