//! `doctor`: says why an environment does not run.

use std::time::Duration;

use crate::context::Context;
use crate::doctor::{self, Diagnosis, DoctorOptions};
use crate::error::Result;

// Only the search for a fix uses the network, and the findings must not wait long for it.
const MAX_HTTP_RETRIES: u32 = 1;
const MAX_HTTP_TIMEOUT: Duration = Duration::from_secs(5);

pub fn doctor(context: &mut Context, options: &DoctorOptions) -> Result<Diagnosis> {
    let settings = &mut context.settings;
    settings.http_retries = settings.http_retries.min(MAX_HTTP_RETRIES);
    settings.http_timeout = settings.http_timeout.min(MAX_HTTP_TIMEOUT);
    doctor::diagnose(context, options)
}
