//! A package index on loopback.
//!
//! `/simple/` answers like the default index, in JSON. `/whl/` answers like the PyTorch index: HTML
//! without hashes, wheels in the variant's folder, `%2B` for `+`, and 403 for what is missing.
//! `/conda/` is a conda channel.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Fault, Request, Site};
use super::{Tool, Wheel, sha256};

pub struct Server {
    /// It names `localhost` and not an IP address, so that name resolution is tested too.
    pub url: String,
    port: u16,
    site: Arc<Site>,
    /// The entries of each package's page on the default index.
    pages: Mutex<BTreeMap<String, Vec<Value>>>,
    repodata: Mutex<Value>,
}

/// An index to install from: it also has a stand-in for pip, for a Python that bundles none.
pub fn index(wheels: impl IntoIterator<Item = Wheel>) -> Server {
    let server = Server::with(wheels);
    server.add(&Wheel::new("pip 1"));
    server
}

/// Distinct loopback ports that are free at the moment, for daemons to listen on.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

impl Server {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let site = Arc::new(Site::default());
        let served = site.clone();
        std::thread::spawn(move || served.listen(listener));
        Self {
            url: format!("http://localhost:{port}"),
            port,
            site,
            pages: Mutex::default(),
            repodata: Mutex::default(),
        }
    }

    pub fn with(wheels: impl IntoIterator<Item = Wheel>) -> Self {
        let server = Self::new();
        for wheel in wheels {
            server.add(&wheel);
        }
        server
    }

    /// Serves `bytes` at `path`.
    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        let mut files = self.site.files.lock().unwrap();
        files.insert(path.to_owned(), Arc::new(bytes.into()));
    }

    /// Lists a file on the default index, with the name and attributes of `like`.
    pub fn add_file(&self, like: &Wheel, file: &str, bytes: Vec<u8>) {
        let name = like.name.to_lowercase();
        let path = format!("/files/{}", file.replace('+', "%2B"));
        let mut pages = self.pages.lock().unwrap();
        let entries = pages.entry(name.clone()).or_default();
        entries.push(json!({
            "filename": file,
            "url": format!("../..{path}"),
            "hashes": { "sha256": sha256(&bytes) },
            "size": bytes.len(),
            "requires-python": like.requires_python,
            "yanked": like.yanked,
            "upload-time": like.uploaded.as_deref().unwrap_or("2020-01-01T00:00:00Z"),
        }));
        let page = json!({ "meta": { "api-version": "1.1" }, "files": entries });
        self.put(&format!("/simple/{name}/"), page.to_string());
        self.put(&path, bytes);
    }

    /// Lists a wheel on the default index.
    pub fn add(&self, wheel: &Wheel) {
        self.add_file(wheel, &wheel.file_name(), wheel.bytes());
    }

    /// Lists a wheel on the PyTorch index. `folder` is like `cu111` or `nightly/cu126`.
    pub fn add_variant(&self, folder: &str, wheel: &Wheel) {
        let path = format!("/whl/{folder}/{}", wheel.file_name().replace('+', "%2B"));
        let link = format!("<a href=\"{path}\">{}</a><br/>\n", wheel.file_name());
        let channel = if folder.starts_with("nightly") {
            "/whl/nightly"
        } else {
            "/whl"
        };
        self.append_html(&format!("/whl/{folder}/{}/", wheel.name), &link);
        self.append_html(&format!("{channel}/{}/", wheel.name), &link);
        self.put(&path, wheel.bytes());
    }

    /// Lists a package in the conda channel.
    pub fn add_tool(&self, tool: &Tool) {
        let bytes = tool.bytes();
        let file = tool.file_name();
        let mut record = tool.record();
        record["sha256"] = sha256(&bytes).into();
        record["size"] = bytes.len().into();
        let key = if file.ends_with(".conda") {
            "packages.conda"
        } else {
            "packages"
        };
        let mut repodata = self.repodata.lock().unwrap();
        repodata[key][&file] = record;
        let compressed = zstd::encode_all(repodata.to_string().as_bytes(), 1).unwrap();
        self.put("/conda/linux-64/repodata.json.zst", compressed);
        self.put(&format!("/conda/linux-64/{file}"), bytes);
    }

    pub fn append_html(&self, path: &str, html: &str) {
        let mut files = self.site.files.lock().unwrap();
        let page = files
            .entry(path.to_owned())
            .or_insert_with(|| Arc::new(b"<html><body>\n".to_vec()));
        Arc::make_mut(page).extend(html.as_bytes());
    }

    /// Stops serving every path that contains `within`.
    pub fn remove_all(&self, within: &str) {
        let mut files = self.site.files.lock().unwrap();
        files.retain(|path, _| !path.contains(within));
    }

    /// From here on, `injector` chooses the fault, if any, for each request.
    pub fn inject(&self, injector: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static) {
        *self.site.injector.lock().unwrap() = Some(Arc::new(injector));
    }

    /// The requests since the last [`Self::forget`] whose path contains `within`.
    pub fn requests(&self, within: &str) -> Vec<Request> {
        let mut requests = self.site.requests.lock().unwrap().clone();
        requests.retain(|request| request.path.contains(within));
        requests
    }

    /// The bytes of bodies sent since the last [`Self::forget`].
    pub fn sent(&self) -> u64 {
        self.site.sent.load(Ordering::SeqCst)
    }

    /// Clears the record of requests and of bytes sent.
    pub fn forget(&self) {
        self.site.requests.lock().unwrap().clear();
        self.site.sent.store(0, Ordering::SeqCst);
    }

    /// Closes the port.
    pub fn stop(&self) {
        let was_stopped = self.site.stopped.swap(true, Ordering::SeqCst);
        if !was_stopped {
            // The listener sees the flag only when a connection wakes it.
            let _ = TcpStream::connect(("127.0.0.1", self.port));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}
