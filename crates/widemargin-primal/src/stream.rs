//! [Subgradient descent](crate::methods::subgradient) on rows that are never all at hand.
//!
//! The lower bound needs no `α` for each row: `Σ α`, `Σ α²/C` and `Σ αyx` of each class are enough to
//! balance the classes and to evaluate the dual. The mean of the epochs' `Σ α²/C` is at least that of
//! their mean `α`, so the bound stays valid.

use std::fmt;

use widemargin_core::{Monitor, SimdLevel, Stop};

use crate::data::columns::{Columns, Survey};
use crate::data::design::{Design, add_scaled, dot};
use crate::error::require;
use crate::loss::DualForm;
use crate::methods::subgradient::descent::Descent;
use crate::methods::subgradient::schedule::Schedule;
use crate::{Error, Loss, Method, Problem, Solution, Solver};

/// Learns batch by batch, in memory that does not grow with the number of rows.
///
/// Feed all the rows in each pass, until [`end_pass`](Self::end_pass) returns the solution. The first
/// pass surveys the data, the last measures the objective, and those between are the epochs.
///
/// Rows are shuffled only within a batch, so each batch should be a fair sample of the whole. If not,
/// as when the rows are sorted by label, the result is poor, and its gap says so.
///
/// ```
/// use widemargin_primal::{Problem, Solver};
///
/// let batches = [([[-1.0], [2.0]], [-1.0, 1.0]), ([[1.0], [-2.0]], [1.0, -1.0])];
/// let mut stream = Solver::new().stream()?;
/// let solution = loop {
///     for (x, y) in &batches {
///         stream.feed(&Problem::new(x, y)?)?;
///     }
///     if let Some(solution) = stream.end_pass()? {
///         break solution;
///     }
/// };
/// assert!(solution.lower_bound() <= 0.5 && solution.objective() < 0.51);
/// # Ok::<(), widemargin_primal::Error>(())
/// ```
pub struct Stream<'a> {
    settings: Solver<'a>,
    /// The loss, and whether there is a bias.
    form: Option<(Loss, bool)>,
    survey: Survey,
    learner: Option<Learner<'a>>,
}

struct Learner<'a> {
    columns: Columns,
    descent: Descent,
    schedule: Schedule,
    monitor: Monitor<'a>,
    pass: Pass,
    level: SimdLevel,
    /// Absent without a bias.
    best_constant: Option<f64>,
    rows_seen: u64,
    /// The negative and the positive class: in this epoch, and the mean of those before.
    sums: [ClassSums; 2],
    means: [ClassSums; 2],
    halt: Option<Stop>,
}

enum Pass {
    Epoch,
    /// Adds up the losses of each candidate.
    Measure(Vec<Candidate>),
}

/// The machine `factor·f + lift`, where `f` is the mean iterate.
struct Candidate {
    factor: f64,
    lift: f64,
    /// What the rounding of its `b` adds to that.
    bias_error: f64,
    objective: f64,
}

impl Candidate {
    fn vector(&self, mean: &[f64]) -> impl Iterator<Item = f64> {
        let weights = mean[1..].iter().map(|weight| self.factor * weight);
        std::iter::once(self.factor * mean[0] + self.lift).chain(weights)
    }
}

#[derive(Clone)]
struct ClassSums {
    alpha: f64,
    squares: f64,
    combination: Vec<f64>,
}

impl<'a> Stream<'a> {
    pub(crate) fn new(settings: Solver<'a>) -> Self {
        Self { settings, form: None, survey: Survey::default(), learner: None }
    }

    /// Takes the next rows of this pass. Batches may differ in size and in width.
    pub fn feed(&mut self, batch: &Problem<'_>) -> Result<(), Error> {
        batch.check()?;
        let form = (batch.loss, batch.has_bias);
        require(
            *self.form.get_or_insert(form) == form,
            "every batch must have the same loss and bias",
        )?;
        match &mut self.learner {
            None => self.survey.add(batch),
            Some(learner) => {
                learner.feed(&Design::new(batch, &learner.columns, self.settings.level)?)
            }
        }
        Ok(())
    }

    /// Whether a limit has cut this pass short, so that its remaining batches may be left out.
    pub fn is_interrupted(&self) -> bool {
        self.learner
            .as_ref()
            .is_some_and(|learner| learner.halt.is_some() && matches!(learner.pass, Pass::Epoch))
    }

    /// Ends a pass. Returns the solution, or `None` if another pass is needed. After a limit has been
    /// reached, one more is, for the objective.
    pub fn end_pass(&mut self) -> Result<Option<Solution>, Error> {
        let ((loss, has_bias), rows) = (self.form.unwrap_or_default(), self.survey.rows);
        let is_interrupted = self.is_interrupted();
        let Some(learner) = &mut self.learner else {
            let columns = self.survey.columns(has_bias)?;
            let constant = has_bias.then(|| loss.best_constant(self.survey.mean_label()));
            self.learner
                .insert(Learner::new(&self.settings, rows, columns, constant))
                .start_epoch();
            return Ok(None);
        };
        let is_whole = std::mem::take(&mut learner.rows_seen) == rows;
        require(is_whole || is_interrupted, "every pass must have the same rows")?;
        let Pass::Measure(candidates) = &learner.pass else {
            learner.end_epoch();
            return Ok(None);
        };

        let best = candidates.iter().min_by(|a, b| a.objective.total_cmp(&b.objective));
        let best = best.expect("there are always candidates");
        let (v, objective) = (Vec::from_iter(best.vector(&learner.descent.mean)), best.objective);
        let lower_bound = learner.lower_bound(loss, has_bias).min(objective);
        let gap = objective - lower_bound;
        let Some(stop) = learner.halt.or_else(|| learner.schedule.verdict(gap / objective)) else {
            learner.start_epoch();
            return Ok(None);
        };
        learner.start_measuring();
        let stop = learner.columns.stop_as_stored(stop, &v, self.settings.rule().tolerance);
        let run = (Method::Subgradient, stop, learner.monitor.progress.iterations);
        Solution::new(&learner.columns, &v, [lower_bound, gap], run).map(Some)
    }
}

impl<'a> Learner<'a> {
    fn new(settings: &Solver<'a>, rows: u64, columns: Columns, best_constant: Option<f64>) -> Self {
        let zero = ClassSums { alpha: 0.0, squares: 0.0, combination: vec![0.0; columns.len()] };
        let sums = [zero.clone(), zero];
        Self {
            descent: Descent::new(settings, rows, columns.len()),
            schedule: Schedule::new(settings, rows),
            monitor: Monitor::new(settings.control),
            columns,
            pass: Pass::Epoch,
            level: settings.level,
            best_constant,
            rows_seen: 0,
            means: sums.clone(),
            sums,
            halt: None,
        }
    }

    fn start_epoch(&mut self) {
        self.halt = self.monitor.next_iteration().err();
        if self.halt.is_none() { self.pass = Pass::Epoch } else { self.start_measuring() }
    }

    /// The mean iterate falls short, which at a large C costs dearly, so it is tried at up to twice its length.
    /// Early on it may cost more than the best constant, so it is also tried on the way to that. And at a small C its bias
    /// may still be crossing the margin, so it is tried with others.
    fn start_measuring(&mut self) {
        let longer = (0..23).map(|k| (1.0 + 0.7_f64.powi(k), 0.0));
        let shorter = (1..8).map(|k| 0.5_f64.powi(k)).chain([0.0]);
        let shorter =
            shorter.map(|factor| (factor, (1.0 - factor) * self.best_constant.unwrap_or(0.0)));
        let lifts =
            (1..=16).map(|k| f64::from(k * k) / 128.0).filter(|_| self.best_constant.is_some());
        let lifted = lifts.flat_map(|lift| [(1.0, -lift), (1.0, lift)]);
        let mean = &self.descent.mean;
        let square = dot(self.level, &mean[1..], &mean[1..]);
        let candidate = |(factor, lift): (f64, f64)| {
            let objective = factor.powi(2) * square / 2.0;
            let exact = Candidate { factor, lift, bias_error: 0.0, objective };
            Candidate { bias_error: self.columns.bias_error(exact.vector(mean)), ..exact }
        };
        let all = [(1.0, 0.0)].into_iter().chain(longer).chain(shorter).chain(lifted);
        self.pass = Pass::Measure(all.map(candidate).collect());
    }

    fn feed(&mut self, design: &Design) {
        self.rows_seen += design.rows() as u64;
        if let Pass::Measure(candidates) = &mut self.pass {
            let shortfalls = design.shortfalls(&self.descent.mean);
            for &mut Candidate { factor, lift, bias_error, ref mut objective } in candidates {
                let margin = |e: f64, y: f64| factor * (1.0 - e) + y * (lift + bias_error);
                let rows = shortfalls.iter().zip(&design.y).zip(&design.c);
                let losses = rows.map(|((&e, &y), c)| c * design.loss.value(margin(e, y)));
                *objective += losses.sum::<f64>();
            }
            return;
        }
        if self.halt.is_some() || design.rows() == 0 {
            return;
        }
        let mut beta = vec![0.0; design.rows()];
        self.halt = self
            .monitor
            .poll()
            .and_then(|()| self.descent.learn(design, &mut beta, &self.monitor))
            .err();
        for (sums, label) in self.sums.iter_mut().zip([-1.0, 1.0]) {
            let pulls = |&(i, beta): &(usize, f64)| beta > 0.0 && design.y[i] == label;
            let terms: Vec<_> = beta.iter().copied().enumerate().filter(pulls).collect();
            design.add(&terms, &mut sums.combination);
            for (i, beta) in terms {
                sums.alpha += design.c[i] * beta;
                sums.squares += design.c[i] * beta * beta;
            }
        }
    }

    fn end_epoch(&mut self) {
        if self.halt.is_none() {
            let share = self.schedule.count_epoch();
            for (means, sums) in self.means.iter_mut().zip(&mut self.sums) {
                for (mean, sum) in means.values().zip(sums.values()) {
                    *mean += share * (std::mem::take(sum) - *mean);
                }
            }
        }
        if self.halt.is_some() || self.schedule.is_due() {
            self.start_measuring();
        } else {
            self.start_epoch();
        }
    }

    /// The dual objective, with the heavier class scaled down, and then both if that proves more.
    fn lower_bound(&self, loss: Loss, has_bias: bool) -> f64 {
        let level = self.level;
        let lighter = self.means[0].alpha.min(self.means[1].alpha);
        let (mut gain, mut cost, mut u) = (0.0, 0.0, vec![0.0; self.columns.len()]);
        for class in self.means.iter().filter(|class| class.alpha > 0.0) {
            let factor = if has_bias { lighter / class.alpha } else { 1.0 };
            gain += factor * class.alpha;
            cost += factor * factor * class.squares * loss.softness();
            add_scaled(level, factor, &class.combination, &mut u);
        }
        cost += dot(level, &u[1..], &u[1..]);
        if cost <= gain { gain - cost / 2.0 } else { gain * gain / cost / 2.0 }
    }
}

impl ClassSums {
    fn values(&mut self) -> impl Iterator<Item = &mut f64> {
        [&mut self.alpha, &mut self.squares].into_iter().chain(&mut self.combination)
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let epochs = self.learner.as_ref().map_or(0, |learner| learner.schedule.epochs);
        write!(f, "Stream({} rows, {epochs} epochs)", self.survey.rows)
    }
}
