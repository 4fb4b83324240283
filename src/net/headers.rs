//! The values of response headers.

use std::time::{Duration, SystemTime};

use reqwest::header::{CACHE_CONTROL, CONTENT_RANGE, HeaderMap, HeaderName, RETRY_AFTER};

/// No server can make a new release stay unseen for longer than this.
const MAX_FRESH_SECONDS: u64 = 3600;

/// What `Content-Range: bytes 0-99/1234` says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContentRange {
    pub start: u64,
    pub file_size: u64,
}

pub fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn content_range(headers: &HeaderMap) -> Option<ContentRange> {
    let value = text(headers, CONTENT_RANGE)?.strip_prefix("bytes ")?;
    let (range, file_size) = value.split_once('/')?;
    let (start, _) = range.split_once('-')?;
    Some(ContentRange {
        start: start.trim().parse().ok()?,
        file_size: file_size.trim().parse().ok()?,
    })
}

/// `Retry-After` is a number of seconds, or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = text(headers, RETRY_AFTER)?;
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// For how long `Cache-Control` lets a response be used without asking again.
pub fn fresh_seconds(headers: &HeaderMap) -> u64 {
    let value = text(headers, CACHE_CONTROL).unwrap_or_default();
    if value.contains("no-cache") || value.contains("no-store") {
        return 0;
    }
    let max_age: Option<u64> = value
        .split(',')
        .find_map(|directive| directive.trim().strip_prefix("max-age=")?.parse().ok());
    max_age.unwrap_or(0).min(MAX_FRESH_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: HeaderName, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(name, value.parse().unwrap())])
    }

    #[test]
    fn content_range_gives_the_start_and_the_size_of_the_file() {
        let range = content_range(&headers(CONTENT_RANGE, "bytes 10-99/1234")).unwrap();
        assert_eq!((range.start, range.file_size), (10, 1234));
    }

    #[test]
    fn a_content_range_with_an_unknown_part_is_ignored() {
        for value in ["bytes 0-99/*", "bytes */1234"] {
            assert_eq!(content_range(&headers(CONTENT_RANGE, value)), None);
        }
    }

    #[test]
    fn retry_after_may_be_seconds() {
        let delay = retry_after(&headers(RETRY_AFTER, "7"));
        assert_eq!(delay, Some(Duration::from_secs(7)));
    }

    #[test]
    fn a_retry_after_date_in_the_past_means_no_delay() {
        let delay = retry_after(&headers(RETRY_AFTER, "Sun, 06 Nov 1994 08:49:37 GMT"));
        assert_eq!(delay, Some(Duration::ZERO));
    }

    #[test]
    fn max_age_is_honoured_up_to_an_hour() {
        assert_eq!(
            fresh_seconds(&headers(CACHE_CONTROL, "public, max-age=600")),
            600
        );
        assert_eq!(
            fresh_seconds(&headers(CACHE_CONTROL, "max-age=86400")),
            3600
        );
    }

    #[test]
    fn no_cache_beats_max_age() {
        assert_eq!(
            fresh_seconds(&headers(CACHE_CONTROL, "max-age=600, no-cache")),
            0
        );
    }
}
