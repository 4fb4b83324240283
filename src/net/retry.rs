//! Whether a failed request is tried again, and after how long.

use std::io;
use std::time::Duration;

use crate::error::{Error, Result};

/// The longest `Retry-After` that is waited out.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);
/// A host that has never answered is more likely mistyped or blocked than busy.
const MAX_RETRIES_IF_UNREACHABLE: u32 = 2;
/// The delay doubles with each failure in a row, from 0.2 s up to 12.8 s.
const BACKOFF_UNIT: Duration = Duration::from_millis(100);
const MAX_DOUBLINGS: u32 = 7;

/// Why one attempt at a request failed.
pub enum Failure {
    /// It may go better next time.
    Transient {
        error: Error,
        retry_after: Option<Duration>,
    },
    /// No connection could be made.
    Unreachable(Error),
    Permanent(Error),
}

impl Failure {
    pub fn transient(error: Error) -> Self {
        Self::Transient {
            error,
            retry_after: None,
        }
    }

    pub fn error_mut(&mut self) -> &mut Error {
        match self {
            Self::Transient { error, .. } | Self::Unreachable(error) | Self::Permanent(error) => {
                error
            }
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Permanent(error.into())
    }
}

/// Counts failures in a row. The count starts over whenever a download has got further, so a link
/// that keeps breaking but delivers something each time is never given up on.
pub struct Retries {
    limit: u32,
    failures: u32,
    furthest: u64,
}

impl Retries {
    /// `position` is the offset at which the download starts, and 0 for any other request.
    pub fn new(limit: u32, position: u64) -> Self {
        Self {
            limit,
            failures: 0,
            furthest: position,
        }
    }

    /// Waits until the next try is due, or gives up. `position` is how far the download has come.
    pub async fn wait(&mut self, failure: Failure, position: u64) -> Result<()> {
        let delay = self.next_delay(failure, position)?;
        tokio::time::sleep(delay).await;
        Ok(())
    }

    fn next_delay(&mut self, failure: Failure, position: u64) -> Result<Duration> {
        if position > self.furthest {
            self.furthest = position;
            self.failures = 0;
        } else {
            self.failures += 1;
        }
        match failure {
            Failure::Permanent(error) => Err(error),
            Failure::Transient {
                error,
                retry_after: Some(delay),
            } if delay > MAX_RETRY_AFTER => {
                let seconds = delay.as_secs();
                let hint = format!("the server asks for a pause of {seconds} s; try again then");
                Err(error.hint(hint))
            }
            Failure::Transient { error, retry_after } => {
                let backoff = self.backoff(error, self.limit)?;
                Ok(retry_after.unwrap_or(backoff))
            }
            Failure::Unreachable(error) if position == 0 => {
                self.backoff(error, self.limit.min(MAX_RETRIES_IF_UNREACHABLE))
            }
            Failure::Unreachable(error) => self.backoff(error, self.limit),
        }
    }

    /// The delay before the next try, or `error` once `limit` retries are spent.
    fn backoff(&self, mut error: Error, limit: u32) -> Result<Duration> {
        if self.failures > limit {
            error.message += &format!(" (tried {} times)", self.failures);
            return Err(error);
        }
        if self.failures == 0 {
            return Ok(Duration::ZERO);
        }
        Ok(BACKOFF_UNIT * 2_u32.pow(self.failures.min(MAX_DOUBLINGS)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;

    fn error() -> Error {
        Error::system(ErrorCode::Network, "it broke")
    }

    fn busy_for(seconds: u64) -> Failure {
        Failure::Transient {
            error: error(),
            retry_after: Some(Duration::from_secs(seconds)),
        }
    }

    /// The delays, in milliseconds, until a download that is stuck at `position` is given up on.
    fn delays(limit: u32, position: u64, failure: fn(Error) -> Failure) -> Vec<u128> {
        let mut retries = Retries::new(limit, position);
        std::iter::from_fn(|| retries.next_delay(failure(error()), position).ok())
            .map(|delay| delay.as_millis())
            .collect()
    }

    #[test]
    fn the_delay_doubles_up_to_a_ceiling() {
        let expected = [200, 400, 800, 1600, 3200, 6400, 12800, 12800];
        assert_eq!(delays(8, 0, Failure::transient), expected);
    }

    #[test]
    fn a_permanent_failure_is_not_retried() {
        assert!(delays(8, 0, Failure::Permanent).is_empty());
    }

    #[test]
    fn a_host_that_never_answered_gets_two_retries() {
        assert_eq!(delays(8, 0, Failure::Unreachable).len(), 2);
    }

    #[test]
    fn a_host_that_is_lost_during_a_download_gets_every_retry() {
        assert_eq!(delays(8, 1, Failure::Unreachable).len(), 8);
    }

    #[test]
    fn a_download_that_advances_is_retried_at_once_beyond_the_limit() {
        let mut retries = Retries::new(0, 0);
        for position in 1..4 {
            let delay = retries.next_delay(Failure::transient(error()), position);
            assert_eq!(delay.unwrap(), Duration::ZERO);
        }
    }

    #[test]
    fn giving_up_says_how_often_it_was_tried() {
        let mut retries = Retries::new(1, 0);
        retries.next_delay(busy_for(0), 0).unwrap();
        let error = retries.next_delay(busy_for(0), 0).unwrap_err();
        assert_eq!(error.message, "it broke (tried 2 times)");
    }

    #[test]
    fn retry_after_replaces_the_backoff() {
        let delay = Retries::new(1, 0).next_delay(busy_for(300), 0);
        assert_eq!(delay.unwrap().as_secs(), 300);
    }

    #[test]
    fn a_very_long_retry_after_is_reported_and_not_waited_out() {
        let error = Retries::new(1, 0).next_delay(busy_for(301), 0).unwrap_err();
        assert!(error.hints[0].contains("301 s"));
    }
}
