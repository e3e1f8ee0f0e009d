//! Semismooth Newton inside a proximal point method on the dual, which is an augmented Lagrangian
//! method on the primal (Yan and Li 2020).
//!
//! Holding `β` near an anchor `β₀` rounds the corner of the loss. A row with shortfall `e` then pulls with
//!
//! ```text
//! β(e) = clip((β₀ + σe) / (1 + σ·softness))
//!
//! gradient = (0, w) − Σ βᵢCᵢzᵢ
//! Hessian  = diag(0, I) + σ / (1 + σ·softness) · Σ Cᵢzᵢzᵢᵀ     over the rows that are not clipped
//! ```
//!
//! Each round minimises that piecewise quadratic by Newton steps with a line search, then moves the
//! anchor to `β` and raises `σ`. A step costs one product with the data and one [linear
//! system](crate::methods::newton::hessian). Their number hardly depends on the data's scale or on C.

pub(crate) mod hessian;

use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{Monitor, Stop, vectorized};

use crate::Loss;
use crate::certificate::point::{Point, Rule};
use crate::data::design::{Design, add_scaled, dense_dot, dot};
use crate::loss::DualForm;
use crate::methods::newton::hessian::Hessian;
use crate::methods::stall::Watchdog;

/// The `σ` at which the corner of the loss is a few margins wide.
const SHARP: f64 = 0.3;
/// The most steps in a round.
const STEPS: usize = 50;
/// A round ends once its own error is this share of the way that it has moved `β`.
const SLACK: f64 = 0.1;
/// The rounds that may pass without the distance from the goal halving.
const PATIENCE: f64 = 15.0;
/// Up to this many values a round takes microseconds, so the rounds go on while they gain digits.
const TINY: usize = 256;
/// The rows that respond together, one to each bit of a word.
const BATCH: usize = u64::BITS as usize;

struct Newton<'a> {
    design: &'a Design,
    hessian: Hessian,
    point: Point,
    /// `β(e) = clip(anchors[i] + slope·e)`
    anchors: Vec<f64>,
    slope: f64,
    /// The rows that are not clipped.
    curved: Vec<usize>,
    /// How the margins change along the direction of a step.
    rates: Vec<f64>,
}

/// Goes on from `start`, and returns a settled point.
pub(crate) fn solve(
    design: &Design,
    start: Point,
    rule: Rule,
    memory: usize,
    monitor: &mut Monitor<'_>,
) -> (Point, Stop) {
    let mut best = start.clone();
    let mut newton = Newton {
        design,
        hessian: Hessian::new(design, memory),
        point: start,
        anchors: Vec::new(),
        slope: 0.0,
        curved: Vec::new(),
        rates: Vec::new(),
    };
    let stop = newton.converge(rule, &mut best, monitor).err();
    if stop.is_some() {
        best.settle_dual(design);
        best.settle_primal(design);
    }
    (best, stop.unwrap_or(Stop::Converged))
}

impl Newton<'_> {
    fn converge(
        &mut self,
        rule: Rule,
        best: &mut Point,
        monitor: &mut Monitor<'_>,
    ) -> Result<(), Stop> {
        let design = self.design;
        let (mut watchdog, mut least) = (Watchdog::new(PATIENCE), f64::INFINITY);
        // The corner starts wider where C‖x‖² would make the first system stiff.
        let mut sigma = (1e3 * design.rows() as f64 / design.spread()).clamp(1e-100, SHARP);
        loop {
            self.anchor(sigma);
            let steps = self.minimise(SLACK, monitor)?;
            let mut figures = self.point.figures(design);
            // Settling can remove a gap that is C times rounding.
            if figures.distance(rule) <= 1.0 || figures.violation <= 1e-11 {
                self.minimise(0.0, monitor)?;
                self.point.settle_dual(design);
                self.point.settle_primal(design);
                figures = self.point.figures(design);
            }
            let distance = figures.distance(rule);
            monitor.progress.violation = Some(figures.violation);
            let polishes =
                design.rows() * design.len <= TINY && distance < least / 4.0 && distance > 0.0;
            if distance < least {
                best.clone_from(&self.point);
                least = distance;
            }
            if least <= 1.0 && !polishes {
                return Ok(());
            }
            // Until the corner is sharp, rounds need not show progress.
            let is_early = sigma < SHARP && steps < STEPS;
            watchdog.note(f64::from(!is_early), distance)?;
            sigma *= match steps {
                0..=1 => 10.0,
                STEPS => 1.0,
                _ => 2.5,
            };
        }
    }

    /// Starts a round at the present `β`.
    fn anchor(&mut self, sigma: f64) {
        let damping = 1.0 / (1.0 + sigma * self.design.loss.softness());
        self.slope = sigma * damping;
        self.anchors.clear();
        self.anchors.extend(self.point.beta.iter().map(|beta| beta * damping));
        self.respond();
    }

    /// Takes steps until one is exact, or until the gradient is within `slack` of the gap's other
    /// terms. Returns how many.
    fn minimise(&mut self, slack: f64, monitor: &mut Monitor<'_>) -> Result<usize, Stop> {
        let level = self.design.level;
        for steps in 1..=STEPS {
            monitor.next_iteration()?;
            let Point { v, combination, .. } = &self.point;
            let mut descent = combination.clone();
            add_scaled(level, -1.0, &v[1..], &mut descent[1..]);
            if self.curved.is_empty() && self.point.is_balanced(self.design) {
                descent[0] = 0.0;
            }
            // Along a bias without curvature, the system cannot tell how far there is to go.
            let is_blind = self.curved.is_empty() && descent[0] != 0.0;
            let direction =
                self.hessian.solve(self.design, &self.curved, self.slope, &descent, monitor)?;
            let decrement = dot(level, &descent, &direction);
            if !(decrement > 0.0 && decrement.is_finite()) {
                return Ok(steps);
            }

            self.design.margins(&self.design.all, &direction, &mut self.rates);
            let length = self.line_search(&direction, decrement);
            add_scaled(level, length, &direction, &mut self.point.v);
            add_scaled(level, -length, &self.rates, &mut self.point.shortfalls);
            let (crossings, movement) = self.respond();
            let is_exact = crossings == 0 && self.hessian.is_exact();
            if !is_blind && (is_exact || decrement <= slack * movement) {
                return Ok(steps);
            }
        }
        Ok(STEPS)
    }

    /// Brings `β` and all that follows from it up to date with the shortfalls. Returns how many rows
    /// are on another piece of the quadratic than before, and `Σ Cᵢ(βᵢ − anchorᵢ)² / slope`.
    fn respond(&mut self) -> (usize, f64) {
        let (mut changes, mut crossings) = (Vec::with_capacity(2 * self.curved.len()), 0);
        let Self { design, point, anchors, slope, curved, .. } = self;
        let (mut pulls, mut movement) = ([0.0; BATCH], 0.0);
        curved.clear();
        for (first, beta) in (0..).step_by(BATCH).zip(point.beta.chunks_mut(BATCH)) {
            let rows = [&point.shortfalls[first..], &anchors[first..], &design.c[first..], beta];
            let (mut stirred, moved) = pull(design.level, design.loss, *slope, rows, &mut pulls);
            movement += moved;
            while stirred != 0 {
                let k = stirred.trailing_zeros() as usize;
                stirred &= stirred - 1;
                let is_curved = design.loss.is_free(pulls[k]);
                crossings += usize::from(!(is_curved & design.loss.is_free(beta[k])));
                changes.push((first + k, pulls[k] - std::mem::replace(&mut beta[k], pulls[k])));
                curved.extend(is_curved.then_some(first + k));
            }
        }
        design.add(&changes, &mut point.combination);
        (crossings, movement / *slope)
    }

    /// The length at which the derivative along `direction`, which starts at `−decrement`, is nearly
    /// zero. It is piecewise linear and rising: Newton's method finds its root, and bisection guards it.
    fn line_search(&self, direction: &[f64], decrement: f64) -> f64 {
        let level = self.design.level;
        let bend = dot(level, &direction[1..], &direction[1..]);
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..60 {
            let (rise, curvature) = resistance(level, self, length);
            let derivative = length * bend + rise - decrement;
            if derivative.abs() <= 1e-3 * decrement {
                return length;
            }
            (short, long) = if derivative < 0.0 { (length, long) } else { (short, length) };
            length -= derivative / (bend + self.slope * curvature);
            if !(short < length && length < long) {
                length = if long.is_finite() { short.midpoint(long) } else { 4.0 * short };
            }
        }
        short
    }
}

vectorized!(
    /// Writes the new `β` of a batch of rows, from their shortfalls, anchors, `C` and old `β`. Returns a bit for
    /// each row that changes or is not clipped, and `Σ Cᵢ(βᵢ − anchorᵢ)²`. With no branch, the loops vectorise.
    fn pull<S: Simd>(
        simd: S,
        loss: Loss,
        slope: f64,
        rows: [&[f64]; 4],
        out: &mut [f64; BATCH],
    ) -> (u64, f64) {
        let len = rows[3].len().min(BATCH);
        let [shortfalls, anchors, c, old] =
            [&rows[0][..len], &rows[1][..len], &rows[2][..len], &rows[3][..len]];
        let (mut stirred, mut squares) = (0, [0.0; BATCH]);
        for k in 0..len {
            out[k] = loss.clip(anchors[k] + slope * shortfalls[k]);
            squares[k] = (out[k] - anchors[k]) * (out[k] - anchors[k]);
            stirred |= u64::from((out[k] != old[k]) | loss.is_free(out[k])) << k;
        }
        (stirred, dense_dot(simd, c, &squares))
    }
);

vectorized!(
    /// What the rows add to the first and second derivative, `length` along the step.
    fn resistance<S: Simd>(simd: S, newton: &Newton<'_>, length: f64) -> (f64, f64) {
        let Newton { design, point, anchors, slope, rates, .. } = newton;
        let zero = Lanes::<f64, S, 2>::splat(simd, 0.0);
        let (cap, lanes) = (zero.constant(design.loss.cap()), zero.as_slice().len());
        let (mut first, mut second) = (zero, zero);
        let whole = rates.len() - rates.len() % lanes;
        for i in (0..whole).step_by(lanes) {
            let rate = Lanes::load(simd, &rates[i..]);
            let shortfall =
                rate.mul_add(zero.constant(-length), Lanes::load(simd, &point.shortfalls[i..]));
            let pull = shortfall.mul_add(zero.constant(*slope), Lanes::load(simd, &anchors[i..]));
            let weight = rate * Lanes::load(simd, &design.c[i..]);
            first = weight
                .mul_add(Lanes::load(simd, &point.beta[i..]) - pull.max(zero).min(cap), first);
            second =
                zero.if_less(pull, pull.if_less(cap, weight, zero), zero).mul_add(rate, second);
        }
        let (mut first, mut second) = (first.sum(), second.sum());
        for i in whole..rates.len() {
            let beta =
                design.loss.clip(anchors[i] + slope * (point.shortfalls[i] - length * rates[i]));
            first += design.c[i] * rates[i] * (point.beta[i] - beta);
            second += design.c[i] * rates[i] * rates[i] * f64::from(design.loss.is_free(beta));
        }
        (first, second)
    }
);
