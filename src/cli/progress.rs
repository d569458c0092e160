//! The progress bar of long work, which is drawn only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use std::fmt::Write;
use std::time::Duration;

const STEPS: u64 = 10_000;

/// Shows the time so far and the time left. It keeps ticking between updates, and is cleared when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(message: &str) -> Progress {
        // The library's own estimate favours the last seconds, and the steps of a benchmark are uneven.
        let left = |state: &ProgressState, out: &mut dyn Write| {
            let (done, elapsed) = (f64::from(state.fraction()), state.elapsed().as_secs_f64());
            if done > 0.0 && elapsed >= 1.0 {
                let left = Duration::from_secs((elapsed * (1.0 - done) / done).ceil() as u64);
                _ = write!(out, ", {} left", humantime::format_duration(left));
            }
        };
        let style = ProgressStyle::with_template("{bar:30} {elapsed}{left}  {wide_msg}");
        let bar = ProgressBar::new(STEPS)
            .with_style(style.expect("the template is valid").with_key("left", left))
            .with_message(message.to_string())
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Progress(bar)
    }

    /// `done` is a share, from 0 to 1.
    pub fn advance_to(&self, done: f64) {
        self.0.set_position((done * STEPS as f64) as u64);
    }

    pub fn say(&self, message: String) {
        self.0.set_message(message);
    }

    /// Starts the bar and its clock again, for another stretch of work.
    pub fn restart(&self) {
        self.0.reset();
    }
}
