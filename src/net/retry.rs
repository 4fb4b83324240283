use std::time::Duration;

use crate::error::{Error, Result};

/// The longest `Retry-After` that is waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub enum Failure {
    /// It may go better next time.
    Passing {
        error: Error,
        wait: Option<Duration>,
    },
    /// Nothing answers at that address. It is worth little patience.
    Unreachable(Error),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Final(error.into())
    }
}

/// Counts failures in a row. Only those between which nothing advanced add up.
pub struct Retries {
    limit: u32,
    failures: u32,
    furthest: u64,
}

impl Retries {
    pub fn new(limit: u32, position: u64) -> Self {
        Self {
            limit,
            failures: 0,
            furthest: position,
        }
    }

    /// Waits until the next try is due, or gives up. `position` is how far the work has come.
    pub async fn wait(&mut self, failure: Failure, position: u64) -> Result<()> {
        let advanced = position > self.furthest;
        self.furthest = self.furthest.max(position);
        self.failures = if advanced { 0 } else { self.failures + 1 };
        let (mut error, wait, limit) = match failure {
            Failure::Final(error) => return Err(error),
            Failure::Passing { error, wait } => (error, wait, self.limit),
            Failure::Unreachable(error) if position == 0 => (error, None, self.limit.min(2)),
            Failure::Unreachable(error) => (error, None, self.limit),
        };
        if let Some(wait) = wait.filter(|&wait| wait > LONGEST_WAIT) {
            return Err(error.hint(format!(
                "the server asks for a pause of {} s; try again then",
                wait.as_secs()
            )));
        }
        if self.failures > limit {
            error.message += &format!(" (tried {} times)", self.failures);
            return Err(error);
        }
        let backoff = Duration::from_millis(if advanced {
            0
        } else {
            100 << self.failures.min(7)
        });
        tokio::time::sleep(wait.unwrap_or(backoff)).await;
        Ok(())
    }
}
