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
        if !self.0.is_hidden() {
            fit_message(progress).into_iter().for_each(|message| self.0.set_message(message));
        }
        ControlFlow::Continue(())
    }
}

fn fit_message(progress: &Progress) -> Option<String> {
    let Progress { iterations, violation, convergence, tasks_done, tasks, .. } = *progress;
    let way = convergence
        .map(|share| format!("{:.0}% of the way to the tolerance", (100.0 * share).floor()));
    let parts = match violation {
        _ if tasks > 1 => [
            Some(format!("{tasks_done} of {tasks} machines")),
            way.map(|way| format!("the next {way}")),
            None,
        ],
        None if iterations == 0 => return None,
        _ => [
            Some(format!("{iterations} iterations")),
            violation.map(|kkt| format!("KKT violation {kkt:.1e}")),
            way,
        ],
    };
    Some(Vec::from_iter(parts.into_iter().flatten()).join(", "))
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_shows_how_far_the_violation_has_come() {
        let mut progress = Progress::default();
        assert_eq!(fit_message(&progress), None);
        (progress.iterations, progress.violation, progress.convergence) =
            (70, Some(0.04), Some(0.519));
        let way = "51% of the way to the tolerance";
        assert_eq!(
            fit_message(&progress),
            Some(format!("70 iterations, KKT violation 4.0e-2, {way}"))
        );
        (progress.tasks_done, progress.tasks) = (3, 21);
        assert_eq!(fit_message(&progress), Some(format!("3 of 21 machines, the next {way}")));
    }
}
