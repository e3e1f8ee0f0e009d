//! The thresholds that only affect speed, each with its reason.
//!
//! A poor value here costs time, or at worst makes a run give up as stalled. It cannot make an
//! audit false: the constants that the proof rests on are kept apart, in `verify/constants.rs`. The
//! ceilings in `tests/work.rs` show what a change does to the work.

// Small problems

/// Up to this many variables, all of `Q` stays in the second-level cache, and costs less than the outer loop's set-up and check.
pub(crate) const MAX_SMALL_SIZE: usize = 192;
/// One round is usual. More are needed to lower the target, but many mean that rounding is in the way.
pub(crate) const MAX_SMALL_ROUNDS: usize = 8;
/// Up to this many variables, reading a triangle entry by entry is faster than preparing the rows.
pub(crate) const MAX_ENTRYWISE_SIZE: usize = 16;

// Precision

/// Up to this many variables, `f32` saves less time than it takes to set up.
pub(crate) const MAX_SIZE_WITHOUT_F32: usize = 64;
/// `f32` is given up once one variable's error may be this share of the gradient. A smaller share sends
/// a whole fit to `f64` for a single heavy row, and at 1 ill-conditioned fits take ten times as long.
pub(crate) const MAX_F32_ERROR_SHARE: f64 = 0.1;
/// The likely error of the gradient as a share of its bound, since rounding errors mostly cancel.
pub(crate) const LIKELY_ERROR_SHARE: f64 = 1e-4;
/// With sets of neighbours, `f32` is also given up if it cuts the violation by less than this factor from one check to the next.
pub(crate) const MIN_F32_GAIN: f64 = 10.0;

// Working sets

/// A problem up to this size is one working set, which saves all further rounds. No set grows past it.
pub(crate) const LARGE_WORKING_SET: usize = 2048;
/// The size for larger problems: enough steps to outweigh a round's passes over all variables.
pub(crate) const DEFAULT_WORKING_SET: usize = 1024;
/// The size with prefetched columns, from which the block is gathered at one CPU cache miss a value.
pub(crate) const PREFETCHED_WORKING_SET: usize = 512;
/// No memory budget cuts a working set below this, where a round would be mostly overhead.
pub(crate) const MIN_WORKING_SET: usize = 16;
/// A working set may grow to this size (1.5 MiB) whatever the budget, so that hard problems finish.
pub(crate) const MIN_GROWTH_LIMIT: usize = 256;
/// The working set doubles after this many rounds in a row without room for its free variables.
/// Optimising those a part at a time can crawl, where one Newton step on all of them would finish.
pub(crate) const CROWDED_ROUNDS_TO_GROW: usize = 32;
/// The last set's free variables may fill one slot in this many, so that new violators get the rest.
pub(crate) const SLOTS_PER_KEPT_VARIABLE: usize = 2;
/// A round serves only the worst groups, so that each has enough variables to make progress.
pub(crate) const MAX_GROUPS_PER_ROUND: usize = 8;
pub(crate) const MIN_VARIABLES_PER_GROUP: usize = 4;
/// Violators are sampled at random while a round's moved variables include fewer than this many
/// free ones for each that ends on a bound. In that phase a set of the worst violators overshoots.
pub(crate) const SAMPLING_FREE_PER_BOUND: usize = 2;
/// Selection gathers this many times the candidates that it needs, so that it seldom partitions them.
pub(crate) const SELECTION_SLACK: usize = 4;
/// A pass over the variables is divided among threads in parts of this size, which repays a task.
pub(crate) const VARIABLES_PER_TASK: usize = 8192;

// Sets of neighbours

/// Smaller sets would be mostly boundary, so a working set must have grown to this size first.
pub(crate) const MIN_NEIGHBOURHOOD: usize = 256;
/// After this many rounds of neighbours comes one of violators, which evens out their multipliers.
pub(crate) const ROUNDS_OF_NEIGHBOURS: u32 = 2;
/// The fewest seeds that a round tries, so that a second core always has work.
pub(crate) const MIN_SEEDS: usize = 2;
/// The most: enough to outweigh a round's passes over all variables, and to fill many cores.
pub(crate) const MAX_SEEDS: usize = 128;
/// They are chosen from the worst violators of this many parts, since every seed is compared with each.
pub(crate) const SEED_CANDIDATES: usize = 512;
/// A seed must violate by this share of the worst, or the steps of other sets would soon undo its own.
pub(crate) const MIN_SEED_SHARE: f64 = 0.1;
/// Seeds with a lower correlation count as distant, however far their sets reach.
pub(crate) const NEGLIGIBLE_CORRELATION: f64 = 1e-4;
/// A seed's correlations, with its own of 1, must sum to this on average. Below it the diagonal dominates, so
/// no neighbour undoes a step, and sets of violators need fewer passes.
pub(crate) const MIN_CORRELATION_SUM: f64 = 2.0;
/// A variable on its bound joins a set if it is within this share of the violation of violating.
pub(crate) const NEIGHBOUR_MARGIN: f64 = 0.02;
/// A set's neighbours will take back part of its step, so it steps further by this factor.
pub(crate) const OVER_RELAXATION: f64 = 1.25;
/// No set is solved beyond this share of the outer target. It leaves room for the sets' multipliers to differ.
pub(crate) const NEIGHBOURHOOD_TARGET_SHARE: f64 = 0.8;
/// Sets grow by a tenth a round, up to twice the usual size, while updating the gradient takes this many
/// times as long as solving them. Otherwise they shrink back.
pub(crate) const UPDATING_PER_SOLVING: f64 = 2.2;
pub(crate) const NEIGHBOURHOOD_GROWTH: f64 = 1.1;
pub(crate) const MAX_NEIGHBOURHOOD_GROWTH: f64 = 2.0;

// Shrinking

/// Shrinking repacks the matrix's rows, so it waits until this share of them can go.
pub(crate) const MIN_SHRINK_SHARE: f64 = 0.3;
/// Up to this many variables fit in one SIMD panel, whose cost is fixed, so shrinking would save nothing.
pub(crate) const MAX_SIZE_WITHOUT_SHRINKING: usize = 64;

// How far a block is solved

/// A block is solved to this share of the violation. Later rounds would undo any greater precision.
pub(crate) const BLOCK_REDUCTION: f64 = 0.1;
/// The same for a block of all active variables, whose work no other variables can undo.
pub(crate) const WHOLE_BLOCK_REDUCTION: f64 = 1e-5;
/// The same for a warm start's first round, which need only make the gradient good enough for shrinking.
pub(crate) const WARM_BLOCK_REDUCTION: f64 = 0.03;
/// No block is solved beyond this share of the outer target: below 1, lest rounding force another round.
pub(crate) const BLOCK_TARGET_SHARE: f64 = 0.9;
/// Past this many steps, a new working set helps more than further steps do, and the limits must be polled.
pub(crate) const MAX_STEPS_PER_VARIABLE: u64 = 20;

// Newton steps. Times are nanoseconds estimated from sizes, never measured, so that runs repeat.

/// Newton steps may take this many times as long as the SMO steps did, which bounds any waste.
pub(crate) const NEWTON_TIME_RATIO: f64 = 4.0;
/// The longest run of Newton steps, during which the limits are not polled.
pub(crate) const MAX_NEWTON_TIME: f64 = 5e7;
/// The same for one of several sets, since the threads of the others wait for it.
pub(crate) const MAX_POOLED_NEWTON_TIME: f64 = 2.5e7;
/// The ridges to try on a semidefinite matrix, as multiples of its rounding error. A small one
/// gives the better step, but may not be enough to factor the matrix.
pub(crate) const SEMIDEFINITE_RIDGES: [f64; 2] = [2.0, 64.0];
/// For an indefinite matrix the ridge grows fast, since each try is a factorisation, up to a share
/// of the diagonal beyond which the step would be little better than SMO's.
pub(crate) const RIDGE_GROWTH: f64 = 32.0;
pub(crate) const MAX_RIDGE: f64 = 1e-3;

/// SMO is taken to be zigzagging once it has made this many steps without converging.
pub(crate) const fn smo_steps_before_newton(free: usize) -> usize {
    2 * free + 64
}

/// How many violators may join the free set at once. Of a larger batch, many would leave again.
pub(crate) const fn max_entering(free: usize) -> usize {
    2 + free / 8
}

pub(crate) const fn smo_step_time(block: usize) -> f64 {
    40.0 + block as f64 / 4.0
}

pub(crate) const fn factorisation_time(free: f64) -> f64 {
    2000.0 + free * free * (2.0 + free / 60.0)
}

/// The time of a triangular solve, or of an update of the Cholesky factor.
pub(crate) const fn factor_pass_time(free: f64) -> f64 {
    200.0 + free * (10.0 + free / 12.0)
}

pub(crate) const fn residual_update_time(moved: usize, block: usize) -> f64 {
    ((8 + moved) * block) as f64 / 8.0
}

/// The time to load a block, and to fill this many of its columns.
pub(crate) const fn block_time(block: usize, columns: usize) -> f64 {
    (block * (200 + 2 * columns)) as f64
}

/// The time of a cached value in a product, and how many times as long any value takes in `f64`.
pub(crate) const CACHED_VALUE_TIME: f64 = 0.4;
pub(crate) const F64_SLOWDOWN: f64 = 2.3;

// ADMM

/// With fewer free variables, the Newton steps within one block finish sooner.
pub(crate) const MIN_ADMM_FREE: usize = 384;
/// ADMM starts once the rounds have taken the first multiple of its time and are likely to need the second
/// yet. By then few variables are in doubt. It starts in any case after the third.
pub(crate) const MIN_TIME_BEFORE_ADMM: f64 = 0.5;
pub(crate) const MIN_ADMM_SAVING: f64 = 1.5;
pub(crate) const MAX_TIME_BEFORE_ADMM: f64 = 3.0;
/// Three to five stages are usual. A start that needs more than this many was too far from the optimum.
pub(crate) const MAX_ADMM_STAGES: u64 = 8;
pub(crate) const MAX_ADMM_ITERATIONS: u64 = 100;
/// The first `ρ` as a share of a typical gradient over a typical variable.
pub(crate) const ADMM_RHO_SHARE: f64 = 0.2;
/// Over-relaxation by 1.5 to 1.8 is usual in ADMM.
pub(crate) const ADMM_RELAXATION: f64 = 1.7;
/// A variable's side is in doubt within this share of the free variables' last movement.
pub(crate) const ADMM_DOUBT_SHARE: f64 = 0.3;
/// A set holds the variables within this many times that of violating, and a few more.
pub(crate) const ADMM_SET_MARGIN: (f64, usize) = (3.0, 128);
/// The stages end once the point is within this many times their precision of its bounds. SMO does the rest.
pub(crate) const ADMM_FINAL_EXCESS: f64 = 100.0;
/// More iterates than this add little to Anderson's extrapolation.
pub(crate) const ANDERSON_MEMORY: usize = 10;
/// A large factor's tiles: large enough for a fast matrix product, and small enough to share among threads.
pub(crate) const FACTOR_TILE: usize = 256;
/// The variables that it eliminates in `f64`: enough for the large directions of most smooth matrices.
pub(crate) const FACTOR_HEAD: usize = 256;

/// The fewest variables with which a stage can succeed: some that do not yet violate will come to.
pub(crate) fn min_admm_set_size(free: usize, free_or_violating: usize) -> usize {
    free_or_violating + free / 8
}

/// The most variables in a stage. A factor's time is cubic in them, but one that is left out costs another stage.
pub(crate) fn admm_set_size(free: usize, free_or_violating: usize) -> usize {
    (free + free * 3 / 10).max(min_admm_set_size(free, free_or_violating))
}

/// Twenty iterations sort out most variables. More are worthwhile only while the residual falls fast.
pub(crate) fn admm_goes_on(iteration: u64, reduction: f64) -> bool {
    iteration < 20 || reduction < 0.75_f64.powi(iteration as i32)
}

/// The time of all stages, which shrink from a first of `size` variables, and of `Qx` before and after them.
pub(crate) fn admm_time(
    size: usize,
    non_zeros: usize,
    variables: usize,
    f32_value_time: f64,
) -> f64 {
    let (size, variables, value) = (size as f64, variables as f64, F64_SLOWDOWN * f32_value_time);
    let stage = size * size * (size / 150.0 + 25.0 + value / 2.0) + size * variables * value;
    2.2 * stage + 2.0 * non_zeros as f64 * variables * value
}

// The cache and products

/// With room for fewer columns than this, a cache would only thrash.
pub(crate) const MIN_CACHE_COLUMNS: usize = 32;
/// The fewest values whose copying into the cache repays another thread.
pub(crate) const VALUES_PER_COPY: usize = 1 << 16;
/// A product reserves at most this many columns at a time, so that it flushes little of the cache.
pub(crate) const MAX_PRODUCT_COLUMNS: usize = 512;
/// Trimming cached columns to the active rows copies them all, so it waits until those fall to this share.
pub(crate) const CACHE_TRIM_SHARE: f64 = 0.75;
/// Reading whole columns beats gathering from them, unless under one row in this many is wanted.
pub(crate) const GATHER_RATIO: usize = 8;
/// The rows that one task of a product takes: their sums stay in the CPU's first-level cache.
pub(crate) const ROWS_PER_TASK: usize = 2048;
/// Rows that are needed only once are packed this many at a time, which bounds their memory.
pub(crate) const MAX_PACKED_ROWS: usize = 4096;

/// How many columns are computed at once. Their buffer counts against the cache's `room`.
pub(crate) fn cache_batch(room: usize) -> usize {
    (room / 4).min(256)
}

/// The new columns of one round: enough for an efficient batch, and more as the solution proves large.
pub(crate) fn max_uncached(cached: usize) -> usize {
    (cached / 8).max(32)
}

// The check in `f64`

/// A check builds on the last one only if that needs fewer columns by this factor: it adds rounding.
pub(crate) const MIN_INCREMENTAL_SAVING: usize = 2;
/// Up to this many rows, a symmetric product has too few strips to save anything.
pub(crate) const MAX_SIZE_WITHOUT_SYMMETRY: usize = 128;
/// The most rows in a strip, and the most of its values held at once, so that they stay in the CPU's cache.
pub(crate) const MAX_STRIP_ROWS: usize = 512;
pub(crate) const MAX_STRIP_VALUES: usize = 1 << 15;
/// Each task has its own vector of sums, so tasks are few, and take several strips each.
pub(crate) const MAX_STRIP_TASKS: usize = 32;
pub(crate) const MIN_STRIPS_PER_TASK: usize = 2;

// Lowering the target

/// An adaptive tolerance is only a guess until the point is near, so it is approached by this factor.
pub(crate) const ADAPTIVE_STAGE: f64 = 100.0;
/// The target aims at this share of the wanted gap, which falls only roughly in step with the violation.
pub(crate) const GAP_SAFETY: f64 = 0.5;
/// For the same reason, a wide gap never cuts the target below this share of the violation at once.
pub(crate) const MIN_TARGET_SHARE: f64 = 0.01;

// Stalls. In `f32` a stall only hands over to `f64`, so there it is declared far sooner.

/// A violation counts as progress once it falls by this factor. Smaller changes are mere fluctuation.
pub(crate) const PROGRESS_FACTOR: f64 = 2.0;
/// A round counts as at least this many steps, since it has costs of its own.
pub(crate) const MIN_STEPS_PER_ROUND: u64 = 256;
/// If the violation does not fall, a run goes on only while the gap shrinks by this share in `max_idle_steps`.
pub(crate) const MIN_GAP_PROGRESS: f64 = 1e-3;
/// An infinite gap is taken as this multiple of the objective, so that unbounded runs stall too.
pub(crate) const ASSUMED_RELATIVE_GAP: f64 = 10.0;

/// The steps that may pass without progress. Small problems get more for their size, as theirs are cheap.
pub(crate) fn max_idle_steps(size: usize, is_rough: bool) -> u64 {
    (size as u64).max(1000) * if is_rough { 100 } else { 1000 }
}

/// The checks that may fail without progress. Each costs about as much as the whole gradient.
pub(crate) const fn max_idle_checks(is_rough: bool) -> u32 {
    if is_rough { 1 } else { 4 }
}
