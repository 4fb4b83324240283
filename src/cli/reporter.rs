//! Progress: bars on a terminal, and a few plain lines in a log.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output::{DIM, Line, Output};
use crate::progress::Progress;
use crate::text;

const MOST_BARS: usize = 6;
/// A smaller file is over before its bar could be read.
const LARGE: u64 = 16 << 20;
const LOG_INTERVAL: Duration = Duration::from_secs(15);

pub struct Reporter {
    output: Output,
    verbose: bool,
    /// `None` in a log.
    bars: Option<MultiProgress>,
    batch: Mutex<Option<Batch>>,
}

struct Batch {
    total: ProgressBar,
    positions: HashMap<String, u64>,
    files: HashMap<String, ProgressBar>,
    logged: Instant,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸ ")
}

impl Reporter {
    pub fn new(output: Output, verbose: bool) -> Self {
        let has_terminal = !output.quiet
            && std::io::stderr().is_terminal()
            && std::env::var("TERM").as_deref() != Ok("dumb");
        Self {
            output,
            verbose,
            bars: has_terminal
                .then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stderr_with_hz(8))),
            batch: Mutex::default(),
        }
    }

    fn tell(&self, line: Line) {
        match &self.bars {
            Some(bars) => bars.suspend(|| self.output.tell(line)),
            None => self.output.tell(line),
        }
    }

    fn batch(&self, bytes: u64) -> Batch {
        let total = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
        total.set_style(style(
            "{bar:30.cyan} {binary_bytes} of {binary_total_bytes}, {binary_bytes_per_sec}, {eta} left",
        ));
        Batch {
            total: self
                .bars
                .as_ref()
                .map_or(total.clone(), |bars| bars.add(total)),
            positions: HashMap::new(),
            files: HashMap::new(),
            logged: Instant::now(),
        }
    }
}

impl Progress for Reporter {
    fn note(&self, message: &str) {
        self.tell(text::without_credentials(message).into());
    }

    fn detail(&self, message: &str) {
        if self.verbose {
            self.tell(Line::new(DIM, text::without_credentials(message)));
        }
    }

    fn begin(&self, files: usize, bytes: u64) {
        self.end();
        if bytes >= 4 << 20 {
            self.note(&format!(
                "Fetching {} ({})",
                text::count(files, "file"),
                text::size(bytes)
            ));
        }
        self.batch
            .lock()
            .into_iter()
            .for_each(|mut batch| *batch = Some(self.batch(bytes)));
    }

    fn advance(&self, file: &str, position: u64, size: u64) {
        let Ok(mut batch) = self.batch.lock() else {
            return;
        };
        let Some(batch) = batch.as_mut() else { return };
        let before = match batch.positions.get_mut(file) {
            Some(known) => std::mem::replace(known, position.max(*known)),
            None => batch
                .positions
                .insert(file.to_owned(), position)
                .unwrap_or(0),
        };
        batch.total.inc(position.saturating_sub(before));
        let total = &batch.total;
        match &self.bars {
            Some(_) if position >= size => batch
                .files
                .remove(file)
                .iter()
                .for_each(ProgressBar::finish_and_clear),
            Some(bars)
                if size >= LARGE
                    && (batch.files.len() < MOST_BARS || batch.files.contains_key(file)) =>
            {
                let name = || text::printable(file.split('-').next().unwrap_or(file));
                let bar = || {
                    bars.add(
                        ProgressBar::new(size)
                            .with_style(style(
                                "{bar:30.dim} {msg} {binary_bytes} of {binary_total_bytes}",
                            ))
                            .with_message(name()),
                    )
                };
                batch
                    .files
                    .entry(file.to_owned())
                    .or_insert_with(bar)
                    .set_position(position);
            }
            None if batch.logged.elapsed() >= LOG_INTERVAL.max(total.elapsed() / 4) => {
                batch.logged = Instant::now();
                let (done, all, rate) = (
                    text::size(total.position()),
                    text::size(total.length().unwrap_or(0)),
                    text::size(total.per_sec() as u64),
                );
                self.output.tell(format!(
                    "  {done} of {all}, {rate}/s, about {} left",
                    HumanDuration(total.eta())
                ));
            }
            _ => {}
        }
    }

    fn end(&self) {
        if let Some(batch) = self.batch.lock().ok().and_then(|mut batch| batch.take()) {
            batch
                .files
                .values()
                .chain([&batch.total])
                .for_each(ProgressBar::finish_and_clear);
        }
    }
}
