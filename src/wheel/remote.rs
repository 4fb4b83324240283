//! Single members of a wheel on a server, by range requests.

use url::Url;

use super::directory::CentralDirectory;
use super::errors::invalid_wheel;
use super::metadata::METADATA_LIMIT;
use super::unpack::read_member;
use crate::error::{Error, ErrorCode, Result};
use crate::net::{self, FilePart, Http};
use crate::text;

/// The `.dist-info` folder usually lies just before the directory, so this much more is fetched.
const DIST_INFO_ALLOWANCE: u64 = 32 << 10;
/// A local header's name and extra field take up to 64 KiB each.
const MAX_LOCAL_HEADER_SIZE: u64 = 132 << 10;

pub struct RemoteWheel {
    url: Url,
    /// The end of the file, with the directory and often the last few members.
    tail: FilePart,
    pub directory: CentralDirectory,
}

impl RemoteWheel {
    /// Fetches the wheel's directory. `None` when only a download can give it, as when the server
    /// sends only whole files.
    pub async fn open(http: &Http, url: &Url, mut size: Option<u64>) -> Result<Option<Self>> {
        if size.is_none() {
            size = net::fetch_version(http, url).await?.size;
        }
        let Some(size) = size else {
            return Ok(None);
        };
        let tail_range = CentralDirectory::tail_start(size)..size;
        let Some(mut tail) = net::fetch_range(http, url, tail_range).await? else {
            return Ok(None);
        };
        if tail.end() != tail.file_size {
            // It is not the size that the index said. The download will show what it is.
            return Ok(None);
        }
        let directory_start = CentralDirectory::locate(&tail)?;
        if directory_start < tail.start {
            let missing = directory_start.saturating_sub(DIST_INFO_ALLOWANCE)..tail.start;
            let Some(mut longer_tail) = net::fetch_range(http, url, missing).await? else {
                return Ok(None);
            };
            longer_tail.bytes.extend(tail.bytes);
            tail = longer_tail;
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
        if member.size.max(member.compressed_size) > METADATA_LIMIT {
            let limit = text::size(METADATA_LIMIT);
            return Err(invalid_wheel(format!("{path} is larger than {limit}")));
        }
        if member.offset >= self.tail.start {
            return read_member(self.tail.bytes.as_slice(), self.tail.start, member).map(Some);
        }
        let next_start = members
            .get(index + 1)
            .map_or(self.directory.start, |next| next.offset);
        let end = next_start.min(member.offset + member.compressed_size + MAX_LOCAL_HEADER_SIZE);
        let Some(part) = net::fetch_range(http, &self.url, member.offset..end).await? else {
            let message = format!("{} stopped serving ranges", net::display_url(&self.url));
            return Err(Error::system(ErrorCode::Network, message));
        };
        read_member(part.bytes.as_slice(), part.start, member).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Client;
    use crate::wheel::testing::zip;

    #[test]
    fn a_member_far_from_the_end_is_fetched_by_its_own_range() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let padding = "x".repeat(200_000);
        std::fs::write(file.path(), zip(&[("early", "found"), ("large", &padding)])).unwrap();
        let url = Url::from_file_path(file.path()).unwrap();
        let client = Client::offline();

        let wheel = client.block_on(RemoteWheel::open(&client.http, &url, None));
        let wheel = wheel.unwrap().unwrap();
        assert!(wheel.tail.start > 0);
        let bytes = client.block_on(wheel.read(&client.http, "early")).unwrap();
        assert_eq!(bytes.unwrap(), b"found");
    }
}
