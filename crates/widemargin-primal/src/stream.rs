//! [Subgradient descent](crate::methods::subgradient) on rows that are never all in memory.
//!
//! The lower bound needs no `α` for each row: `Σ α`, `Σ α²/C` and `Σ αyx` of each class are enough to
//! balance the classes and to evaluate the dual. The mean of the epochs' `Σ α²/C` is at least that of
//! their mean `α`, so the bound stays valid.

use std::fmt;

use widemargin_core::{Monitor, Penalty, Stop};

use crate::certificate::as_stored;
use crate::data::{DataSummary, Design, TargetScale, add_scaled, squared_norm_of_w};
use crate::error::require;
use crate::methods::subgradient::{Descent, Schedule};
use crate::solution::RunReport;
use crate::{Error, Method, Problem, Solution, Solver, tuning};

/// Learns batch by batch, in memory that does not grow with the number of rows.
///
/// Feed all the rows in each pass, until [`end_pass`](Self::end_pass) returns the solution. The first
/// pass gathers statistics, the last measures the objective, and those between are the epochs.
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
    summary: DataSummary,
    /// Absent during the first pass.
    learner: Option<Learner<'a>>,
}

struct Learner<'a> {
    /// A design without rows, whose slots, loss and bias every batch shares.
    template: Design<'static>,
    descent: Descent,
    schedule: Schedule,
    monitor: Monitor<'a>,
    /// The models whose losses this pass adds up. It is empty during an epoch.
    candidates: Vec<Candidate>,
    /// Absent without a bias.
    best_constant: Option<f64>,
    rows_seen: u64,
    /// For the negative and the positive class: this epoch's sums, and the mean of the earlier ones.
    sums: [ClassSums; 2],
    means: [ClassSums; 2],
    /// The limit that has been reached, if any.
    interruption: Option<Stop>,
}

/// The model `factor·f + shift`, where `f` is the mean iterate.
struct Candidate {
    factor: f64,
    shift: f64,
    /// What the rounding of its `b` adds to that.
    bias_error: f64,
    objective: f64,
}

impl Candidate {
    fn vector(&self, mean: &[f64]) -> impl Iterator<Item = f64> {
        let weights = mean[1..].iter().map(|weight| self.factor * weight);
        std::iter::once(self.factor * mean[0] + self.shift).chain(weights)
    }

    /// Adds the loss of these rows, from the mean iterate's shortfalls on them.
    fn add_loss(&mut self, design: &Design<'_>, shortfalls: &[f64]) {
        let margin = |e: f64, y: f64| self.factor * (1.0 - e) + y * (self.shift + self.bias_error);
        let rows = shortfalls.iter().zip(&*design.y).zip(&*design.c);
        let loss: f64 = rows.map(|((&e, &y), c)| c * design.loss.kind.value(margin(e, y))).sum();
        self.objective += loss;
    }
}

/// `Σ α`, `Σ α²/C` and `Σ αyx` over the rows of one class.
#[derive(Clone)]
struct ClassSums {
    alpha: f64,
    squares: f64,
    combination: Vec<f64>,
}

impl ClassSums {
    fn add(&mut self, design: &Design<'_>, beta: &[f64], label: f64) {
        let counts = |&(i, beta): &(usize, f64)| beta > 0.0 && design.y[i] == label;
        let terms: Vec<_> = beta.iter().copied().enumerate().filter(counts).collect();
        design.add_rows(&terms, &mut self.combination);
        for (i, beta) in terms {
            self.alpha += design.c[i] * beta;
            self.squares += design.c[i] * beta * beta;
        }
    }

    fn values(&mut self) -> impl Iterator<Item = &mut f64> {
        [&mut self.alpha, &mut self.squares].into_iter().chain(&mut self.combination)
    }
}

impl<'a> Solver<'a> {
    /// Starts to learn batch by batch, which only the subgradient method can.
    pub fn stream(&self) -> Result<Stream<'a>, Error> {
        let can_stream = matches!(self.method, Method::Auto | Method::Subgradient);
        require(can_stream, "only the subgradient solver can learn from a stream")?;
        let settings = self.method(Method::Subgradient);
        settings.check()?;
        Ok(Stream { settings, summary: DataSummary::default(), learner: None })
    }
}

impl Stream<'_> {
    /// Takes the next rows of this pass. Batches may differ in size and in width.
    pub fn feed(&mut self, batch: &Problem<'_>) -> Result<(), Error> {
        batch.check()?;
        let is_plain = !batch.form().is_regression() && batch.penalty == Penalty::L2;
        require(is_plain, "a stream can train only a classifier with the L2 penalty")?;
        let is_alike = self.summary.form.is_none_or(|form| form == (batch.form(), batch.has_bias));
        require(is_alike, "every batch must have the same loss and bias")?;
        match &mut self.learner {
            None => self.summary.add(batch),
            Some(learner) => learner.feed(&learner.template.with_rows_of(batch, false)?),
        }
        Ok(())
    }

    /// Whether a limit has cut this pass short, so that its remaining batches may be left out.
    pub fn is_interrupted(&self) -> bool {
        self.learner.as_ref().is_some_and(Learner::is_interrupted)
    }

    /// Ends a pass. Returns the solution, or `None` if another pass is needed. Even after a limit has
    /// been reached, one more pass is needed to measure the objective.
    pub fn end_pass(&mut self) -> Result<Option<Solution>, Error> {
        let Some(learner) = &mut self.learner else {
            self.learner.insert(Learner::new(&self.settings, &self.summary)?).start_epoch();
            return Ok(None);
        };
        let is_whole = std::mem::take(&mut learner.rows_seen) == self.summary.rows;
        require(is_whole || learner.is_interrupted(), "every pass must have the same rows")?;
        let best = learner.candidates.iter().min_by(|a, b| a.objective.total_cmp(&b.objective));
        let Some(best) = best else {
            learner.end_epoch();
            return Ok(None);
        };

        let (v, objective) = (Vec::from_iter(best.vector(&learner.descent.mean)), best.objective);
        let lower_bound = learner.lower_bound().min(objective);
        let gap = objective - lower_bound;
        let stop = learner.interruption.or_else(|| learner.schedule.check(gap / objective));
        let Some(stop) = stop else {
            learner.start_epoch();
            return Ok(None);
        };
        // A further pass would measure the same model again.
        learner.start_measuring();
        let columns = &learner.template.columns;
        let stop = as_stored::stop(stop, columns, &v, self.settings.stopping_rule());
        let iterations = learner.monitor.progress.iterations;
        let report = RunReport { lower_bound, gap, method: Method::Subgradient, stop, iterations };
        Solution::new(columns, &v, report).map(Some)
    }
}

impl<'a> Learner<'a> {
    fn new(settings: &Solver<'a>, summary: &DataSummary) -> Result<Self, Error> {
        let template @ Design { len, loss, has_bias, .. } =
            Design::empty(summary, TargetScale::default(), settings.level)?;
        let (descent, schedule) = settings.start_subgradient(summary.rows, len);
        let zero = ClassSums { alpha: 0.0, squares: 0.0, combination: vec![0.0; len] };
        Ok(Self {
            template,
            descent,
            schedule,
            monitor: Monitor::new(settings.control),
            candidates: Vec::new(),
            best_constant: has_bias.then(|| loss.kind.best_constant(summary.mean_label())),
            rows_seen: 0,
            sums: [zero.clone(), zero.clone()],
            means: [zero.clone(), zero],
            interruption: None,
        })
    }

    fn is_interrupted(&self) -> bool {
        self.interruption.is_some() && self.candidates.is_empty()
    }

    fn start_epoch(&mut self) {
        self.interruption = self.monitor.next_iteration().err();
        if self.interruption.is_none() { self.candidates.clear() } else { self.start_measuring() }
    }

    /// A stream cannot solve for the best length and bias, so one pass measures many candidates.
    fn start_measuring(&mut self) {
        let (mean, constant) = (&self.descent.mean, self.best_constant.unwrap_or(0.0));
        let longer = tuning::longer_factors().map(|factor| (factor, 0.0));
        let shorter = tuning::shorter_factors().map(|factor| (factor, (1.0 - factor) * constant));
        let shifts = tuning::bias_shifts().filter(|_| self.best_constant.is_some());
        let shifted = shifts.flat_map(|shift| [(1.0, -shift), (1.0, shift)]);
        let squared_norm = squared_norm_of_w(self.template.level, mean);
        let candidate = |(factor, shift): (f64, f64)| {
            let objective = factor.powi(2) * squared_norm / 2.0;
            let exact = Candidate { factor, shift, bias_error: 0.0, objective };
            Candidate { bias_error: self.template.columns.bias_error(exact.vector(mean)), ..exact }
        };
        let all = [(1.0, 0.0)].into_iter().chain(longer).chain(shorter).chain(shifted);
        self.candidates = all.map(candidate).collect();
    }

    fn feed(&mut self, design: &Design<'_>) {
        self.rows_seen += design.rows() as u64;
        if !self.candidates.is_empty() {
            let shortfalls = design.shortfalls(&self.descent.mean);
            self.candidates.iter_mut().for_each(|model| model.add_loss(design, &shortfalls));
        } else if self.interruption.is_none() && design.rows() > 0 {
            self.interruption = self.learn(design).err();
        }
    }

    fn learn(&mut self, design: &Design<'_>) -> Result<(), Stop> {
        self.monitor.poll()?;
        self.descent.visit(design, &self.monitor)?;
        self.sums[0].add(design, &self.descent.beta, -1.0);
        self.sums[1].add(design, &self.descent.beta, 1.0);
        Ok(())
    }

    fn end_epoch(&mut self) {
        if self.interruption.is_some() {
            return self.start_measuring();
        }
        let share = self.schedule.end_epoch();
        for (means, sums) in self.means.iter_mut().zip(&mut self.sums) {
            for (mean, sum) in means.values().zip(sums.values()) {
                *mean += share * (std::mem::take(sum) - *mean);
            }
        }
        if self.schedule.is_check_due() { self.start_measuring() } else { self.start_epoch() }
    }

    /// The dual objective of the mean `α`, with the heavier class scaled down to balance the other. At
    /// `tα` it is `t·linear − ½t²·quadratic`, and this takes the best `t ≤ 1`.
    fn lower_bound(&self) -> f64 {
        let Design { len, loss, has_bias, level, .. } = self.template;
        let lighter = self.means[0].alpha.min(self.means[1].alpha);
        let (mut linear, mut quadratic, mut u) = (0.0, 0.0, vec![0.0; len]);
        for class in self.means.iter().filter(|class| class.alpha > 0.0) {
            let factor = if has_bias { lighter / class.alpha } else { 1.0 };
            linear += factor * class.alpha;
            quadratic += factor * factor * class.squares * loss.softness;
            add_scaled(level, factor, &class.combination, &mut u);
        }
        quadratic += squared_norm_of_w(level, &u);
        if quadratic <= linear {
            linear - quadratic / 2.0
        } else {
            linear * linear / quadratic / 2.0
        }
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let epochs = self.learner.as_ref().map_or(0, |learner| learner.schedule.epochs);
        write!(f, "Stream({} rows, {epochs} epochs)", self.summary.rows)
    }
}
