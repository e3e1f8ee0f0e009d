//! Semismooth Newton inside a proximal point method on the dual, which is an augmented Lagrangian
//! method on the primal (Yan and Li 2020).
//!
//! Holding `β` near its last value `β₀` smooths the corner of the loss. A row with shortfall `e` then has
//!
//! ```text
//! β(e) = clip((β₀ + σe) / (1 + σ·softness))
//!
//! gradient = (0, w) − Σ βᵢCᵢzᵢ
//! Hessian  = diag(0, I) + σ / (1 + σ·softness) · Σ Cᵢzᵢzᵢᵀ     over the free rows, which are not clipped
//! ```
//!
//! In a regression, `β₀ + σe` first moves towards 0 by up to `σε`, and rows that reach 0 are not free.
//!
//! Each round minimises that piecewise quadratic by Newton steps with a line search, then sets `β₀` to
//! `β` and raises `σ`. A step costs one product with the data and one [linear system](system). The
//! number of steps hardly depends on the data's scale or on C.

mod system;

use system::System;
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{Monitor, Stop, vectorized};

use super::Setup;
use super::hessian::Hessian;
use super::row_set::{RowSet, WORD, set_bits};
use super::stall::StallDetector;
use crate::certificate::{Optimality, Point, StoppingRule};
use crate::data::{Design, add_scaled, dense_dot, dot, squared_norm_of_w};
use crate::error::is_positive;
use crate::loss::DualForm;
use crate::tuning::{self, MAX_ROUND_STEPS, SHARP_SIGMA};

struct Newton<'a> {
    design: &'a Design<'a>,
    /// Absent if the systems are solved by conjugate gradients.
    hessian: Option<Hessian>,
    point: Point,
    /// In this round, `βᵢ(e) = clip(intercepts[i] + slope·e)`.
    intercepts: Vec<f64>,
    slope: f64,
    free_rows: RowSet,
    /// How fast each margin changes along the direction of a step.
    rates: Vec<f64>,
}

/// Minimises from `start` until the rule holds, and returns the best point that a round ended at.
pub(crate) fn solve(setup: &mut Setup<'_>, start: Point) -> (Point, Stop) {
    let design = setup.design;
    let mut best = Point { v: start.v.clone(), beta: start.beta.clone(), ..Point::default() };
    let hessian = Hessian::new(design, setup.memory);
    let (intercepts, slope, free_rows, rates) = Default::default();
    let mut newton = Newton { design, hessian, point: start, intercepts, slope, free_rows, rates };
    let Err(stop) = newton.converge(setup, &mut best) else {
        return (if is_tiny(design) { best } else { newton.point }, Stop::Converged);
    };
    drop(newton);
    best.make_feasible(design);
    best.refine_primal(design);
    (best, stop)
}

/// Only then do the rounds go on beyond the stopping rule, so that the last may not be the best.
fn is_tiny(design: &Design<'_>) -> bool {
    design.rows() * design.len <= tuning::TINY_PROBLEM
}

fn first_sigma(design: &Design<'_>) -> f64 {
    let sigma = tuning::FIRST_CURVATURE * design.rows() as f64 / design.total_curvature();
    // A squared error has no corner, and the rows outside the tube hardly change.
    let is_smooth = design.loss.is_regression() && design.loss.softness > 0.0;
    sigma.clamp(tuning::MIN_SIGMA, if is_smooth { tuning::SMOOTH_SIGMA } else { SHARP_SIGMA })
}

/// The factor on `σ` after a round of this many steps.
fn sigma_growth(steps: usize) -> f64 {
    match steps {
        0..=1 => tuning::FAST_SIGMA_GROWTH,
        MAX_ROUND_STEPS => 1.0,
        _ => tuning::SIGMA_GROWTH,
    }
}

/// A length between two others. It halves their ratio's exponent while that is large, because along a
/// column of huge values the first corner may come at 10⁻²⁰ of a step.
fn bisect(short: f64, long: f64) -> f64 {
    if long.is_infinite() {
        tuning::LINE_EXPANSION * short
    } else if short == 0.0 {
        long * long.clamp(f64::EPSILON, 0.5)
    } else if long > 4.0 * short {
        short.sqrt() * long.sqrt()
    } else {
        short.midpoint(long)
    }
}

impl Newton<'_> {
    /// Keeps the best point. To save memory that is only its model and its `β`, unless the problem is tiny.
    fn converge(&mut self, setup: &mut Setup<'_>, best: &mut Point) -> Result<(), Stop> {
        let is_tiny = is_tiny(self.design);
        let (mut sigma, mut best_distance) = (first_sigma(self.design), f64::INFINITY);
        let mut stall = StallDetector::new(tuning::NEWTON_PATIENCE);
        loop {
            self.start_round(sigma);
            let steps = self.minimise(tuning::ROUND_TOLERANCE, &mut setup.monitor)?;
            let distance = self.check(setup.rule, &mut setup.monitor)?;

            let gains_digits =
                0.0 < distance && distance < best_distance / tuning::TINY_PROBLEM_GAIN;
            if distance < best_distance {
                if is_tiny {
                    best.clone_from(&self.point);
                } else {
                    best.v.clone_from(&self.point.v);
                    best.beta.clone_from(&self.point.beta);
                }
                best_distance = distance;
            }
            if best_distance <= 1.0 && !(is_tiny && gains_digits) {
                return Ok(());
            }
            // Until the corner is sharp, a round that finishes need not show progress.
            let is_early = sigma < SHARP_SIGMA && steps < MAX_ROUND_STEPS;
            stall.record(f64::from(!is_early), distance)?;
            sigma *= sigma_growth(steps);
        }
    }

    /// Takes the present `β` as `β₀`.
    fn start_round(&mut self, sigma: f64) {
        let damping = 1.0 / (1.0 + sigma * self.design.loss.softness);
        self.slope = sigma * damping;
        self.intercepts.clear();
        self.intercepts.extend(self.point.beta.iter().map(|beta| beta * damping));
        self.update_beta();
    }

    /// The distance from the goal. If it is small, the point is polished first, so that it is a proof.
    fn check(&mut self, rule: StoppingRule, monitor: &mut Monitor<'_>) -> Result<f64, Stop> {
        let mut optimality = Optimality::of(&self.point, self.design);
        let is_negligible = optimality.violation <= tuning::NEGLIGIBLE_VIOLATION;
        if is_negligible || optimality.distance(rule) <= 1.0 {
            self.polish(monitor)?;
            optimality = Optimality::of(&self.point, self.design);
        }
        monitor.progress.violation = Some(optimality.violation);
        Ok(optimality.distance(rule))
    }

    /// Minimises this round's objective fully, which makes `w = Σ αᵢyᵢxᵢ`, and then makes `β` feasible.
    fn polish(&mut self, monitor: &mut Monitor<'_>) -> Result<(), Stop> {
        // Conjugate gradients on a hard system can need more steps than one round allows.
        let mut stall = StallDetector::new(tuning::POLISH_PATIENCE);
        while self.minimise(0.0, monitor)? == MAX_ROUND_STEPS {
            let mismatch = self.point.mismatch(self.design);
            if mismatch <= 1.0 || stall.record(1.0, mismatch).is_err() {
                break;
            }
        }
        self.point.make_feasible(self.design);
        self.point.refine_primal(self.design);
        Ok(())
    }

    /// Takes steps until one is exact, or until the Newton decrement is at most `tolerance` times the
    /// round's movement of `β`. Returns how many.
    fn minimise(&mut self, tolerance: f64, monitor: &mut Monitor<'_>) -> Result<usize, Stop> {
        let (design, level) = (self.design, self.design.level);
        for steps in 1..=MAX_ROUND_STEPS {
            monitor.next_iteration()?;
            let downhill = self.negative_gradient();
            // Along a bias without curvature, the decrement cannot tell how far there is to go.
            let is_bias_unresolved = self.free_rows.is_empty() && downhill[0] != 0.0;
            let direction = self.direction(&downhill, monitor)?;
            let decrement = dot(level, &downhill, &direction);
            if !is_positive(decrement) {
                return Ok(steps);
            }

            design.all_margins(&direction, &mut self.rates);
            let length = self.line_search(&direction, decrement);
            add_scaled(level, length, &direction, &mut self.point.v);
            add_scaled(level, -length, &self.rates, &mut self.point.shortfalls);
            let (crossings, movement) = self.update_beta();
            let is_exact = crossings == 0 && self.hessian.is_some();
            if !is_bias_unresolved && (is_exact || decrement <= tolerance * movement) {
                return Ok(steps);
            }
        }
        Ok(MAX_ROUND_STEPS)
    }

    fn negative_gradient(&self) -> Vec<f64> {
        let mut downhill = self.point.combination.clone();
        add_scaled(self.design.level, -1.0, &self.point.v[1..], &mut downhill[1..]);
        // With no free row to resist it, mere rounding in `Σ αᵢyᵢ` would move the bias far.
        if self.free_rows.is_empty() && self.point.is_balanced(self.design) {
            downhill[0] = 0.0;
        }
        downhill
    }

    fn direction(&mut self, rhs: &[f64], monitor: &Monitor<'_>) -> Result<Vec<f64>, Stop> {
        let Self { design, free_rows: ref rows, slope, .. } = *self;
        let system = System { design, rows, slope, rhs, monitor };
        match &mut self.hessian {
            Some(hessian) => system.solve_exactly(hessian),
            None => system.solve_roughly(),
        }
    }

    /// Updates `β`, its combination and the free rows from the shortfalls. Returns how many rows have
    /// crossed to another piece of the quadratic, and the movement `Σ Cᵢ(βᵢ − interceptᵢ)² / slope`.
    fn update_beta(&mut self) -> (usize, f64) {
        let Self { design, point, intercepts, slope, free_rows, .. } = self;
        let (mut changes, mut crossings) =
            (Vec::with_capacity(tuning::TERMS_AT_ONCE.min(2 * free_rows.len()) + WORD), 0);
        let (mut new, mut movement) = ([0.0; WORD], 0.0);
        free_rows.words.clear();
        for (first, beta) in (0..).step_by(WORD).zip(point.beta.chunks_mut(WORD)) {
            let rows = [&point.shortfalls[first..], &intercepts[first..], &design.c[first..], beta];
            let (mask, moved) = block_beta(design.level, design.loss, *slope, rows, &mut new);
            movement += moved;
            let mut free = 0;
            for k in set_bits(mask) {
                let is_free = design.loss.is_free(new[k]);
                let keeps_sign = (new[k] > 0.0) == (beta[k] > 0.0);
                crossings += usize::from(!(is_free & design.loss.is_free(beta[k]) & keeps_sign));
                changes.push((first + k, new[k] - std::mem::replace(&mut beta[k], new[k])));
                free |= u64::from(is_free) << k;
            }
            free_rows.words.push(free);
            if changes.len() >= tuning::TERMS_AT_ONCE {
                design.add_rows(&changes, &mut point.combination);
                changes.clear();
            }
        }
        design.add_rows(&changes, &mut point.combination);
        (crossings, movement / *slope)
    }

    /// The length at which the derivative along `direction`, which starts at `−decrement`, is nearly
    /// zero. It is piecewise linear and rising: Newton's method finds its root, and bisection guards it.
    fn line_search(&self, direction: &[f64], decrement: f64) -> f64 {
        let level = self.design.level;
        let regulariser = squared_norm_of_w(level, direction);
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..tuning::MAX_LINE_TRIALS {
            let (rise, curvature) = loss_derivatives(level, self, length);
            let derivative = length * regulariser + rise - decrement;
            if derivative.abs() <= tuning::LINE_TOLERANCE * decrement {
                return length;
            }
            (short, long) = if derivative < 0.0 { (length, long) } else { (short, length) };
            length -= derivative / (regulariser + self.slope * curvature);
            if !(short < length && length < long) {
                length = bisect(short, long);
            }
        }
        short
    }
}

vectorized!(
    /// Writes the new `β` of a block of rows, from their shortfalls, intercepts, `C` and old `β`.
    /// Returns a mask of the rows that change or are free, and `Σ Cᵢ(βᵢ − interceptᵢ)²`. The loop has no
    /// branch, so that it vectorises.
    fn block_beta<S: Simd>(
        simd: S,
        loss: DualForm,
        slope: f64,
        rows: [&[f64]; 4],
        out: &mut [f64; WORD],
    ) -> (u64, f64) {
        let len = rows[3].len().min(WORD);
        let [shortfalls, intercepts, c, old] =
            [&rows[0][..len], &rows[1][..len], &rows[2][..len], &rows[3][..len]];
        let (mut mask, mut squares) = (0, [0.0; WORD]);
        for k in 0..len {
            out[k] = loss.step(intercepts[k], |shift| slope * (shortfalls[k] + shift));
            squares[k] = (out[k] - intercepts[k]) * (out[k] - intercepts[k]);
            mask |= u64::from((out[k] != old[k]) | loss.is_free(out[k])) << k;
        }
        (mask, dense_dot(simd, c, &squares))
    }
);

vectorized!(
    /// How much the rows have raised the derivative at `length` along the step, and their second
    /// derivative there over `slope`.
    fn loss_derivatives<S: Simd>(simd: S, newton: &Newton<'_>, length: f64) -> (f64, f64) {
        let Newton { design, point, intercepts, slope, rates, .. } = newton;
        let zero = Lanes::<f64, S, 2>::splat(simd, 0.0);
        let (cap, lanes) = (zero.constant(design.loss.cap), zero.as_slice().len());
        let (back, slopes) = (zero.constant(-length), zero.constant(*slope));
        let (floor, dead_zone) =
            (zero.constant(design.loss.floor), zero.constant(slope * design.loss.epsilon));
        let (mut first, mut second) = (zero, zero);
        let whole = rates.len() - rates.len() % lanes;
        for i in (0..whole).step_by(lanes) {
            let rate = Lanes::load(simd, &rates[i..]);
            let shortfall = rate.mul_add(back, Lanes::load(simd, &point.shortfalls[i..]));
            let beta = shortfall.mul_add(slopes, Lanes::load(simd, &intercepts[i..]));
            let beta = (beta - beta.max(zero - dead_zone).min(dead_zone)).max(floor).min(cap);
            let weight = rate * Lanes::load(simd, &design.c[i..]);
            let fall = Lanes::load(simd, &point.beta[i..]) - beta;
            let weight_if_free =
                zero.if_less(beta.abs(), beta.abs().if_less(cap, weight, zero), zero);
            first = weight.mul_add(fall, first);
            second = weight_if_free.mul_add(rate, second);
        }
        let (mut first, mut second) = (first.sum(), second.sum());
        for i in whole..rates.len() {
            let shortfall = point.shortfalls[i] - length * rates[i];
            let beta = design.loss.step(intercepts[i], |shift| slope * (shortfall + shift));
            first += design.c[i] * rates[i] * (point.beta[i] - beta);
            second += design.c[i] * rates[i] * rates[i] * f64::from(design.loss.is_free(beta));
        }
        (first, second)
    }
);
