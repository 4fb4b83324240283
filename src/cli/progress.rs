//! Progress: bars on a terminal, and a few plain lines in a log.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output::Output;
use super::raised;
use super::styled::{DIM, Line, YELLOW};
use crate::model::{Warning, WarningCode};
use crate::progress::Progress;
use crate::settings::variables;
use crate::text;

const MAX_FILE_BARS: usize = 6;
/// A smaller file is over before its bar could be read.
const MIN_BYTES_FOR_A_BAR: u64 = 16 << 20;
const MIN_BYTES_TO_ANNOUNCE: u64 = 4 << 20;
const MIN_LOG_INTERVAL: Duration = Duration::from_secs(15);
const REDRAWS_PER_SECOND: u8 = 8;

const TOTAL_TEMPLATE: &str =
    "{bar:30.cyan} {binary_bytes} of {binary_total_bytes}, {binary_bytes_per_sec}, {eta} left";
const UNKNOWN_TOTAL_TEMPLATE: &str = "{binary_bytes}, {binary_bytes_per_sec}";
const FILE_TEMPLATE: &str = "{bar:30.dim} {msg} {binary_bytes} of {binary_total_bytes}";

pub struct Reporter {
    output: Output,
    /// `None` in a log.
    bars: Option<MultiProgress>,
    batch: Mutex<Option<Downloads>>,
}

impl Reporter {
    pub fn new(output: Output) -> Self {
        let shows_bars =
            !output.quiet && io::stderr().is_terminal() && !variables::is_dumb_terminal();
        let bars = shows_bars.then(|| {
            MultiProgress::with_draw_target(ProgressDrawTarget::stderr_with_hz(REDRAWS_PER_SECOND))
        });
        Self {
            output,
            bars,
            batch: Mutex::default(),
        }
    }

    fn print(&self, line: Line) {
        match &self.bars {
            Some(bars) => bars.suspend(|| self.output.status(line)),
            None => self.output.status(line),
        }
    }
}

impl Progress for Reporter {
    fn note(&self, message: &str) {
        self.print(text::redact_credentials(message).into());
    }

    fn warn(&self, warning: &Warning) {
        if raised::record(warning) {
            let message = text::redact_credentials(&warning.message);
            let line = Line::labelled(0, YELLOW, "warning", &message);
            // What is done to another tool's files is never done in silence.
            if warning.code == WarningCode::CondaOwned && self.output.quiet {
                self.output.stderr(line);
            } else {
                self.print(line);
            }
        }
    }

    fn shows_warnings(&self) -> bool {
        !self.output.quiet
    }

    fn detail(&self, message: &str) {
        if self.output.verbose {
            self.print(Line::new(DIM, text::redact_credentials(message)));
        }
    }

    fn begin(&self, files: usize, bytes: u64) {
        self.end();
        if bytes >= MIN_BYTES_TO_ANNOUNCE {
            self.note(&format!(
                "Fetching {} ({})",
                text::count(files, "file"),
                text::size(bytes)
            ));
        }
        if let Ok(mut batch) = self.batch.lock() {
            *batch = Some(Downloads::new(bytes, self.bars.as_ref()));
        }
    }

    fn advance(&self, file: &str, position: u64, size: u64) {
        // A local file of unknown size has only this to report.
        if position == 0 {
            return;
        }
        let Ok(mut batch) = self.batch.lock() else {
            return;
        };
        let Some(batch) = batch.as_mut() else { return };
        batch.record(file, position);
        if let Some(bars) = &self.bars {
            batch.draw_file(bars, file, position, size);
        } else if let Some(line) = batch.due_log_line() {
            self.output.status(line);
        }
    }

    fn end(&self) {
        let Some(batch) = self.batch.lock().ok().and_then(|mut batch| batch.take()) else {
            return;
        };
        for bar in batch.file_bars.values() {
            bar.finish_and_clear();
        }
        batch.total.finish_and_clear();
    }
}

/// The downloads that are under way.
struct Downloads {
    /// In a log it is hidden, and still supplies the rate and the time left.
    total: ProgressBar,
    /// The furthest that each file has come.
    positions: HashMap<String, u64>,
    file_bars: HashMap<String, ProgressBar>,
    last_logged: Instant,
}

impl Downloads {
    fn new(bytes: u64, bars: Option<&MultiProgress>) -> Self {
        let mut total = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
        total.set_style(bar_style(match bytes {
            0 => UNKNOWN_TOTAL_TEMPLATE,
            _ => TOTAL_TEMPLATE,
        }));
        if let Some(bars) = bars {
            total = bars.add(total);
        }
        Self {
            total,
            positions: HashMap::new(),
            file_bars: HashMap::new(),
            last_logged: Instant::now(),
        }
    }

    /// Adds to the total. A download that starts over is not counted twice.
    fn record(&mut self, file: &str, position: u64) {
        if let Some(furthest) = self.positions.get_mut(file) {
            self.total.inc(position.saturating_sub(*furthest));
            *furthest = position.max(*furthest);
        } else {
            self.total.inc(position);
            self.positions.insert(file.to_owned(), position);
        }
    }

    fn draw_file(&mut self, bars: &MultiProgress, file: &str, position: u64, size: u64) {
        if position >= size {
            if let Some(bar) = self.file_bars.remove(file) {
                bar.finish_and_clear();
            }
            return;
        }
        let has_room = self.file_bars.len() < MAX_FILE_BARS || self.file_bars.contains_key(file);
        if size >= MIN_BYTES_FOR_A_BAR && has_room {
            self.file_bars
                .entry(file.to_owned())
                .or_insert_with(|| bars.add(file_bar(file, size)))
                .set_position(position);
        }
    }

    /// The lines grow rarer as the batch goes on, so that a slow one does not fill the log.
    fn due_log_line(&mut self) -> Option<String> {
        let interval = MIN_LOG_INTERVAL.max(self.total.elapsed() / 4);
        if self.last_logged.elapsed() < interval {
            return None;
        }
        self.last_logged = Instant::now();
        Some(self.log_line())
    }

    /// The total leaves out the files whose size is not known, and so may have been passed.
    fn log_line(&self) -> String {
        let fetched = text::size(self.total.position());
        let rate = text::size(self.total.per_sec() as u64);
        match self.total.length() {
            Some(total) if total >= self.total.position() => {
                let left = HumanDuration(self.total.eta());
                let total = text::size(total);
                format!("  {fetched} of {total}, {rate}/s, about {left} left")
            }
            _ => format!("  {fetched}, {rate}/s"),
        }
    }
}

fn file_bar(file: &str, size: u64) -> ProgressBar {
    let package = file.split('-').next().unwrap_or(file);
    ProgressBar::new(size)
        .with_style(bar_style(FILE_TEMPLATE))
        .with_message(text::printable(package))
}

fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸ ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_that_starts_over_is_counted_once() {
        let mut batch = Downloads::new(100, None);
        for position in [40, 10, 50] {
            batch.record("a.whl", position);
        }
        batch.record("b.whl", 5);
        assert_eq!(batch.total.position(), 55);
    }

    #[test]
    fn only_so_many_files_get_a_bar() {
        let bars = MultiProgress::with_draw_target(ProgressDrawTarget::hidden());
        let mut batch = Downloads::new(0, Some(&bars));
        for number in 0..=MAX_FILE_BARS {
            batch.draw_file(&bars, &format!("{number}.whl"), 1, MIN_BYTES_FOR_A_BAR);
        }
        assert_eq!(batch.file_bars.len(), MAX_FILE_BARS);
    }

    #[test]
    fn a_total_that_is_not_known_is_not_logged() {
        let mut batch = Downloads::new(0, None);
        batch.record("a.whl", 5);
        assert!(batch.log_line().starts_with("  5 B, "));
    }
}
