//! One request, with its failures sorted into those worth another try and the rest.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::header::{self, HeaderName};
use reqwest::{Response, StatusCode};
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use url::Url;

use super::retry::{Failure, Retries};
use super::{Credentials, display_url, dns};
use crate::error::{Error, ErrorCode, Result};
use crate::text;

pub struct ClientOptions {
    pub offline: bool,
    /// How long a connection may stay silent.
    pub timeout: Duration,
    pub retries: u32,
    pub connections: usize,
    pub credentials: Credentials,
}

/// Which client a request goes through.
#[derive(Clone, Copy)]
pub(super) enum ClientKind {
    /// Pages and metadata: many small requests, which HTTP/2 serves best.
    Small,
    /// Wheels. HTTP/2 would fold all ranges onto one connection, so this is HTTP/1.1.
    Bulk,
}

pub struct Http {
    pub(super) options: ClientOptions,
    resolver: Arc<dns::Resolver>,
    // Reading the system's certificates takes longer than a whole no-op install, so clients are made on first use.
    clients: [OnceLock<Result<reqwest::Client>>; 2],
    pub(super) requests: Semaphore,
    pub(super) connections: Semaphore,
}

impl Http {
    pub(super) fn new(mut options: ClientOptions) -> Self {
        // A connection costs a socket and a file, and may stay idle in a pool beside the next host's.
        let affordable = getrlimit(Resource::Nofile)
            .current
            .map_or(usize::MAX, |files| (files as usize).saturating_sub(20) / 6);
        options.connections = options.connections.min(affordable).max(1);
        Self {
            resolver: Arc::default(),
            clients: Default::default(),
            requests: Semaphore::new(affordable.clamp(1, 48)),
            connections: Semaphore::new(options.connections),
            options,
        }
    }

    pub fn is_offline(&self) -> bool {
        self.options.offline
    }

    pub fn credentials(&self) -> &Credentials {
        &self.options.credentials
    }

    fn client(&self, lane: ClientKind) -> Result<&reqwest::Client> {
        let client = self.clients[lane as usize].get_or_init(|| {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("gpuenv/", env!("CARGO_PKG_VERSION")))
                .dns_resolver(self.resolver.clone())
                .connect_timeout(self.options.timeout.min(Duration::from_secs(15)))
                .pool_max_idle_per_host(self.options.connections)
                .referer(false);
            let builder = match lane {
                ClientKind::Small => builder.http2_adaptive_window(true),
                ClientKind::Bulk => builder.http1_only(),
            };
            builder.build().map_err(|error| {
                Error::system(
                    ErrorCode::Network,
                    format!("cannot set up HTTP: {}", cause(&error)),
                )
                .hint("if this system has no certificates, point SSL_CERT_FILE at a bundle")
            })
        });
        client.as_ref().map_err(Clone::clone)
    }

    pub(super) fn retries(&self, position: u64) -> Retries {
        Retries::new(self.options.retries, position)
    }

    /// Repeats a small request until it works.
    pub(super) async fn persist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let mut retries = self.retries(0);
        loop {
            let turn = self.requests.acquire().await;
            let outcome = attempt().await;
            drop(turn);
            match outcome {
                Ok(value) => return Ok(value),
                Err(failure) => retries.wait(failure, 0).await?,
            }
        }
    }

    pub(super) async fn get(
        &self,
        lane: ClientKind,
        url: &Url,
        headers: &[(HeaderName, String)],
    ) -> Result<Response, Failure> {
        if self.options.offline {
            return Err(offline(url).into());
        }
        let mut request = self.client(lane)?.get(url.clone());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        // reqwest drops this header when a redirect leaves the origin.
        if let Some((user, password)) = self.options.credentials.login_for(url) {
            request = request.basic_auth(user, password);
        }
        let response = self.in_time(url, request.send()).await?;
        let status = response.status();
        let error = |code| Error::system(code, format!("{} answered {status}", display_url(url)));
        match status {
            StatusCode::NOT_MODIFIED | StatusCode::RANGE_NOT_SATISFIABLE => Ok(response),
            _ if status.is_success() => Ok(response),
            StatusCode::NOT_FOUND | StatusCode::GONE => Err(error(ErrorCode::NotFound).into()),
            StatusCode::FORBIDDEN => Err(error(ErrorCode::Forbidden).into()),
            StatusCode::UNAUTHORIZED => Err(error(ErrorCode::Unauthorized)
                .hint("give a login in the address, in ~/.netrc, or in GPUENV_INDEX_<NAME>_USERNAME and _PASSWORD")
                .into()),
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 425 | 429) => {
                Err(Failure::Passing { error: error(ErrorCode::Network), wait: retry_after(&response) })
            }
            _ => Err(error(ErrorCode::Network).into()),
        }
    }

    /// The next bytes of a response.
    pub(super) async fn chunk(
        &self,
        url: &Url,
        response: &mut Response,
    ) -> Result<Option<Bytes>, Failure> {
        self.in_time(url, response.chunk()).await
    }

    pub(super) async fn body(
        &self,
        url: &Url,
        mut response: Response,
        limit: u64,
    ) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while response
            .content_length()
            .unwrap_or(0)
            .max(body.len() as u64)
            <= limit
        {
            match self.chunk(url, &mut response).await? {
                Some(chunk) => body.extend_from_slice(&chunk),
                None => return Ok(body),
            }
        }
        Err(too_large(url, limit).into())
    }

    async fn in_time<T>(
        &self,
        url: &Url,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let failed = |cause: String| {
            Error::system(
                ErrorCode::Network,
                format!("cannot fetch {}: {cause}", display_url(url)),
            )
        };
        match tokio::time::timeout(self.options.timeout, step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_builder() || error.is_redirect() => {
                Err(failed(cause(&error)).into())
            }
            Ok(Err(error)) if error.is_connect() => {
                Err(Failure::Unreachable(failed(cause(&error))))
            }
            Ok(Err(error)) => Err(Failure::Passing {
                error: failed(cause(&error)),
                wait: None,
            }),
            Err(_) => Err(Failure::Passing {
                error: failed(format!(
                    "no answer for {} s",
                    self.options.timeout.as_secs()
                ))
                .hint("GPUENV_HTTP_TIMEOUT sets how many seconds to wait"),
                wait: None,
            }),
        }
    }
}

pub(super) fn offline(url: &Url) -> Error {
    Error::system(ErrorCode::Offline, format!("{} is not in the cache, and gpuenv is offline", display_url(url)))
        .hint("run this once without --offline and GPUENV_OFFLINE, or point GPUENV_MIRROR at a folder made by `gpuenv mirror`")
}

pub(super) fn too_large(url: &Url, limit: u64) -> Error {
    Error::input(
        ErrorCode::TooLarge,
        format!(
            "{} is larger than the limit of {}",
            display_url(url),
            text::size(limit)
        ),
    )
}

pub(super) fn cut_short(url: &Url) -> Failure {
    Failure::Passing {
        error: Error::system(
            ErrorCode::Network,
            format!("{} was cut short", display_url(url)),
        ),
        wait: None,
    }
}

pub(super) fn header_text(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// The innermost error, which is the one that says something.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last();
    text::without_credentials(&innermost.unwrap_or(error).to_string())
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = header_text(response, header::RETRY_AFTER)?;
    let date = || {
        Some(
            httpdate::parse_http_date(&value)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    value
        .trim()
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(date)
}
