//! The thresholds that decide how much work a fit takes.
//!
//! Changing one can change a result's last digits, or how soon a run gives up, but never makes a
//! certificate false. The constants that the proof rests on are in [`crate::certificate`].

// The data, and products with it.

/// A column this dense is stored densely, since SIMD on all its values beats gathering the non-zeros.
pub(crate) const DENSE_COLUMN: f64 = 0.25;
/// With at most one other column for this many of those, all are stored densely. Dense rows then need no copy.
pub(crate) const DENSE_PER_SPARSE_COLUMN: usize = 4;
/// The stored values that are worth a task for another thread.
pub(crate) const VALUES_PER_TASK: usize = 1 << 15;
/// A task that sums rows clears and merges a whole vector, so it must read this many times as much.
pub(crate) const VECTORS_PER_TASK: usize = 8;
/// The most tasks in one sum of rows, since their vectors are merged on one thread.
pub(crate) const MAX_PARTIAL_SUMS: usize = 8;
/// About the most bytes of a method's vectors for each row, and for each slot.
pub(crate) const BYTES_PER_ROW: usize = 64;
pub(crate) const BYTES_PER_SLOT: usize = 64;
/// A long list of rows is summed this many at a time, which bounds its memory.
pub(crate) const TERMS_AT_ONCE: usize = 1 << 16;
/// The stored values that are read between two checks of the limits: some milliseconds' worth.
pub(crate) const VALUES_PER_POLL: usize = 1 << 22;

// The choice of method. A factorisation's cost is in multiplications for each stored value.

/// `Auto` starts with Newton's method if factorising takes no longer than a few products with the data.
pub(crate) const CHEAP_FACTORISATION: f64 = 200.0;
/// Above this cost Newton's method uses conjugate gradients. A factorisation runs some ten times as
/// fast as their products, of which a hard system needs hundreds.
pub(crate) const AFFORDABLE_FACTORISATION: f64 = 4000.0;
/// This many multiplications in all are too few to notice, however little data there is.
pub(crate) const NEGLIGIBLE_MULTIPLICATIONS: f64 = 1e7;
/// Coordinate descent stalls after this many passes in which its distance from the goal has not halved.
pub(crate) const COORDINATE_PATIENCE: f64 = 5000.0;
/// Under `Auto` it gives up sooner, because Newton's method takes over.
pub(crate) const HANDOVER_PATIENCE: f64 = 150.0;
/// For these two limits a pass is at least this many values, so that a small problem gets more passes.
pub(crate) const MIN_PASS_VALUES: f64 = 1e5;
/// What a coordinate step costs beyond reading its row, in values.
pub(crate) const STEP_OVERHEAD: usize = 50;

// Newton's method.

/// The first `σ` keeps `σC‖x‖²` of a typical row below this, or the first system would be ill-conditioned.
pub(crate) const FIRST_CURVATURE: f64 = 1e3;
/// The first `σ` is no smaller than this, so that it is positive even if `ΣC‖x‖²` overflows.
pub(crate) const MIN_SIGMA: f64 = 1e-100;
/// The largest first `σ`. It smooths the corner of the loss over a few margins.
pub(crate) const SHARP_SIGMA: f64 = 0.3;
/// The largest first `σ` for a squared error. One round then all but solves the problem.
pub(crate) const SMOOTH_SIGMA: f64 = 1e6;
/// The factor on `σ` after a round of one step, which shows that a harder subproblem is affordable.
pub(crate) const FAST_SIGMA_GROWTH: f64 = 10.0;
/// The factor after any other round that finished. It is small so that few rows change their bounds.
pub(crate) const SIGMA_GROWTH: f64 = 2.5;
/// A round is cut off after this many steps, and the next one keeps its `σ`.
pub(crate) const MAX_ROUND_STEPS: usize = 50;
/// A round ends once its own error is this share of how far it has moved `β`: the next moves it again.
pub(crate) const ROUND_TOLERANCE: f64 = 0.1;
/// Below this KKT violation a point is polished whatever its gap, which may be only C times rounding.
pub(crate) const NEGLIGIBLE_VIOLATION: f64 = 1e-11;
/// The method stalls after this many rounds in which its distance from the goal has not halved.
pub(crate) const NEWTON_PATIENCE: f64 = 15.0;
/// Polishing gives up if `w − Σ αᵢyᵢxᵢ` has not halved in this many times [`MAX_ROUND_STEPS`] steps.
pub(crate) const POLISH_PATIENCE: f64 = 4.0;
/// Up to this many values a round takes microseconds, so the rounds go on beyond the stopping rule.
pub(crate) const TINY_PROBLEM: usize = 256;
/// They do so for as long as each of them divides the distance from the goal by this.
pub(crate) const TINY_PROBLEM_GAIN: f64 = 4.0;
/// The line search ends once the derivative has fallen to this share, which leaves little to gain.
pub(crate) const LINE_TOLERANCE: f64 = 1e-3;
/// Its most trials: enough for bisection alone to exhaust the digits of `f64`.
pub(crate) const MAX_LINE_TRIALS: usize = 60;
/// The factor by which it lengthens a step while it has no upper bracket.
pub(crate) const LINE_EXPANSION: f64 = 4.0;
/// The rows, and the Hessian's columns, in one matrix product: few enough to stay in the cache.
pub(crate) const PANEL_ROWS: usize = 512;
pub(crate) const PANEL_COLUMNS: usize = 96;
/// The Hessian is summed afresh once its updates add up to this many times its size, as their errors do.
pub(crate) const MAX_HESSIAN_TURNOVER: f64 = 100.0;
/// The relative additions to the diagonal that are tried in turn if rounding makes the Hessian indefinite.
pub(crate) const RIDGES: [f64; 5] = [0.0, 1e-13, 1e-10, 1e-7, 1e-3];
/// Conjugate gradients stop at this share of the first residual, or after this many steps. A rough
/// direction is enough, since the next Newton step has other rows.
pub(crate) const CG_TOLERANCE: f64 = 0.1;
pub(crate) const MAX_CG_STEPS: usize = 500;
/// The diagonal's weight in their preconditioner, which is otherwise the identity. With fewer rows
/// than columns most eigenvalues are 1, and the whole diagonal would scatter them.
pub(crate) const DIAGONAL_WEIGHT: f64 = 0.01;
/// The relative gap to which the length of `w` is fitted: far below the error of its direction.
pub(crate) const RESCALING_GAP: f64 = 1e-7;

// Coordinate descent.

/// `ρ` as a share of a typical `‖x‖²`. More would shorten every step, and less would slow the bias.
pub(crate) const RHO_SHARE: f64 = 0.1;
/// A row is shrunk if its gradient holds it on a bound by this share of the largest violation.
pub(crate) const SHRINKING_SHARE: f64 = 0.3;
/// After a sweep, the worst 1/64 of the rows get up to 32 more steps each, which is half a sweep's work.
pub(crate) const ROWS_PER_REVISITED: usize = 64;
pub(crate) const REVISITS: usize = 32;
/// They get no more once their violations are below this share of the worst among the other rows.
pub(crate) const REVISITED_SHARE: f64 = 0.3;
/// All rows are checked at the latest after this many passes' work, in case one was shrunk wrongly.
pub(crate) const PASSES_PER_CHECK: usize = 8;
/// If a check disproves the sweeps' own estimate, the next waits until that has fallen by this factor.
pub(crate) const RECHECK_GAIN: f64 = 2.0;
/// The level that prompts a check falls by no more than this, in case the estimate was a fluke.
pub(crate) const MAX_RECHECK_GAIN: f64 = 10.0;
/// A check shows progress if the distance from the goal is below this share of the best so far.
pub(crate) const PROGRESS_RATIO: f64 = 0.99;
/// Each check without progress multiplies the shrinking threshold by this, until no row is shrunk.
pub(crate) const THRESHOLD_GROWTH: f64 = 2.0;
/// A sweep over more values than this would wait for memory, so it shuffles runs of neighbouring rows.
pub(crate) const CACHED_VALUES: usize = 1 << 16;
/// The rows in such a run, and the fewest runs that still mix the order well.
pub(crate) const RUN_ROWS: usize = 8;
pub(crate) const MIN_RUNS: usize = 64;
/// A row is prefetched this many steps before its own, which together take longer than a read from memory.
pub(crate) const PREFETCH_ROWS: usize = 2;

// The L1 penalty.

/// The whole matrix of a lasso is formed if factorising it takes at most this many multiplications for each stored value.
pub(crate) const CHEAP_LASSO_MATRIX: f64 = 20.0;
/// A working set has at least this many columns, and this many times as many as have a weight.
pub(crate) const MIN_WORKING_SET: usize = 256;
pub(crate) const WORKING_SET_GROWTH: usize = 4;
/// A set is solved at the C that gives the steepest column this gradient, but at least at twice the last set's.
pub(crate) const SLOPE_PER_SET: f64 = 16.0;
/// A column whose gradient is below this is too far from the penalty's slope of 1 to be worth a place.
pub(crate) const NEAR_SLOPE: f64 = 0.7;
/// A set is solved to this share of the present distance from the goal, by whether it or C will still grow.
pub(crate) const ROUGH_WORKING_SET: f64 = 0.3;
pub(crate) const FINE_WORKING_SET: f64 = 0.01;
/// But it is not solved beyond this share of the goal.
pub(crate) const LAST_WORKING_SET: f64 = 0.5;
/// The method stalls after this many sets, or steps that gain next to nothing, in which the distance has not halved.
pub(crate) const WORKING_SET_PATIENCE: f64 = 10.0;
pub(crate) const L1_PATIENCE: f64 = 30.0;
/// A whole step is taken if it gains this share of what its slope promises.
pub(crate) const SUFFICIENT_GAIN: f64 = 0.01;
/// The share of its slopes that a lasso may leave. With the whole matrix, precision costs little beside a pass over the data.
pub(crate) const EXACT_LASSO_TOLERANCE: f64 = 1e-3;
pub(crate) const ROUGH_LASSO_TOLERANCE: f64 = 0.1;
/// A lasso takes at most this many rounds, each of some sweeps and then some Newton steps.
pub(crate) const MAX_LASSO_ROUNDS: usize = 10;
pub(crate) const LASSO_SWEEPS: usize = 3;
pub(crate) const MAX_LASSO_NEWTON_STEPS: usize = 4;
pub(crate) const MAX_LASSO_CG_STEPS: usize = 50;
/// The damping of those steps: at first, at least, and its factors after a step that gains and one that does not.
pub(crate) const FIRST_DAMPING: f64 = 1e-3;
pub(crate) const MIN_DAMPING: f64 = 1e-12;
pub(crate) const DAMPING_FALL: f64 = 0.25;
pub(crate) const DAMPING_RISE: f64 = 16.0;

// The subgradient method.

/// The default epochs visit this many rows, within these limits. [`crate::Solver::epochs`] states them.
pub(crate) const DEFAULT_VISITS: u64 = 4_000_000;
pub(crate) const DEFAULT_EPOCHS: (u64, u64) = (10, 1000);
/// The method stalls if the gap has not halved in this many visits to a row, within these limits on epochs.
pub(crate) const PATIENCE_VISITS: f64 = 2e7;
pub(crate) const PATIENCE_EPOCHS: (f64, f64) = (1e3, 1e5);
/// Measuring the gap costs a few epochs, so it waits until the epochs have grown by one part in this many.
pub(crate) const CHECK_SPACING: u64 = 4;
/// Early on, the bias moves like a feature whose square is `‖x‖²` over this, so as not to outrun `w`.
pub(crate) const BIAS_DAMPING: f64 = 10.0;
/// Averaging touches all of `w`, so the steps between two averages must read this many times as many values.
pub(crate) const VECTORS_PER_AVERAGE: usize = 4;
/// They must also cover this many rows.
pub(crate) const MIN_ROWS_PER_AVERAGE: usize = 64;
/// Both limits give way if a batch would otherwise have fewer averages than this.
pub(crate) const MIN_AVERAGES: usize = 4;

/// A stream's averaged `w` tends to be too short, which is costly at a large C. These factors are tried on it.
pub(crate) fn longer_factors() -> impl Iterator<Item = f64> {
    (0..23).map(|k| 1.0 + 0.7_f64.powi(k))
}

/// It also tries blends with the best constant, which an early iterate may be worse than.
pub(crate) fn shorter_factors() -> impl Iterator<Item = f64> {
    (1..8).map(|k| 0.5_f64.powi(k)).chain([0.0])
}

/// And it tries shifts of up to 2 either way, since at a small C the bias may still be crossing the margin.
pub(crate) fn bias_shifts() -> impl Iterator<Item = f64> {
    (1..=16).map(|k| f64::from(k * k) / 128.0)
}
