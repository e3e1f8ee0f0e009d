//! The progress line of a fit or a search. It is drawn on stderr, and only if that is a terminal.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use widemargin::Progress;

use super::terminal;

/// A search is long if it will take more than this, by its pace over at least its first seconds.
const LONG_SEARCH: Duration = Duration::from_secs(20);
const TIME_TO_JUDGE: Duration = Duration::from_secs(2);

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
        Self::styled("searching {wide_bar} {percent:>3}%  {elapsed} gone, {prefix}\n{wide_msg}")
    }

    /// For a search whose number of fits is not known in advance.
    pub fn for_climb() -> Result<Self> {
        Self::styled("{spinner} searching {elapsed}, {human_pos} machines fitted\n{wide_msg}")
    }

    pub fn for_shuffles() -> Result<Self> {
        Self::styled("shuffling {wide_bar} {percent:>3}%  {elapsed} gone, {prefix}")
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

    pub fn show_search(&self, progress: &Progress) -> ControlFlow<()> {
        self.show_count(progress.tasks_done, progress.tasks);
        ControlFlow::Continue(())
    }

    pub fn show_count(&self, done: usize, all: usize) {
        if done as u64 > self.0.position() {
            self.0.set_length(all as u64);
            self.0.set_position(done as u64);
            self.0.set_prefix(format!("about {} left", HumanDuration(self.time_left(done, all))));
        }
    }

    /// Fits differ so much in length that the time left is estimated from the mean of all so far.
    fn time_left(&self, done: usize, all: usize) -> Duration {
        self.0.elapsed().mul_f64(all.saturating_sub(done) as f64 / done.max(1) as f64)
    }

    pub fn will_be_long(&self, progress: &Progress) -> bool {
        self.0.elapsed() > TIME_TO_JUDGE
            && self.time_left(progress.tasks_done, progress.tasks) > LONG_SEARCH
    }

    /// Prints a note above the progress line.
    pub fn note(&self, message: &str) {
        self.0.suspend(|| terminal::note(message));
    }

    /// A function that sets the line below a search's progress.
    pub fn second_line(&self) -> impl Fn(String) + Send + Sync + use<> {
        let bar = self.0.downgrade();
        move |text| bar.upgrade().into_iter().for_each(|bar| bar.set_message(text.clone()))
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
