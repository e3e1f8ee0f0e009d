//! Coordinate descent on the dual (Hsieh et al. 2008), with a multiplier on the equality.
//!
//! A step along one `αᵢ` would break `s = Σ αᵢyᵢ = 0`, so the equality moves into the objective as
//! `b·s + ½ρs²`. Row `i` then has
//!
//! ```text
//! slope      1 − yᵢ(w·xᵢ + b + ρs) − softness·βᵢ
//! curvature  ‖xᵢ‖² + ρ + softness/Cᵢ
//! ```
//!
//! and after each sweep `b ← b + ρs`. A step costs the row's non-zeros. Rows that press on a bound
//! leave the sweeps, until a check on all rows finds that they no longer do. The few that are furthest
//! from optimal get extra steps.

use fastrand::Rng;
use widemargin_core::lanes::Simd;
use widemargin_core::{Monitor, Stop, vectorized};

use crate::certificate::point::{Point, Rule};
use crate::data::design::Design;
use crate::loss::DualForm;
use crate::methods::stall::{WORK_PER_POLL, Watchdog};

/// A row on a bound leaves the sweeps if it is pressed there by this share of the largest violation.
const REACH: f64 = 0.3;
/// After a sweep, one row in `WORST` is visited `REVISITS` more times.
const WORST: usize = 64;
const REVISITS: usize = 32;
/// A check on all rows comes at the latest after visits that add up to this many passes.
const PASSES_PER_CHECK: usize = 8;
/// A sweep over more values than this would wait for memory, so it shuffles whole runs of neighbouring rows.
const CACHED: usize = 1 << 16;
const RUN: usize = 8;
/// Fewer runs than this would mix too little.
const FEWEST_RUNS: usize = 64;

struct Descent<'a> {
    design: &'a Design,
    /// `b + ρs`, and then `w`.
    v: Vec<f64>,
    beta: Vec<f64>,
    rho: f64,
    imbalance: f64,
    /// The slope beyond which a row on a bound has settled.
    reach: f64,
}

/// What a sweep saw of each row, just before its step.
#[derive(Default)]
struct Sweep {
    /// The rows that stay in the sweeps, each with its violation.
    kept: Vec<(usize, f64)>,
    violation: f64,
    gap: f64,
}

/// Returns a settled point. `patience` is in rows visited.
pub(crate) fn solve(
    design: &Design,
    start: Option<Point>,
    rule: Rule,
    seed: u64,
    patience: f64,
    monitor: &mut Monitor<'_>,
) -> (Point, Stop) {
    let total = design.total();
    let stiffness = design.typical_square().map_or(1.0, |square| 0.1 * square * total);
    let rho = design.constant() * (stiffness + design.loss.softness()) / total;
    // At a small C the multiplier moves slowly, but from here it has as little way to go.
    let bias = start.as_ref().map_or_else(|| design.best_constant(), |start| start.v[0]);
    let Point { combination: mut v, beta, .. } = start.unwrap_or_else(|| Point::zero(design));
    let imbalance = v[0];
    v[0] = bias + rho * imbalance;
    let mut descent = Descent { design, v, beta, rho, imbalance, reach: f64::INFINITY };
    match descent.converge(rule, &mut Rng::with_seed(seed), Watchdog::new(patience), monitor) {
        Ok(point) => (point, Stop::Converged),
        Err(stop) => (descent.settled(), stop),
    }
}

impl Descent<'_> {
    fn converge(
        &mut self,
        rule: Rule,
        random: &mut Rng,
        mut watchdog: Watchdog,
        monitor: &mut Monitor<'_>,
    ) -> Result<Point, Stop> {
        let design = self.design;
        let mut active = design.all.clone();
        let (mut visits, mut aim, mut objective) = (0, 1.0_f64, 0.0);
        let (mut nearest, mut least_reach) = (f64::INFINITY, 0.0_f64);
        loop {
            monitor.next_iteration()?;
            let mut seen = self.sweep(&mut active, random, monitor)?;
            visits += active.len() + 1;
            self.v[0] += self.rho * self.imbalance;
            self.reach = least_reach.max(REACH * seen.violation);
            active = seen.kept.iter().map(|&(i, _)| i).collect();
            visits += self.revisit_worst(&mut seen.kept, random, monitor)?;

            let estimate = (seen.gap / (rule.gap * objective)).max(seen.violation / rule.tolerance);
            if estimate > aim && visits < PASSES_PER_CHECK * design.rows() {
                continue;
            }
            let point = self.settled();
            let figures = point.figures(design);
            let distance = figures.distance(rule);
            monitor.progress.violation = Some(figures.violation);
            if distance <= 1.0 {
                return Ok(point);
            }
            watchdog.note((std::mem::take(&mut visits) + design.rows()) as f64, distance)?;
            objective = figures.lower_bound;
            // If the active rows cannot balance the classes, `b` overshoots, and the active sets can cycle.
            // So checks that gain nothing keep more rows in.
            let has_gained = distance < 0.99 * nearest;
            least_reach = if has_gained { 0.0 } else { figures.violation.max(2.0 * least_reach) };
            (nearest, self.reach) = (nearest.min(distance), self.reach.max(least_reach));
            if estimate <= aim {
                aim = (estimate / 2.0).max(aim / 10.0);
            }
            self.v[1..].copy_from_slice(&design.combination(&self.beta)[1..]);
            if !has_gained {
                self.advance_bias();
            }
            let shortfalls = design.shortfalls(&self.v);
            active = design.all.clone();
            active.retain(|&i| !self.has_settled(self.beta[i], shortfalls[i]));
        }
    }

    /// Moves `b` at once to where the first row would start to restore the balance. Until then each sweep
    /// only adds `ρs`, and at a small C that can take millions of them.
    fn advance_bias(&mut self) {
        let (design, direction) = (self.design, self.imbalance.signum());
        let rows = design.shortfalls(&self.v).into_iter().zip(&self.beta).zip(&design.y);
        let distances = rows.filter_map(|((shortfall, &beta), y)| {
            let must_fall = direction * y > 0.0;
            let can_move = if must_fall { beta > 0.0 } else { beta < design.loss.cap() };
            can_move.then(|| direction * y * (shortfall - design.loss.softness() * beta))
        });
        if design.has_bias && self.imbalance != 0.0 {
            self.v[0] += direction * distances.reduce(f64::min).unwrap_or(0.0).max(0.0);
        }
    }

    fn sweep(
        &mut self,
        rows: &mut [usize],
        random: &mut Rng,
        monitor: &Monitor<'_>,
    ) -> Result<Sweep, Stop> {
        if rows.len() * self.design.row_cost() > CACHED && rows.len() >= FEWEST_RUNS * RUN {
            rows.sort_unstable();
            random.shuffle(rows.as_chunks_mut::<RUN>().0);
        } else {
            random.shuffle(rows);
        }
        let mut seen = Sweep::default();
        for rows in rows.chunks(WORK_PER_POLL.div_ceil(self.design.row_cost())) {
            monitor.poll()?;
            steps(self.design.level, self, rows, &mut seen);
        }
        Ok(seen)
    }

    /// Near twins under opposite labels undo each other's steps, and so climb to their bound in very
    /// many. Those are cheap if the other rows wait. Returns the visits made.
    fn revisit_worst(
        &mut self,
        seen: &mut [(usize, f64)],
        random: &mut Rng,
        monitor: &Monitor<'_>,
    ) -> Result<usize, Stop> {
        let count = seen.len() / WORST;
        if count < 2 {
            return Ok(0);
        }
        let (worst, ..) = seen.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1));
        let mut worst: Vec<usize> = worst.iter().map(|&(i, _)| i).collect();
        for _ in 0..REVISITS {
            self.sweep(&mut worst, random, monitor)?;
        }
        Ok(REVISITS * count)
    }

    #[inline(always)]
    fn has_settled(&self, beta: f64, shortfall: f64) -> bool {
        (beta == 0.0) & (shortfall < -self.reach)
            | (beta == self.design.loss.cap()) & (shortfall > self.reach)
    }

    /// The nearest feasible `β`, with its own `w`.
    fn settled(&self) -> Point {
        let mut point = Point {
            v: Vec::new(),
            shortfalls: Vec::new(),
            beta: self.beta.clone(),
            combination: Vec::new(),
        };
        point.settle_dual(self.design);
        point.v.clone_from(&point.combination);
        point.settle_primal(self.design);
        point
    }
}

vectorized!(
    fn steps<S: Simd>(simd: S, descent: &mut Descent<'_>, rows: &[usize], seen: &mut Sweep) {
        let (design, loss) = (descent.design, descent.design.loss);
        for &i in rows {
            let (row, y, c, beta) = (design.row(i), design.y[i], design.c[i], descent.beta[i]);
            let shortfall = 1.0 - y * (row.dot(simd, &descent.v) + descent.v[0]);
            if descent.has_settled(beta, shortfall) {
                continue;
            }
            let violation = loss.violation(shortfall, beta);
            seen.kept.push((i, violation));
            seen.violation = seen.violation.max(violation);
            seen.gap += c * loss.gap(shortfall, beta);

            let curvature = c * (design.squared_norms[i] + descent.rho) + loss.softness();
            let new = loss.clip(beta + (shortfall - loss.softness() * beta) / curvature);
            if new != beta {
                let change = (new - beta) * c * y;
                row.add_to(change, &mut descent.v);
                descent.v[0] += descent.rho * change;
                descent.imbalance += change;
                descent.beta[i] = new;
            }
        }
    }
);
