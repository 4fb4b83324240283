//! Sorts the statuses of responses into answers, failures that are worth another try, and the rest.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use url::Url;

use super::headers;
use super::retry::Failure;
use super::urls::display_url;
use crate::error::{Error, ErrorCode};

/// 304 and 416 are answers, and not failures.
pub fn check_status(url: &Url, status: StatusCode, headers: &HeaderMap) -> Result<(), Failure> {
    let error = |code| Error::system(code, format!("{} answered {status}", display_url(url)));
    match status {
        StatusCode::NOT_MODIFIED | StatusCode::RANGE_NOT_SATISFIABLE => Ok(()),
        _ if status.is_success() => Ok(()),
        StatusCode::NOT_FOUND | StatusCode::GONE => Err(error(ErrorCode::NotFound).into()),
        StatusCode::FORBIDDEN => Err(error(ErrorCode::Forbidden).into()),
        StatusCode::UNAUTHORIZED => {
            let hint = "give credentials in the URL, in ~/.netrc, or in \
                        GPUENV_INDEX_<NAME>_USERNAME and _PASSWORD";
            Err(error(ErrorCode::Unauthorized).hint(hint).into())
        }
        _ if is_transient(status) => Err(Failure::Transient {
            error: error(ErrorCode::Network),
            retry_after: headers::retry_after(headers),
        }),
        _ => Err(error(ErrorCode::Network).into()),
    }
}

fn is_transient(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(
            status,
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY | StatusCode::TOO_MANY_REQUESTS
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(status: u16) -> Result<(), Failure> {
        let url = "https://a.test/".parse().unwrap();
        let status = StatusCode::from_u16(status).unwrap();
        check_status(&url, status, &HeaderMap::new())
    }

    #[test]
    fn answers_to_conditional_and_range_requests_are_not_failures() {
        for status in [200, 206, 304, 416] {
            assert!(check(status).is_ok(), "{status}");
        }
    }

    #[test]
    fn a_busy_or_broken_server_is_worth_another_try() {
        for status in [408, 425, 429, 500, 503] {
            let is_transient = matches!(check(status), Err(Failure::Transient { .. }));
            assert!(is_transient, "{status}");
        }
    }

    #[test]
    fn a_rejected_request_fails_for_good_with_its_own_code() {
        for (status, code) in [
            (400, ErrorCode::Network),
            (401, ErrorCode::Unauthorized),
            (403, ErrorCode::Forbidden),
            (404, ErrorCode::NotFound),
            (410, ErrorCode::NotFound),
        ] {
            let Err(Failure::Permanent(error)) = check(status) else {
                panic!("{status} is not permanent");
            };
            assert_eq!(error.code, code);
        }
    }
}
