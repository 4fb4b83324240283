//! Reading the pasted report that `--from` names.

use std::io;
use std::path::Path;

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::PastedReport;
use crate::text;

const MAX_REPORT_BYTES: u64 = 10_000_000;

/// The command that wants a report, which decides how much the report must say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportPurpose {
    /// It must name a GPU or a driver.
    Detect,
    /// Any text may be an error message, which doctor itself judges.
    Doctor,
}

impl ReportPurpose {
    fn is_served_by(self, report: &PastedReport) -> bool {
        match self {
            Self::Detect => report.has_machine(),
            Self::Doctor => !report.text.trim().is_empty(),
        }
    }

    /// The commands whose output would serve.
    fn commands(self) -> &'static str {
        match self {
            Self::Detect => "nvidia-smi; nvidia-smi -L",
            Self::Doctor => "python -m torch.utils.collect_env; nvidia-smi",
        }
    }
}

/// Reads a report from a file, or from standard input for `-`.
pub fn read_report(context: &Context, path: &Path, purpose: ReportPurpose) -> Result<PastedReport> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin {
        "the input".to_owned()
    } else {
        path.display().to_string()
    };
    let pasted = if is_stdin {
        text::read_from(io::stdin().lock(), &name, MAX_REPORT_BYTES)?
    } else {
        text::read(path, MAX_REPORT_BYTES)?
    };
    let report = PastedReport::parse(&pasted, context.catalog()?.gpus()?);
    if !purpose.is_served_by(&report) {
        let message = format!("{name} names no GPU and no driver");
        return Err(Error::input(ErrorCode::NoMachine, message)
            .hint(format!("paste the output of: {}", purpose.commands())));
    }
    Ok(report)
}
