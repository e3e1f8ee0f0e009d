//! The progress line of a fit or a search. It is drawn on stderr, and only if that is a terminal.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use widemargin::Progress;

/// It is global so that the handler of Ctrl-C can clear it.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn clear() {
    let _ = BARS.clear();
}

/// Shows progress until it is dropped.
pub struct ProgressDisplay(ProgressBar);

impl ProgressDisplay {
    pub fn for_fit() -> Result<Self> {
        Self::styled("{spinner} training {elapsed} {wide_msg}")
    }

    pub fn for_search() -> Result<Self> {
        Self::styled("searching {wide_bar} {percent:>3}%  {elapsed} gone, {msg}")
    }

    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    fn styled(template: &str) -> Result<Self> {
        let style = ProgressStyle::with_template(template)?;
        let bar = BARS.add(ProgressBar::no_length().with_style(style));
        if !BARS.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Ok(Self(bar))
    }

    /// Fits differ so much in length that the time left is estimated from the mean of all so far.
    pub fn show_search(&self, progress: &Progress) -> ControlFlow<()> {
        let (done, all) = (progress.tasks_done as u64, progress.tasks as u64);
        if done > self.0.position() {
            let left = self.0.elapsed().mul_f64(all.saturating_sub(done) as f64 / done as f64);
            self.0.set_length(all);
            self.0.set_position(done);
            self.0.set_message(format!("about {} left", HumanDuration(left)));
        }
        ControlFlow::Continue(())
    }

    pub fn show_fit(&self, progress: &Progress) -> ControlFlow<()> {
        let Progress { iterations, violation, tasks_done, tasks, .. } = *progress;
        let show = |message| self.0.set_message(message);
        match violation {
            _ if self.0.is_hidden() => {}
            _ if tasks > 1 => show(format!("{tasks_done} of {tasks} machines")),
            Some(kkt) => show(format!("{iterations} iterations, KKT violation {kkt:.1e}")),
            None if iterations > 0 => show(format!("{iterations} iterations")),
            None => {}
        }
        ControlFlow::Continue(())
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
