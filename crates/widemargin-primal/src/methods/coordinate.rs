//! Coordinate descent on the dual (Hsieh et al. 2008), with a multiplier on the equality.
//!
//! A step along one `αᵢ` would break `s = Σ αᵢyᵢ = 0`, so the equality moves into the objective as
//! `b·s + ½ρs²`. Row `i` then has
//!
//! ```text
//! gradient   1 − yᵢ(w·xᵢ + b + ρs) − softness·βᵢ
//! curvature  ‖xᵢ‖² + ρ + softness/Cᵢ
//! ```
//!
//! A regression has its target in place of the 1, less ε towards `βᵢ`. After each sweep `b ← b + ρs`. A step costs the row's non-zeros. Shrinking drops from the sweeps
//! the rows that their gradient holds on a bound, until a check of all rows finds otherwise.

use fastrand::Rng;
use widemargin_core::lanes::Simd;
use widemargin_core::{Monitor, Stop, prefetch, vectorized};

use super::Setup;
use super::stall::StallDetector;
use crate::certificate::{Optimality, Point};
use crate::data::Design;
use crate::tuning;

struct DualSolver<'a> {
    design: &'a Design<'a>,
    random: Rng,
    /// `b + ρs`, and then `w`.
    v: Vec<f64>,
    beta: Vec<f64>,
    /// `ρ` and `s`
    rho: f64,
    imbalance: f64,
    /// The gradient beyond which a row on a bound is shrunk, and the least that it may become.
    threshold: f64,
    min_threshold: f64,
    /// The rows visited since the last check.
    visits: usize,
}

/// What a sweep measured, on each row just before its step.
#[derive(Default)]
struct Sweep {
    /// The rows that were not shrunk, each with its KKT violation.
    kept: Vec<(usize, f64)>,
    violation: f64,
    gap: f64,
}

/// Minimises until the rule holds, or until `patience` passes have not halved the distance from it.
pub(crate) fn solve(setup: &mut Setup<'_>, start: Option<Point>, patience: f64) -> (Point, Stop) {
    let design = setup.design;
    let min_pass = tuning::MIN_PASS_VALUES / (design.row_cost() + tuning::STEP_OVERHEAD) as f64;
    let stall = StallDetector::new(patience * (design.rows() as f64).max(min_pass));
    let mut state = DualSolver::new(design, start, setup.seed);
    match state.converge(setup, stall) {
        Ok(point) => (point, Stop::Converged),
        Err(stop) => (state.feasible_point(), stop),
    }
}

impl<'a> DualSolver<'a> {
    fn new(design: &'a Design<'a>, start: Option<Point>, seed: u64) -> Self {
        let (total_c, median) = (design.total_c(), design.median_squared_norm());
        let curvature = median.map_or(1.0, |square| tuning::RHO_SHARE * square * total_c);
        let rho = design.bias_feature() * (curvature + design.loss.softness) / total_c;
        // At a small C the bias moves slowly, but its optimum is then near the best constant.
        let bias = start.as_ref().map_or_else(|| design.best_constant(), |start| start.v[0]);
        let Point { combination: mut v, beta, .. } = start.unwrap_or_else(|| Point::zero(design));
        let imbalance = v[0];
        v[0] = bias + rho * imbalance;
        let (random, threshold) = (Rng::with_seed(seed), f64::INFINITY);
        Self { design, random, v, beta, rho, imbalance, threshold, min_threshold: 0.0, visits: 0 }
    }

    fn converge(&mut self, setup: &mut Setup<'_>, mut stall: StallDetector) -> Result<Point, Stop> {
        let Setup { design, rule, ref mut monitor, .. } = *setup;
        let mut active = Vec::from_iter(0..design.rows());
        let (mut check_below, mut objective, mut best_distance) = (1.0_f64, 0.0, f64::INFINITY);
        loop {
            monitor.next_iteration()?;
            let mut sweep = self.sweep(&mut active, monitor)?;
            self.update_bias();
            active = self.shrink(&sweep);
            self.revisit_worst(&mut sweep, monitor)?;

            // Check all rows once the active ones seem to meet the rule, or after enough work. The last
            // check's lower bound stands in for the objective.
            let estimate =
                (sweep.gap / (rule.gap * objective)).max(sweep.violation / rule.tolerance);
            if estimate > check_below && self.visits < tuning::PASSES_PER_CHECK * design.rows() {
                continue;
            }
            let point = self.feasible_point();
            let optimality = Optimality::of(&point, design);
            let distance = optimality.distance(rule);
            monitor.progress.violation = Some(optimality.violation);
            if distance <= 1.0 {
                return Ok(point);
            }
            stall.record((std::mem::take(&mut self.visits) + design.rows()) as f64, distance)?;

            // The estimate was too hopeful, so it must fall further before the next check.
            if estimate <= check_below {
                let floor = check_below / tuning::MAX_RECHECK_GAIN;
                check_below = (estimate / tuning::RECHECK_GAIN).max(floor);
            }
            let has_progressed = distance < tuning::PROGRESS_RATIO * best_distance;
            (objective, best_distance) = (optimality.lower_bound, best_distance.min(distance));
            active = self.unshrink(has_progressed, optimality.violation);
        }
    }

    /// Takes one step on each of `rows`, in a random order.
    fn sweep(&mut self, rows: &mut [usize], monitor: &Monitor<'_>) -> Result<Sweep, Stop> {
        let exceeds_cache = rows.len() * self.design.row_cost() > tuning::CACHED_VALUES;
        if exceeds_cache && rows.len() >= tuning::MIN_RUNS * tuning::RUN_ROWS {
            rows.sort_unstable();
            self.random.shuffle(rows.as_chunks_mut::<{ tuning::RUN_ROWS }>().0);
        } else {
            self.random.shuffle(rows);
        }
        let mut sweep = Sweep::default();
        for rows in rows.chunks(tuning::VALUES_PER_POLL.div_ceil(self.design.row_cost())) {
            monitor.poll()?;
            take_steps(self.design.level, self, rows, &mut sweep);
        }
        self.visits += rows.len();
        Ok(sweep)
    }

    /// `b ← b + ρs`. It counts as a visit, so that a check comes even if no row is active.
    fn update_bias(&mut self) {
        self.v[0] += self.rho * self.imbalance;
        self.visits += 1;
    }

    /// Sets the threshold for the next sweep, and returns the rows that stay active.
    fn shrink(&mut self, sweep: &Sweep) -> Vec<usize> {
        self.threshold = self.min_threshold.max(tuning::SHRINKING_SHARE * sweep.violation);
        sweep.kept.iter().map(|&(i, _)| i).collect()
    }

    /// Gives extra steps to the rows with the largest violations. Near duplicates with opposite labels
    /// undo each other's steps, and need very many to reach their bound.
    fn revisit_worst(&mut self, sweep: &mut Sweep, monitor: &Monitor<'_>) -> Result<(), Stop> {
        let count = sweep.kept.len() / tuning::ROWS_PER_REVISITED;
        if count < 2 {
            return Ok(());
        }
        let (worst, &mut (_, next_worst), _) =
            sweep.kept.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1));
        let mut worst: Vec<usize> = worst.iter().map(|&(i, _)| i).collect();
        for _ in 0..tuning::REVISITS {
            if self.sweep(&mut worst, monitor)?.violation < tuning::REVISITED_SHARE * next_worst {
                break;
            }
        }
        Ok(())
    }

    /// Recomputes `w` from `β`, and chooses the active rows afresh from all of them.
    fn unshrink(&mut self, has_progressed: bool, violation: f64) -> Vec<usize> {
        self.v[1..].copy_from_slice(&self.design.combination(&self.beta)[1..]);
        if has_progressed {
            self.min_threshold = 0.0;
        } else {
            // If the active rows cannot balance the classes, `b` overshoots and the active sets can
            // cycle. So each check without progress keeps more rows active.
            self.min_threshold = violation.max(tuning::THRESHOLD_GROWTH * self.min_threshold);
            self.advance_bias();
        }
        self.threshold = self.threshold.max(self.min_threshold);
        let shortfalls = self.design.shortfalls(&self.v);
        (0..self.beta.len()).filter(|&i| !self.is_shrunk(self.beta[i], shortfalls[i])).collect()
    }

    /// Moves `b` at once to where the first row would start to restore the balance. Until then each sweep
    /// only adds `ρs`, and at a small C that can take millions of them.
    fn advance_bias(&mut self) {
        let (design, direction) = (self.design, self.imbalance.signum());
        let rows = design.shortfalls(&self.v).into_iter().zip(&self.beta).zip(&*design.y);
        let distances = rows.map(|((shortfall, &beta), y)| {
            let (rising, falling) = design.loss.dual_gradients(shortfall, beta);
            if direction * y > 0.0 { falling } else { -rising }
        });
        let nearest = distances.filter(|distance| distance.is_finite()).reduce(f64::min);
        if design.has_bias && self.imbalance != 0.0 {
            self.v[0] += direction * nearest.unwrap_or(0.0).max(0.0);
        }
    }

    #[inline(always)]
    fn is_shrunk(&self, beta: f64, shortfall: f64) -> bool {
        let (rising, falling) = self.design.loss.dual_gradients(shortfall, beta);
        (rising < -self.threshold) & (falling > self.threshold)
    }

    /// A feasible `β` near the present one, with its own `w`.
    fn feasible_point(&self) -> Point {
        let mut point = Point { beta: self.beta.clone(), ..Point::default() };
        point.make_feasible(self.design);
        point.v.clone_from(&point.combination);
        point.refine_primal(self.design);
        point
    }
}

vectorized!(
    fn take_steps<S: Simd>(simd: S, state: &mut DualSolver<'_>, rows: &[usize], sweep: &mut Sweep) {
        let (design, loss) = (state.design, state.design.loss);
        for (k, &i) in rows.iter().enumerate() {
            // The processor cannot foresee a shuffled order. A row's address must arrive before its values can.
            if let Some(&later) = rows.get(k + 2 * tuning::PREFETCH_ROWS) {
                design.prefetch_scalars(later);
                prefetch(&state.beta[later..=later]);
            }
            if let Some(&soon) = rows.get(k + tuning::PREFETCH_ROWS) {
                design.row(soon).prefetch();
            }
            let (row, y, c, beta) = (design.row(i), design.y[i], design.c[i], state.beta[i]);
            let shortfall = design.target(i) - y * (row.dot(simd, &state.v) + state.v[0]);
            if state.is_shrunk(beta, shortfall) {
                continue;
            }
            let violation = loss.violation(shortfall, beta);
            sweep.kept.push((i, violation));
            sweep.violation = sweep.violation.max(violation);
            sweep.gap += c * loss.gap(shortfall, beta);

            let curvature = c * (design.squared_norms[i] + state.rho) + loss.softness;
            let new =
                loss.step(beta, |shift| (shortfall - loss.softness * beta + shift) / curvature);
            if new != beta {
                let change = (new - beta) * c * y;
                row.add_to(change, &mut state.v);
                state.v[0] += state.rho * change;
                state.imbalance += change;
                state.beta[i] = new;
            }
        }
    }
);
