//! The subgradient steps. Step `k` draws `B` of the `n` rows, without replacement, and takes
//!
//! ```text
//! G = n/B · Σ βᵢCᵢzᵢ       w ← (1 − η)w + ηG       η = 1 / (k + √(Σ‖G‖²) / r)
//! ```
//!
//! `1/k` is the step that the regulariser's curvature calls for. It is far too long at first, so the
//! second term scales it to the largest `‖w‖` so far, `r` (Ivgi et al. 2023). The caller has no rate to
//! tune. The step is implicit: `βᵢ` is the derivative of the loss where a step on that row alone would
//! end, so no row overshoots its margin, however large its weight.
//!
//! `w` is held as a scale times a vector, so a step costs only its rows' non-zeros.

use fastrand::Rng;
use widemargin_core::lanes::Simd;
use widemargin_core::{Monitor, Stop, vectorized};

use crate::data::{Design, add_scaled, scale, squared_norm_of_w};
use crate::tuning;

pub(crate) struct Descent {
    /// `b`, and then `w / scale`.
    v: Vec<f64>,
    scale: f64,
    /// `n` and `B`
    rows: f64,
    batch: usize,
    random: Rng,
    rates: Rates,
    /// The weighted mean of the iterates, and the sum of its weights.
    pub(crate) mean: Vec<f64>,
    mean_weight: f64,
    /// The `β` of each row's step in the last [visit](Self::visit).
    pub(crate) beta: Vec<f64>,
    /// Scratch space for the `G` of a batch. It is zero between steps.
    gradient: Vec<f64>,
}

/// The step sizes, and the history that they are computed from.
#[derive(Default)]
struct Rates {
    /// `η`, and the bias's own: `bias_gain / (k + bias_damping · √(Σ‖G‖²) / r)`.
    w: f64,
    bias: f64,
    bias_gain: f64,
    bias_damping: f64,
    /// `k`, `Σ‖G‖²` and `r`
    steps: f64,
    squared_gradients: f64,
    radius: f64,
    /// The rows, [`Design::total_c`] and [`Design::total_curvature`] of the first epoch so far.
    first_epoch: [f64; 3],
}

impl Rates {
    /// Fits the step sizes to the scale of the data, until it has seen all `n` rows once.
    fn calibrate(&mut self, design: &Design<'_>, n: f64) {
        let [rows, total_c, curvature] = &mut self.first_epoch;
        if *rows >= n {
            return;
        }
        *rows += design.rows() as f64;
        *total_c += design.total_c();
        *curvature += design.total_curvature();
        let [rows, total_c, curvature] = self.first_epoch;
        let squared_norm = if curvature > 0.0 { curvature / total_c } else { 1.0 };
        // The bias has no regulariser to give it curvature, so late in a run it needs longer steps than
        // a feature does, and most of all at a small C.
        let gain = squared_norm + rows / (n * total_c);
        self.bias_gain = design.bias_feature() * gain;
        self.bias_damping = tuning::BIAS_DAMPING * gain / squared_norm;
        if self.steps == 0.0 {
            // These make the first step move a margin by about 1.
            self.squared_gradients = (n * total_c / rows).powi(2) * squared_norm;
            self.radius = squared_norm.sqrt().recip();
            self.update();
        }
    }

    #[inline(always)]
    fn update(&mut self) {
        let damping = self.squared_gradients.sqrt() / self.radius;
        self.w = 1.0 / (self.steps + 1.0 + damping);
        self.bias = self.bias_gain / (self.steps + 1.0 + self.bias_damping * damping);
    }

    /// The `β` of the implicit step on row `i`, which stands for `copies` rows.
    #[inline(always)]
    fn implicit_beta(&self, design: &Design<'_>, i: usize, shortfall: f64, copies: f64) -> f64 {
        let curvature = copies * design.c[i] * (self.w * design.squared_norms[i] + self.bias);
        design.loss.step(0.0, |shift| (shortfall + shift) / (curvature + design.loss.softness))
    }
}

impl Descent {
    pub(crate) fn new(rows: u64, len: usize, batch: usize, seed: u64) -> Self {
        let [v, mean, gradient] = [(); 3].map(|()| vec![0.0; len]);
        let (rows, batch) = (rows as f64, (batch as u64).min(rows) as usize);
        let (random, rates, beta) = (Rng::with_seed(seed), Rates::default(), Vec::new());
        Self { v, scale: 1.0, rows, batch, random, rates, mean, mean_weight: 0.0, beta, gradient }
    }

    /// Visits each row of `design` once, in a random order.
    pub(crate) fn visit(&mut self, design: &Design<'_>, monitor: &Monitor<'_>) -> Result<(), Stop> {
        self.beta.resize(design.rows(), 0.0);
        self.rates.calibrate(design, self.rows);
        let mut order = Vec::from_iter(0..design.rows());
        self.random.shuffle(&mut order);

        let rows_per_average = (tuning::VECTORS_PER_AVERAGE * design.len / design.row_cost())
            .max(tuning::MIN_ROWS_PER_AVERAGE)
            .min(order.len().div_ceil(tuning::MIN_AVERAGES));
        let mut values_since_poll = 0;
        for rows in order.chunks(rows_per_average.next_multiple_of(self.batch)) {
            if self.batch == 1 {
                single_steps(design.level, self, design, rows);
            } else {
                rows.chunks(self.batch).for_each(|rows| self.batch_step(design, rows));
            }
            self.add_to_mean(design);
            values_since_poll += rows.len() * design.row_cost();
            if values_since_poll >= tuning::VALUES_PER_POLL {
                values_since_poll = 0;
                monitor.poll()?;
            }
        }
        Ok(())
    }

    /// Counts a share of a step and its `‖G‖²`, and applies the regulariser's `1 − η`. Returns `η`.
    #[inline(always)]
    fn start_step(&mut self, share: f64, squared_gradient: f64) -> f64 {
        self.rates.steps += share;
        self.rates.squared_gradients += squared_gradient;
        self.rates.update();
        self.scale *= 1.0 - share * self.rates.w;
        self.rates.w
    }

    fn batch_step(&mut self, design: &Design<'_>, rows: &[usize]) {
        // A short batch makes part of a step, so that every row counts the same.
        let share = rows.len() as f64 / self.batch as f64;
        let copies = self.rows / self.batch as f64;
        let (bias, mut margins, mut terms) = (self.v[0], Vec::new(), Vec::new());
        self.v[0] /= self.scale;
        design.margins(rows, &self.v, &mut margins);
        for (&i, margin) in rows.iter().zip(margins) {
            self.beta[i] =
                self.rates.implicit_beta(design, i, design.target(i) - self.scale * margin, copies);
            terms.extend((self.beta[i] != 0.0).then_some((i, self.beta[i] * copies)));
        }
        design.add_rows(&terms, &mut self.gradient);

        // Only the slots of these rows are read and cleared, so a step never costs the whole vector.
        let sparse = terms.iter().flat_map(|&(i, _)| design.row(i).slots);
        let slots = (1..=design.dense_width).chain(sparse.map(|&slot| slot as usize));
        let by_w = slots.map(|slot| (slot, std::mem::take(&mut self.gradient[slot])));
        let by_w: Vec<_> = by_w.filter(|&(_, value)| value != 0.0).collect();
        let by_b = std::mem::take(&mut self.gradient[0]);
        let square = by_w.iter().map(|(_, value)| value * value).sum::<f64>();
        let square = square + self.rates.bias_gain / self.rates.bias_damping * by_b * by_b;
        let rate = self.start_step(share, square / share);
        by_w.into_iter().for_each(|(slot, value)| self.v[slot] += rate / self.scale * value);
        self.v[0] = bias + self.rates.bias * by_b;
    }

    /// Adds the iterate to the mean. The weight `k⁴` makes the mean forget the poor early ones.
    fn add_to_mean(&mut self, design: &Design<'_>) {
        scale(&mut self.v[1..], std::mem::replace(&mut self.scale, 1.0));
        self.rates.radius = self.rates.radius.max(squared_norm_of_w(design.level, &self.v).sqrt());

        let weight = self.rates.steps.powi(4);
        self.mean_weight += weight;
        let share = weight / self.mean_weight;
        scale(&mut self.mean, 1.0 - share);
        add_scaled(design.level, share, &self.v, &mut self.mean);
    }
}

vectorized!(
    fn single_steps<S: Simd>(simd: S, descent: &mut Descent, design: &Design<'_>, rows: &[usize]) {
        let bias_square = descent.rates.bias_gain / descent.rates.bias_damping;
        for &i in rows {
            let (row, y) = (design.row(i), design.y[i]);
            let shortfall =
                design.target(i) - y * (descent.scale * row.dot(simd, &descent.v) + descent.v[0]);
            descent.beta[i] = descent.rates.implicit_beta(design, i, shortfall, descent.rows);
            let size = descent.rows * descent.beta[i] * design.c[i];
            let square = size * size * (design.squared_norms[i] + bias_square);
            let rate = descent.start_step(1.0, square);
            if size != 0.0 {
                row.add_to(rate * size * y / descent.scale, &mut descent.v);
                descent.v[0] += descent.rates.bias * size * y;
            }
        }
    }
);
