//! Single members of a wheel that is not here, by range requests.

use url::Url;

use super::{CentralDirectory, Content, METADATA_LIMIT, malformed};
use crate::error::{Error, ErrorCode, Result};
use crate::net::{self, Http, Reply, Span};

pub struct RemoteWheel {
    url: Url,
    tail: Span,
    pub directory: CentralDirectory,
}

impl RemoteWheel {
    /// `None` when the server sends only whole files.
    pub async fn open(http: &Http, url: &Url, size: Option<u64>) -> Result<Option<Self>> {
        let Some(size) = (if size.is_some() {
            size
        } else {
            http.stamp(url).await?.size
        }) else {
            return Ok(None);
        };
        let Reply::Span(mut tail) = http
            .range(url, CentralDirectory::tail_start(size)..size)
            .await?
        else {
            return Ok(None);
        };
        if tail.start + tail.bytes.len() as u64 != tail.size {
            // It is not the size that the index said. The download will show what it is.
            return Ok(None);
        }
        let start = CentralDirectory::locate(&tail)?;
        if start < tail.start {
            // The `.dist-info` folder usually lies just before the table, so take a little more.
            let Reply::Span(mut more) = http
                .range(url, start.saturating_sub(32 << 10)..tail.start)
                .await?
            else {
                return Ok(None);
            };
            more.bytes.extend(tail.bytes);
            tail = more;
        }
        Ok(Some(Self {
            url: url.clone(),
            directory: CentralDirectory::parse(&tail)?,
            tail,
        }))
    }

    /// A small member, or `None` if the wheel has no such path.
    pub async fn read(&self, http: &Http, path: &str) -> Result<Option<Vec<u8>>> {
        let members = &self.directory.members;
        let Some(index) = members.iter().position(|member| member.path == path) else {
            return Ok(None);
        };
        let member = &members[index];
        if member.size.max(member.compressed) > METADATA_LIMIT {
            return Err(malformed(format!(
                "{path} is larger than {}",
                crate::text::size(METADATA_LIMIT)
            )));
        }
        let next = members
            .get(index + 1)
            .map_or(self.directory.start, |next| next.offset);
        let fetched;
        let span = if member.offset >= self.tail.start {
            &self.tail
        } else {
            let end = next.min(member.offset + member.compressed + (132 << 10));
            let Reply::Span(span) = http.range(&self.url, member.offset..end).await? else {
                return Err(Error::system(
                    ErrorCode::Network,
                    format!("{} stopped serving ranges", net::display_url(&self.url)),
                ));
            };
            fetched = span;
            &fetched
        };
        let mut content = Content::new(span.bytes.as_slice(), span.start, 64 << 10);
        content.start(member)?;
        content.read_all().map(Some)
    }
}
