//! Subgradient descent, in the manner of Pegasos (Shalev-Shwartz et al. 2007).
//!
//! Step `k` draws `B` of the `n` rows, without replacement, and takes
//!
//! ```text
//! G = n/B · Σ βᵢCᵢzᵢ       w ← (1 − η)w + ηG       η = 1 / (k + √(Σ‖G‖²) / r)
//! ```
//!
//! `1/k` is the step that the regulariser's curvature calls for. It is far too long at first, so the
//! second term holds the path to the furthest distance `r` that it has reached (Ivgi et al. 2023).
//! Nothing is left to tune. `βᵢ` is the slope of the loss where the row's own pull would take it,
//! so no row overshoots its margin, however heavy it is.
//!
//! `w` is held as a scale times a vector, so a step costs its rows' non-zeros. The answer is a mean of
//! the iterates in which the later ones count most, and the like mean of `β` proves a lower bound.

use fastrand::Rng;
use widemargin_core::lanes::Simd;
use widemargin_core::{Monitor, Stop, vectorized};

use crate::certificate::point::Point;
use crate::data::design::{Design, add_scaled, dot};
use crate::loss::DualForm;
use crate::methods::rescale::rescaled;
use crate::methods::stall::WORK_PER_POLL;
use crate::methods::subgradient::schedule::Schedule;
use crate::{Error, Solver};

/// Sums over the batches of the first epoch so far.
#[derive(Clone, Copy, Default)]
struct Seen {
    rows: f64,
    /// [`Design::total`] and [`Design::spread`]
    total: f64,
    spread: f64,
}

pub(crate) struct Descent {
    /// `b`, and then `w / scale`.
    v: Vec<f64>,
    scale: f64,
    /// `n` and `B`
    rows: f64,
    batch: usize,
    random: Rng,
    /// `k`, `Σ‖G‖²`, `r`, and the last `η`.
    steps: f64,
    squares: f64,
    radius: f64,
    rate: f64,
    seen: Seen,
    /// The bias's last step is `bias_rate = bias_gain / (k + caution · √(Σ‖G‖²) / r)`.
    bias_rate: f64,
    bias_gain: f64,
    caution: f64,
    pub(crate) mean: Vec<f64>,
    mean_weight: f64,
    /// `Σ βᵢCᵢyᵢxᵢ` of one step; zero between steps.
    pull: Vec<f64>,
}

impl Descent {
    pub(crate) fn new(settings: &Solver<'_>, rows: u64, len: usize) -> Self {
        Self {
            v: vec![0.0; len],
            scale: 1.0,
            rows: rows as f64,
            batch: (settings.batch.unwrap_or(1) as u64).min(rows) as usize,
            random: Rng::with_seed(settings.seed),
            steps: 0.0,
            squares: 0.0,
            radius: 0.0,
            rate: 0.0,
            seen: Seen::default(),
            bias_rate: 0.0,
            bias_gain: 0.0,
            caution: 0.0,
            mean: vec![0.0; len],
            mean_weight: 0.0,
            pull: vec![0.0; len],
        }
    }

    /// Visits each row of `design` once, and leaves the `β` that it pulled with in `beta`.
    pub(crate) fn learn(
        &mut self,
        design: &Design,
        beta: &mut [f64],
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        self.calibrate(design);
        let mut order = design.all.clone();
        self.random.shuffle(&mut order);

        // Only some iterates join the mean, so that this costs less than the steps between them.
        let between = (4 * design.len / design.row_cost()).max(64).min(order.len().div_ceil(4));
        let (between, mut unpolled) = (between.next_multiple_of(self.batch), 0);
        for rows in order.chunks(between) {
            if self.batch == 1 {
                single_steps(design.level, self, design, rows, beta);
            } else {
                rows.chunks(self.batch).for_each(|rows| self.batch_step(design, rows, beta));
            }
            self.join_mean(design);
            unpolled += rows.len() * design.row_cost();
            if unpolled >= WORK_PER_POLL {
                unpolled = 0;
                monitor.poll()?;
            }
        }
        Ok(())
    }

    /// Learns the data's units, from the first epoch's rows.
    fn calibrate(&mut self, design: &Design) {
        if self.seen.rows >= self.rows {
            return;
        }
        self.seen.rows += design.rows() as f64;
        self.seen.total += design.total();
        self.seen.spread += design.spread();
        let Seen { rows, total, spread } = self.seen;
        let square = if spread > 0.0 { spread / total } else { 1.0 };
        // Early on, the bias moves like a feature that has a tenth of `‖x‖²`. No regulariser bends the
        // objective along it, so later it needs longer steps than that, and most of all at a small C.
        let gain = square + rows / (self.rows * total);
        (self.bias_gain, self.caution) = (design.constant() * gain, 10.0 * gain / square);
        if self.steps == 0.0 {
            // The first step moves a margin by about 1.
            (self.squares, self.radius) =
                ((self.rows * total / rows).powi(2) * square, square.sqrt().recip());
            self.set_rates();
        }
    }

    /// The `β` of a row that stands for `copies`, if a step on it alone would end at its new shortfall.
    #[inline(always)]
    fn pull(&self, design: &Design, i: usize, shortfall: f64, copies: f64) -> f64 {
        let stiffness =
            copies * design.c[i] * (self.rate * design.squared_norms[i] + self.bias_rate);
        design.loss.clip(shortfall / (stiffness + design.loss.softness()))
    }

    /// Counts a share of a step, adds to `Σ‖G‖²`, and shrinks `w`. Returns `η`.
    #[inline(always)]
    fn shrink(&mut self, share: f64, square: f64) -> f64 {
        self.steps += share;
        self.squares += square;
        self.set_rates();
        self.scale *= 1.0 - share * self.rate;
        self.rate
    }

    #[inline(always)]
    fn set_rates(&mut self) {
        let brake = self.squares.sqrt() / self.radius;
        self.rate = 1.0 / (self.steps + 1.0 + brake);
        self.bias_rate = self.bias_gain / (self.steps + 1.0 + self.caution * brake);
    }

    fn batch_step(&mut self, design: &Design, rows: &[usize], beta: &mut [f64]) {
        // A short batch makes part of a step, so that every row counts the same.
        let (copies, share) =
            (self.rows / self.batch as f64, rows.len() as f64 / self.batch as f64);
        let (bias, mut margins) = (self.v[0], Vec::new());
        self.v[0] /= self.scale;
        design.margins(rows, &self.v, &mut margins);
        let mut terms = Vec::new();
        for (&i, margin) in rows.iter().zip(margins) {
            beta[i] = self.pull(design, i, 1.0 - self.scale * margin, copies);
            terms.extend((beta[i] > 0.0).then_some((i, beta[i] * copies)));
        }
        design.add(&terms, &mut self.pull);

        let tails = terms.iter().flat_map(|&(i, _)| design.row(i).slots).map(|&slot| slot as usize);
        let taken = (1..=design.head_width)
            .chain(tails)
            .map(|slot| (slot, std::mem::take(&mut self.pull[slot])));
        let taken: Vec<_> = taken.filter(|&(_, value)| value != 0.0).collect();
        let balance = std::mem::take(&mut self.pull[0]);
        let square = taken.iter().map(|(_, value)| value * value).sum::<f64>();
        let rate = self
            .shrink(share, (square + self.bias_gain / self.caution * balance * balance) / share);
        taken.into_iter().for_each(|(slot, value)| self.v[slot] += rate / self.scale * value);
        self.v[0] = bias + self.bias_rate * balance;
    }

    fn join_mean(&mut self, design: &Design) {
        let scale = std::mem::replace(&mut self.scale, 1.0);
        self.v[1..].iter_mut().for_each(|value| *value *= scale);
        self.radius = self.radius.max(dot(design.level, &self.v[1..], &self.v[1..]).sqrt());

        let weight = self.steps.powi(4);
        self.mean_weight += weight;
        let share = weight / self.mean_weight;
        self.mean.iter_mut().for_each(|value| *value *= 1.0 - share);
        add_scaled(design.level, share, &self.v, &mut self.mean);
    }
}

vectorized!(
    fn single_steps<S: Simd>(
        simd: S,
        descent: &mut Descent,
        design: &Design,
        rows: &[usize],
        beta: &mut [f64],
    ) {
        let bias_square = descent.bias_gain / descent.caution;
        for &i in rows {
            let (row, y) = (design.row(i), design.y[i]);
            let shortfall = 1.0 - y * (descent.scale * row.dot(simd, &descent.v) + descent.v[0]);
            beta[i] = descent.pull(design, i, shortfall, descent.rows);
            let size = descent.rows * beta[i] * design.c[i];
            let rate = descent.shrink(1.0, size * size * (design.squared_norms[i] + bias_square));
            if size > 0.0 {
                row.add_to(rate * size * y / descent.scale, &mut descent.v);
                descent.v[0] += descent.bias_rate * size * y;
            }
        }
    }
);

/// Descends on rows that are all at hand, and returns a settled point.
pub(crate) fn solve(
    design: &Design,
    settings: &Solver<'_>,
    monitor: &mut Monitor<'_>,
) -> Result<(Point, Stop), Error> {
    let rows = design.rows() as u64;
    let (mut descent, mut schedule) =
        (Descent::new(settings, rows, design.len), Schedule::new(settings, rows));
    let (mut beta, mut mean_beta) = (vec![0.0; design.rows()], vec![0.0; design.rows()]);
    loop {
        let halt =
            monitor.next_iteration().and_then(|()| descent.learn(design, &mut beta, monitor)).err();
        if halt.is_none() {
            let share = schedule.count_epoch();
            mean_beta
                .iter_mut()
                .zip(&beta)
                .for_each(|(mean, beta)| *mean += share * (beta - *mean));
            if !schedule.is_due() {
                continue;
            }
        }
        let v =
            if halt.is_none() { rescaled(design, &descent.mean)? } else { descent.mean.clone() };
        let mut point = Point {
            shortfalls: design.shortfalls(&v),
            v,
            beta: mean_beta.clone(),
            combination: Vec::new(),
        };
        point.settle_dual(design);
        if let Some(stop) = halt.or_else(|| schedule.verdict(point.figures(design).relative_gap()))
        {
            return Ok((point, stop));
        }
    }
}
