//! A loopback index. `/simple/` answers like the default index, in JSON. `/whl/` answers like the PyTorch index: HTML
//! without hashes, wheels in the variant's folder, `%2B` for `+`, and 403 for what is missing.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Wheel, sha256};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone)]
pub enum Fault {
    /// A status, and more header lines.
    Status(u16, String),
    CutAfter(usize),
    StallAfter(usize),
    BytesPerSecond(u64),
    NoRanges,
    /// The byte at this offset of the file is wrong.
    Flip(usize),
    /// These bytes in place of the file's.
    Other(Arc<Vec<u8>>),
}

type Injector = Arc<dyn Fn(&Request) -> Option<Fault> + Send + Sync>;

#[derive(Default)]
struct State {
    files: Mutex<BTreeMap<String, Arc<Vec<u8>>>>,
    pages: Mutex<BTreeMap<String, Vec<Value>>>,
    requests: Mutex<Vec<Request>>,
    injector: Mutex<Option<Injector>>,
    sent: AtomicU64,
    stopped: AtomicBool,
}

pub struct Server {
    /// By name, so that the look-up is tested too.
    pub url: String,
    state: Arc<State>,
}

impl Server {
    pub fn new() -> Self {
        let (listener, state) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::<State>::default(),
        );
        let (url, shared) = (
            format!("http://localhost:{}", listener.local_addr().unwrap().port()),
            state.clone(),
        );
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.stopped.load(Ordering::SeqCst))
            {
                let state = shared.clone();
                std::thread::spawn(move || state.serve(stream));
            }
        });
        Self { url, state }
    }

    pub fn with(wheels: impl IntoIterator<Item = Wheel>) -> Self {
        let server = Self::new();
        wheels.into_iter().for_each(|wheel| server.add(&wheel));
        server
    }

    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        self.state
            .files
            .lock()
            .unwrap()
            .insert(path.to_owned(), Arc::new(bytes.into()));
    }

    /// Lists a file on the default index, with the attributes of `like`.
    pub fn add_file(&self, like: &Wheel, file: &str, bytes: Vec<u8>) {
        let entry = json!({
            "filename": file, "url": format!("../../files/{}", file.replace('+', "%2B")), "hashes": { "sha256": sha256(&bytes) }, "size": bytes.len(),
            "requires-python": like.requires_python, "yanked": like.yanked, "upload-time": like.uploaded.as_deref().unwrap_or("2020-01-01T00:00:00Z"),
        });
        let mut pages = self.state.pages.lock().unwrap();
        let files = pages.entry(like.name.to_lowercase()).or_default();
        files.push(entry);
        self.put(
            &format!("/simple/{}/", like.name.to_lowercase()),
            json!({ "meta": { "api-version": "1.1" }, "files": files }).to_string(),
        );
        self.put(&format!("/files/{}", file.replace('+', "%2B")), bytes);
    }

    pub fn add(&self, wheel: &Wheel) {
        self.add_file(wheel, &wheel.file_name(), wheel.bytes());
    }

    /// `folder` is like `cu111` or `nightly/cu126`.
    pub fn add_variant(&self, folder: &str, wheel: &Wheel) {
        let path = format!("/whl/{folder}/{}", wheel.file_name().replace('+', "%2B"));
        let channel = if folder.starts_with("nightly") {
            "/whl/nightly"
        } else {
            "/whl"
        };
        for page in [
            format!("/whl/{folder}/{}/", wheel.name),
            format!("{channel}/{}/", wheel.name),
        ] {
            let old = self
                .state
                .files
                .lock()
                .unwrap()
                .get(&page)
                .map_or(b"<html><body>\n".to_vec(), |old| old.to_vec());
            self.put(
                &page,
                [
                    old,
                    format!("<a href=\"{path}\">{}</a><br/>\n", wheel.file_name()).into(),
                ]
                .concat(),
            );
        }
        self.put(&path, wheel.bytes());
    }

    pub fn remove_all(&self, within: &str) {
        self.state
            .files
            .lock()
            .unwrap()
            .retain(|path, _| !path.contains(within));
    }

    pub fn inject(&self, injector: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static) {
        *self.state.injector.lock().unwrap() = Some(Arc::new(injector));
    }

    /// The requests whose path has `within` in it.
    pub fn requests(&self, within: &str) -> Vec<Request> {
        self.state
            .requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.path.contains(within))
            .cloned()
            .collect()
    }

    /// The bytes of bodies sent since the last [`Self::forget`].
    pub fn sent(&self) -> u64 {
        self.state.sent.load(Ordering::SeqCst)
    }

    pub fn forget(&self) {
        self.state.requests.lock().unwrap().clear();
        self.state.sent.store(0, Ordering::SeqCst);
    }

    /// Closes its port.
    pub fn stop(&self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.url.replace("http://localhost", "127.0.0.1"));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

impl State {
    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut lines = BufReader::new(stream.try_clone().ok()?)
            .lines()
            .map_while(Result::ok);
        loop {
            let first = lines.next()?;
            let header = |line: String| {
                line.split_once(": ")
                    .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            };
            let request = Request {
                path: first.split(' ').nth(1)?.to_owned(),
                headers: lines.by_ref().map_while(header).collect(),
            };
            self.requests.lock().unwrap().push(request.clone());
            self.answer(&request, first.starts_with("HEAD"), &mut stream)?;
        }
    }

    fn answer(&self, request: &Request, head_only: bool, stream: &mut TcpStream) -> Option<()> {
        let injector = self.injector.lock().unwrap().clone();
        let fault = injector.and_then(|injector| injector(request));
        // As a proxy, it is asked for whole addresses.
        let path = request
            .path
            .strip_prefix("http://")
            .map_or(request.path.as_str(), |rest| {
                &rest[rest.find('/').unwrap_or(0)..]
            });
        let mut empty = |status: u16, more: &str| {
            write!(
                stream,
                "HTTP/1.1 {status} X\r\n{more}Content-Length: 0\r\n\r\n"
            )
            .ok()
        };
        let body = match (&fault, self.files.lock().unwrap().get(path).cloned()) {
            (Some(Fault::Status(status, more)), _) => return empty(*status, more),
            (Some(Fault::Other(bytes)), _) => bytes.clone(),
            (_, Some(body)) => body,
            (_, None) => return empty(if path.starts_with("/whl") { 403 } else { 404 }, ""),
        };
        let tag = format!(
            "\"{:x}\"",
            crc32fast::hash(&body[..body.len().min(1 << 16)])
        );
        if request.headers.get("if-none-match") == Some(&tag) {
            return empty(304, "");
        }
        let asked = request
            .headers
            .get("range")
            .filter(|_| !matches!(fault, Some(Fault::NoRanges)))
            .and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let range = asked.map_or(0..body.len(), |(start, last)| {
            start.parse().unwrap()
                ..last
                    .parse()
                    .map_or(body.len(), |last: usize| body.len().min(last + 1))
        });
        let status = match asked {
            Some(_) if range.is_empty() => return empty(416, ""),
            Some(_) => format!(
                "206 X\r\nContent-Range: bytes {}-{}/{}",
                range.start,
                range.end - 1,
                body.len()
            ),
            None => "200 X".to_owned(),
        };
        let kind = if body.starts_with(b"{") {
            "application/vnd.pypi.simple.v1+json"
        } else {
            "text/html"
        };
        write!(
            stream,
            "HTTP/1.1 {status}\r\nETag: {tag}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
            range.len()
        )
        .ok()?;
        for start in range.clone().step_by(1 << 16).filter(|_| !head_only) {
            let mut chunk = body[start..range.end.min(start + (1 << 16))].to_vec();
            match fault {
                Some(Fault::CutAfter(limit)) if start - range.start >= limit => return None,
                Some(Fault::StallAfter(limit)) if start - range.start >= limit => {
                    std::thread::sleep(Duration::from_secs(20));
                    return None;
                }
                Some(Fault::BytesPerSecond(rate)) => {
                    std::thread::sleep(Duration::from_secs_f64(chunk.len() as f64 / rate as f64))
                }
                Some(Fault::Flip(at)) if (start..start + chunk.len()).contains(&at) => {
                    chunk[at - start] ^= 1
                }
                _ => {}
            }
            stream.write_all(&chunk).ok()?;
            self.sent.fetch_add(chunk.len() as u64, Ordering::SeqCst);
        }
        Some(())
    }
}
