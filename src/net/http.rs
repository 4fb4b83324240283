//! Single requests, followed through their redirects.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT_ENCODING, HeaderName, RANGE};
use reqwest::{Certificate, Response};
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use url::Url;

use super::auth::{Credentials, Login};
use super::dns::DnsResolver;
use super::errors::{self, cannot_fetch};
use super::fallback::Fallbacks;
use super::redirect::Hop;
use super::retry::{Failure, Retries};
use super::status::check_status;
use crate::error::{Error, ErrorCode, Result};
use crate::text::{self, Secret};

const MAX_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_SMALL_REQUESTS: usize = 48;
/// File descriptors that are left to the rest of the process.
const RESERVED_DESCRIPTORS: usize = 20;
/// A connection costs a socket and a file, and may stay idle in a pool beside the next host's.
const DESCRIPTORS_PER_CONNECTION: usize = 6;

pub struct ClientOptions {
    pub offline: bool,
    /// How long a connection may stay silent.
    pub timeout: Duration,
    pub retries: u32,
    pub connections: usize,
    pub credentials: Credentials,
    /// A PEM bundle to trust beside the system's certificates.
    pub certificates: Option<PathBuf>,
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
    options: ClientOptions,
    dns: Arc<DnsResolver>,
    fallbacks: Fallbacks,
    // Reading the system's certificates takes longer than a whole no-op install, so the clients
    // are made on first use.
    small_client: OnceLock<Result<reqwest::Client>>,
    bulk_client: OnceLock<Result<reqwest::Client>>,
    small_requests: Semaphore,
    /// A download holds one of these permits for each connection that it uses.
    pub(super) connections: Semaphore,
}

impl Http {
    pub(super) fn new(mut options: ClientOptions) -> Self {
        let affordable = affordable_connections();
        options.connections = options.connections.min(affordable).max(1);
        Self {
            dns: Arc::default(),
            fallbacks: Fallbacks::default(),
            small_client: OnceLock::new(),
            bulk_client: OnceLock::new(),
            small_requests: Semaphore::new(affordable.clamp(1, MAX_SMALL_REQUESTS)),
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

    /// Lets the folder `to` serve a file under `from` that cannot be had there.
    pub fn add_fallback(&self, from: &Url, to: &Url) {
        self.fallbacks.add(from, to);
    }

    pub(super) fn max_connections(&self) -> usize {
        self.options.connections
    }

    /// The retries of a download that starts at `position`.
    pub(super) fn retries(&self, position: u64) -> Retries {
        Retries::new(self.options.retries, position)
    }

    /// Repeats a small request until it works, or its retries are spent.
    pub(super) async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let mut retries = self.retries(0);
        loop {
            let permit = self.small_requests.acquire().await;
            let outcome = attempt().await;
            // Other requests go on while this one backs off.
            drop(permit);
            match outcome {
                Ok(value) => return Ok(value),
                Err(failure) => retries.wait(failure, 0).await?,
            }
        }
    }

    /// Asks for a file. 304 and 416 are answers, and not failures.
    pub(super) async fn get(
        &self,
        kind: ClientKind,
        url: &Url,
        headers: &[(HeaderName, String)],
    ) -> Result<Response, Failure> {
        let get_from = |url: Url| async move {
            let response = self.send(kind, &url, headers).await?;
            check_status(&url, response.status(), response.headers())?;
            Ok(response)
        };
        self.fallbacks.get(url, get_from).await
    }

    /// The response after any redirects, whatever its status. Its URL has the values of variables
    /// in it, so it is neither shown nor stored as it is.
    pub(super) async fn send(
        &self,
        kind: ClientKind,
        url: &Url,
        headers: &[(HeaderName, String)],
    ) -> Result<Response, Failure> {
        if self.options.offline {
            return Err(errors::offline(url).into());
        }
        let credentials = self.credentials();
        let mut hop = Hop::first(credentials, url)?;
        loop {
            let request = self.request(kind, &hop.url, hop.login.as_ref(), headers)?;
            let response = self.with_timeout(url, request.send()).await?;
            let status = response.status();
            if hop.try_other_login(credentials, status)? {
                continue;
            }
            match hop.redirect(credentials, status, response.headers())? {
                Some(next) => hop = next,
                None => return Ok(response),
            }
        }
    }

    fn request(
        &self,
        kind: ClientKind,
        url: &Url,
        login: Option<&Login>,
        headers: &[(HeaderName, String)],
    ) -> Result<reqwest::RequestBuilder> {
        let mut request = self.client(kind)?.get(url.clone());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        if let Some(Login { username, password }) = login {
            request = request.basic_auth(username.expose(), password.as_ref().map(Secret::expose));
        }
        Ok(request)
    }

    /// Asks for the bytes from `first` to `last` inclusive, or to the end of the file.
    pub(super) async fn get_range(
        &self,
        kind: ClientKind,
        url: &Url,
        first: u64,
        last: Option<u64>,
    ) -> Result<Response, Failure> {
        let range = match last {
            Some(last) => format!("bytes={first}-{last}"),
            None => format!("bytes={first}-"),
        };
        let headers = [(RANGE, range), (ACCEPT_ENCODING, "identity".to_owned())];
        self.get(kind, url, &headers).await
    }

    /// The next bytes of a response.
    pub(super) async fn chunk(
        &self,
        url: &Url,
        response: &mut Response,
    ) -> Result<Option<Bytes>, Failure> {
        self.with_timeout(url, response.chunk()).await
    }

    /// All of a response, unless it announces or sends more than `limit` bytes.
    pub(super) async fn body(
        &self,
        url: &Url,
        mut response: Response,
        limit: u64,
    ) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        loop {
            let announced = response.content_length().unwrap_or(0);
            if announced > limit || body.len() as u64 > limit {
                return Err(errors::too_large(url, limit).into());
            }
            match self.chunk(url, &mut response).await? {
                Some(chunk) => body.extend_from_slice(&chunk),
                None => return Ok(body),
            }
        }
    }

    fn client(&self, kind: ClientKind) -> Result<&reqwest::Client> {
        let cell = match kind {
            ClientKind::Small => &self.small_client,
            ClientKind::Bulk => &self.bulk_client,
        };
        let client = cell.get_or_init(|| self.build_client(kind));
        client.as_ref().map_err(Clone::clone)
    }

    fn build_client(&self, kind: ClientKind) -> Result<reqwest::Client> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("gpuenv/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(self.dns.clone())
            .connect_timeout(self.options.timeout.min(MAX_CONNECT_TIMEOUT))
            .pool_max_idle_per_host(self.options.connections)
            // Each hop needs credentials of its own, which reqwest cannot choose.
            .redirect(reqwest::redirect::Policy::none());
        if let Some(bundle) = &self.options.certificates {
            builder = builder.tls_certs_merge(read_certificates(bundle)?);
        }
        let builder = match kind {
            ClientKind::Small => builder.http2_adaptive_window(true),
            ClientKind::Bulk => builder.http1_only(),
        };
        builder.build().map_err(|error| {
            let message = format!("cannot set up HTTP: {}", root_cause(&error));
            Error::system(ErrorCode::Network, message)
                .hint("if this system has no certificates, point SSL_CERT_FILE at a bundle")
        })
    }

    async fn with_timeout<T>(
        &self,
        url: &Url,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let timeout = self.options.timeout;
        match tokio::time::timeout(timeout, step).await {
            Ok(outcome) => outcome.map_err(|error| transport_failure(url, &error.without_url())),
            Err(_) => {
                let error = cannot_fetch(url, &format!("no answer for {} s", timeout.as_secs()))
                    .hint("GPUENV_HTTP_TIMEOUT sets how many seconds to wait");
                Err(Failure::transient(error))
            }
        }
    }
}

/// How many connections fit under `ulimit -n`.
fn affordable_connections() -> usize {
    match getrlimit(Resource::Nofile).current {
        Some(limit) => {
            (limit as usize).saturating_sub(RESERVED_DESCRIPTORS) / DESCRIPTORS_PER_CONNECTION
        }
        None => usize::MAX,
    }
}

fn read_certificates(bundle: &Path) -> Result<Vec<Certificate>> {
    Certificate::from_pem_bundle(&fs_err::read(bundle)?).map_err(|error| {
        let message = format!(
            "cannot read the certificates in {}: {}",
            bundle.display(),
            root_cause(&error)
        );
        Error::input(ErrorCode::BadConfig, message)
    })
}

fn transport_failure(url: &Url, cause: &reqwest::Error) -> Failure {
    let error = cannot_fetch(url, &root_cause(cause));
    if cause.is_builder() {
        Failure::Permanent(error)
    } else if cause.is_connect() {
        Failure::Unreachable(error)
    } else {
        Failure::transient(error)
    }
}

/// The innermost error. The outer ones only say that a request failed.
fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    text::redact_credentials(&error.to_string())
}
