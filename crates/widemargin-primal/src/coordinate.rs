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
//! leave the sweeps, until a check on all rows finds that they no longer do.

use fastrand::Rng;
use widemargin_core::lanes::Simd;
use widemargin_core::{Stop, vectorized};

use crate::certificate::{Point, Rule};
use crate::design::{Design, dot};
use crate::monitor::{Monitor, WORK_PER_POLL, Watchdog};

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

struct Descent<'a> {
    design: &'a Design,
    /// `b + ρs`, and then `w`.
    v: Vec<f64>,
    beta: Vec<f64>,
    rho: f64,
    imbalance: f64,
    /// A row on a bound leaves the sweeps if its slope presses it there by more than this.
    reach: f64,
    relaxation: f64,
}

/// What a sweep saw of each row, just before its step.
#[derive(Default)]
struct Sweep {
    kept: Vec<usize>,
    violation: f64,
    gap: f64,
}

/// Returns a settled point. `patience` is in rows visited.
pub(crate) fn solve(
    design: &Design,
    rule: Rule,
    seed: u64,
    patience: f64,
    monitor: &mut Monitor<'_>,
) -> (Point, Stop) {
    let (total, spread) = design.totals();
    let rho = design.constant()
        * if spread > 0.0 { knob("RHO", 0.1) * spread / total } else { 1.0 / total };
    let Point { v, beta, .. } = Point::zero(design);
    let mut descent = Descent {
        design,
        v,
        beta,
        rho,
        imbalance: 0.0,
        reach: f64::INFINITY,
        relaxation: knob("OMEGA", 1.0),
    };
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
        let (mut active, mut boost) = (design.all.clone(), 1.0_f64);
        let (mut visits, mut aim, mut objective) = (0, 1.0_f64, 0.0);
        let (every, reach, verbose, boosts) =
            (knob("EVERY", 6.0), knob("REACH", 1.0), knob("V", 0.0) > 0.0, knob("BOOST", 2.0));
        loop {
            monitor.next_iteration()?;
            random.shuffle(&mut active);
            let (mut seen, before) = (Sweep::default(), self.imbalance);
            for rows in active.chunks(WORK_PER_POLL.div_ceil(design.row_cost())) {
                monitor.poll()?;
                sweep(design.level, self, rows, &mut seen);
            }
            visits += active.len() + 1;
            (active, self.reach) = (seen.kept, reach * seen.violation);

            // While no row answers, the multiplier takes ever longer strides.
            boost =
                if self.imbalance / before > 0.9 { boosts * boost } else { (boost / 4.0).max(1.0) };
            self.v[0] += boost * self.rho * self.imbalance;

            let estimate = (seen.gap / (rule.gap * objective)).max(seen.violation / rule.tolerance);
            if verbose {
                eprintln!(
                    "active {} viol {:.1e} gap {:.1e} s {:.1e} boost {boost}",
                    active.len(),
                    seen.violation,
                    seen.gap / objective,
                    self.imbalance
                );
            }
            if estimate > aim && (visits as f64) < every * design.rows() as f64 {
                continue;
            }
            let point = self.settled();
            let figures = point.figures(design);
            let distance = figures.distance(rule);
            if verbose {
                eprintln!(
                    "CHECK gap {:.1e} viol {:.1e} w {}",
                    figures.relative_gap(),
                    figures.violation,
                    dot(design.level, &self.v, &self.v)
                );
            }
            monitor.progress.violation = Some(figures.violation);
            if distance <= 1.0 {
                return Ok(point);
            }
            watchdog.note((std::mem::take(&mut visits) + design.rows()) as f64, distance)?;
            objective = figures.lower_bound;
            if estimate <= aim {
                aim = (estimate / 2.0).max(aim / 10.0);
            }
            self.v[1..].copy_from_slice(&design.combination(&self.beta)[1..]);
            let shortfalls = design.shortfalls(&self.v);
            active = design.all.clone();
            active.retain(|&i| !self.has_settled(self.beta[i], shortfalls[i]));
        }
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
    fn sweep<S: Simd>(simd: S, descent: &mut Descent<'_>, rows: &[usize], seen: &mut Sweep) {
        let (design, loss) = (descent.design, descent.design.loss);
        for &i in rows {
            let (row, y, c, beta) = (design.row(i), design.y[i], design.c[i], descent.beta[i]);
            let shortfall = 1.0 - y * (row.dot(simd, &descent.v) + descent.v[0]);
            if descent.has_settled(beta, shortfall) {
                continue;
            }
            seen.kept.push(i);
            seen.violation = seen.violation.max(loss.violation(shortfall, beta));
            seen.gap += c * loss.gap(shortfall, beta);

            let curvature = c * (design.squared_norms[i] + descent.rho) + loss.softness();
            let new = loss
                .clip(beta + descent.relaxation * (shortfall - loss.softness() * beta) / curvature);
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
