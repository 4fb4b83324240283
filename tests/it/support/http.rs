//! A minimal HTTP/1.1 file server with ranges and ETags, which records requests and injects faults.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Bodies are sent in chunks of this size, and faults strike between chunks.
const CHUNK: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct Request {
    method: String,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone)]
pub enum Fault {
    /// Answers with this status and these extra header lines, and no body.
    Status(u16, String),
    /// Closes the connection after this many bytes.
    CutAfter(usize),
    /// Goes silent after this many bytes.
    StallAfter(usize),
    BytesPerSecond(u64),
    /// Ignores the `Range` header.
    NoRanges,
    /// Corrupts the byte at this offset of the file.
    Flip(usize),
    /// Serves these bytes in place of the file's.
    Other(Arc<Vec<u8>>),
}

type Injector = Arc<dyn Fn(&Request) -> Option<Fault> + Send + Sync>;

/// What a test shares with the server's threads.
#[derive(Default)]
pub struct Site {
    pub files: Mutex<BTreeMap<String, Arc<Vec<u8>>>>,
    pub requests: Mutex<Vec<Request>>,
    pub injector: Mutex<Option<Injector>>,
    pub sent: AtomicU64,
    pub stopped: AtomicBool,
}

impl Request {
    /// `None` once the client has closed the connection.
    fn read(lines: &mut impl Iterator<Item = String>) -> Option<Self> {
        let request_line = lines.next()?;
        let mut words = request_line.split(' ');
        let mut request = Self {
            method: words.next()?.to_owned(),
            path: words.next()?.to_owned(),
            headers: BTreeMap::new(),
        };
        for line in lines {
            let Some((name, value)) = line.split_once(": ") else {
                break;
            };
            request
                .headers
                .insert(name.to_lowercase(), value.to_owned());
        }
        Some(request)
    }

    /// The path without scheme and host, which a client includes when it talks to a proxy.
    fn file_path(&self) -> &str {
        match self.path.strip_prefix("http://") {
            Some(rest) => &rest[rest.find('/').unwrap_or(0)..],
            None => &self.path,
        }
    }

    /// The part of a file of `size` bytes that the `Range` header asks for.
    fn range(&self, size: usize) -> Option<Range<usize>> {
        let range = self.headers.get("range")?.strip_prefix("bytes=")?;
        let (first, last) = range.split_once('-')?;
        let end = match last.parse::<usize>() {
            Ok(last) => size.min(last + 1),
            Err(_) => size,
        };
        Some(first.parse().unwrap()..end)
    }
}

impl Site {
    /// Serves each connection on a thread of its own, until `stopped` is set.
    pub fn listen(self: Arc<Self>, listener: TcpListener) {
        for stream in listener.incoming().flatten() {
            if self.stopped.load(Ordering::SeqCst) {
                break;
            }
            let site = self.clone();
            std::thread::spawn(move || site.serve(stream));
        }
    }

    /// An error closes the connection.
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let reader = BufReader::new(stream.try_clone()?);
        let mut lines = reader.lines().map_while(Result::ok);
        while let Some(request) = Request::read(&mut lines) {
            self.requests.lock().unwrap().push(request.clone());
            self.answer(&request, &mut stream)?;
        }
        Ok(())
    }

    fn answer(&self, request: &Request, stream: &mut TcpStream) -> io::Result<()> {
        let injector = self.injector.lock().unwrap().clone();
        let fault = injector.and_then(|injector| injector(request));
        let path = request.file_path();
        let file = self.files.lock().unwrap().get(path).cloned();
        let body = match (&fault, file) {
            (Some(Fault::Status(status, headers)), _) => {
                return send_empty(stream, *status, headers);
            }
            (Some(Fault::Other(bytes)), _) => bytes.clone(),
            (_, Some(body)) => body,
            (_, None) if path.starts_with("/whl") => return send_empty(stream, 403, ""),
            (_, None) => return send_empty(stream, 404, ""),
        };

        let etag = format!("\"{:x}\"", crc32fast::hash(&body[..body.len().min(CHUNK)]));
        if request.headers.get("if-none-match") == Some(&etag) {
            return send_empty(stream, 304, "");
        }
        let requested = match fault {
            Some(Fault::NoRanges) => None,
            _ => request.range(body.len()),
        };
        let status = match &requested {
            Some(range) if range.is_empty() => return send_empty(stream, 416, ""),
            Some(range) => format!(
                "206 X\r\nContent-Range: bytes {}-{}/{}",
                range.start,
                range.end - 1,
                body.len()
            ),
            None => "200 X".to_owned(),
        };
        let range = requested.unwrap_or(0..body.len());
        let content_type = if body.starts_with(b"{") {
            "application/vnd.pypi.simple.v1+json"
        } else {
            "text/html"
        };
        write!(
            stream,
            "HTTP/1.1 {status}\r\nETag: {etag}\r\nContent-Type: {content_type}\r\n\
             Content-Length: {}\r\n\r\n",
            range.len()
        )?;
        if request.method == "HEAD" {
            return Ok(());
        }
        self.send_body(stream, &body, range, fault)
    }

    fn send_body(
        &self,
        stream: &mut TcpStream,
        body: &[u8],
        range: Range<usize>,
        fault: Option<Fault>,
    ) -> io::Result<()> {
        for start in range.clone().step_by(CHUNK) {
            let end = range.end.min(start + CHUNK);
            let sent = start - range.start;
            let mut chunk = body[start..end].to_vec();
            match fault {
                Some(Fault::CutAfter(limit)) if sent >= limit => {
                    return Err(io::ErrorKind::ConnectionAborted.into());
                }
                Some(Fault::StallAfter(limit)) if sent >= limit => {
                    std::thread::sleep(Duration::from_secs(20));
                    return Err(io::ErrorKind::TimedOut.into());
                }
                Some(Fault::BytesPerSecond(rate)) => {
                    std::thread::sleep(Duration::from_secs_f64(chunk.len() as f64 / rate as f64));
                }
                Some(Fault::Flip(offset)) if (start..end).contains(&offset) => {
                    chunk[offset - start] ^= 1;
                }
                _ => {}
            }
            stream.write_all(&chunk)?;
            self.sent.fetch_add(chunk.len() as u64, Ordering::SeqCst);
        }
        Ok(())
    }
}

fn send_empty(stream: &mut TcpStream, status: u16, headers: &str) -> io::Result<()> {
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n{headers}Content-Length: 0\r\n\r\n"
    )
}
