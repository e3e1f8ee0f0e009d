//! A primal and a dual point, and the corrections that make a method's iterate prove the most.

use widemargin_core::{Loss, Penalty};

use crate::data::{Design, scale, squared_norm_of_w};

/// `β` is scaled down if the multiple of it with the highest dual objective is below this.
const MAX_DUAL_SCALE: f64 = 0.9;
/// The relative stretch of `v` must outweigh the rounding of a margin, and change only the last digits.
const MIN_STRETCH: f64 = 1e-13;
const MAX_STRETCH: f64 = 1e-10;
/// A stretch must save this many times what it adds to the objective.
const STRETCH_BENEFIT: f64 = 100.0;
/// `w` may differ from `Σ αᵢyᵢxᵢ` by this share of `Σ αᵢ‖xᵢ‖` through the rounding of many updates.
const ROUNDING_MISMATCH: f64 = 1e-10;

/// A model `v` with its shortfalls, and multipliers `β` with their [`Design::combination`].
#[derive(Clone, Default)]
pub(crate) struct Point {
    pub(crate) v: Vec<f64>,
    pub(crate) shortfalls: Vec<f64>,
    pub(crate) beta: Vec<f64>,
    pub(crate) combination: Vec<f64>,
}

impl Point {
    pub(crate) fn zero(design: &Design<'_>) -> Self {
        let (v, rows) = (vec![0.0; design.len], design.rows());
        let shortfalls = (0..rows).map(|i| design.target(i)).collect();
        Self { combination: v.clone(), v, shortfalls, beta: vec![0.0; rows] }
    }

    pub(crate) fn primal_objective(&self, design: &Design<'_>) -> f64 {
        let rows = self.shortfalls.iter().zip(&*design.c);
        let loss: f64 = rows.map(|(&e, c)| c * design.loss.value(e)).sum();
        if design.penalty == Penalty::L1 {
            self.v[1..].iter().map(|w| w.abs()).sum::<f64>() + loss
        } else {
            squared_norm_of_w(design.level, &self.v) / 2.0 + loss
        }
    }

    /// The factor that `β` still needs in order to be feasible. It is below 1 only under the L1 penalty.
    pub(crate) fn dual_shrinkage(&self, design: &Design<'_>) -> f64 {
        if design.penalty != Penalty::L1 {
            return 1.0;
        }
        self.combination[1..].iter().fold(1.0, |largest, u| u.abs().max(largest)).recip()
    }

    /// The largest entry of `w − Σ αᵢyᵢxᵢ`, as a multiple of what rounding explains.
    pub(crate) fn mismatch(&self, design: &Design<'_>) -> f64 {
        let term = |i: usize| design.c[i] * self.beta[i].abs() * design.squared_norms[i].sqrt();
        let size: f64 = (0..design.rows()).map(term).sum();
        let entries = self.v[1..].iter().zip(&self.combination[1..]);
        entries.map(|(w, u)| (w - u).abs()).fold(0.0, f64::max) / (ROUNDING_MISMATCH * size)
    }

    /// Restores `Σ αᵢyᵢ = 0` if there is a bias, and recomputes the combination.
    pub(crate) fn balance_and_combine(&mut self, design: &Design<'_>) {
        if design.has_bias {
            // Removing most of a class leaves behind its rounding error, which a second pass clears.
            self.balance(design);
            self.balance(design);
        }
        self.combination = design.combination(&self.beta);
        self.combination[0] = 0.0;
    }

    /// Makes `β` feasible under the L2 penalty, and recomputes its combination.
    pub(crate) fn make_feasible(&mut self, design: &Design<'_>) {
        self.balance_and_combine(design);
        // The dual at `tβ` is `t·linear − ½t²·quadratic`. Far from the optimum it peaks well below `t = 1`.
        let (mut linear, mut quadratic) = (0.0, squared_norm_of_w(design.level, &self.combination));
        for (i, (&beta, c)) in self.beta.iter().zip(&*design.c).enumerate() {
            linear += c * design.loss.gain(design.target(i), beta);
            quadratic += c * beta * beta * design.loss.softness;
        }
        if linear < MAX_DUAL_SCALE * quadratic {
            scale(&mut self.beta, (linear / quadratic).max(0.0));
            scale(&mut self.combination, (linear / quadratic).max(0.0));
        }
    }

    /// `Σ αᵢyᵢ`, `Σ |αᵢ|`, and the rounding error to expect in either.
    fn alpha_sums(&self, design: &Design<'_>) -> [f64; 3] {
        let (mut imbalance, mut total) = (0.0, 0.0);
        for ((beta, c), y) in self.beta.iter().zip(&*design.c).zip(&*design.y) {
            imbalance += c * beta * y;
            total += c * beta.abs();
        }
        [imbalance, total, f64::EPSILON * total * (design.rows() as f64).sqrt()]
    }

    /// Whether `Σ αᵢyᵢ = 0`, up to rounding.
    pub(crate) fn is_balanced(&self, design: &Design<'_>) -> bool {
        let [imbalance, _, rounding] = self.alpha_sums(design);
        imbalance.abs() <= rounding
    }

    /// Restores `Σ αᵢyᵢ = 0`. Rows on a bound stay there if the free rows have room enough; if not, the
    /// heavier class, or side of the tube, is scaled down.
    fn balance(&mut self, design: &Design<'_>) {
        let [imbalance, total, rounding] = self.alpha_sums(design);
        let excess = imbalance.abs();
        if excess <= rounding {
            return;
        }
        let is_heavier = |beta: f64, y: f64| (beta * y > 0.0) == (imbalance > 0.0);
        // How far a row may move in the direction that helps. Without a cap, `β` may double.
        let room = |beta: f64, y: f64| match design.loss.kind {
            _ if !design.loss.is_free(beta) => 0.0,
            _ if is_heavier(beta, y) => -beta,
            Loss::Hinge => beta.signum() - beta,
            _ => beta,
        };
        let rooms = self.beta.iter().zip(&*design.y).map(|(&beta, &y)| room(beta, y).abs());
        let total_room: f64 = rooms.zip(&*design.c).map(|(room, c)| c * room).sum();
        let rows = self.beta.iter_mut().zip(&*design.y);
        if excess <= total_room + rounding {
            let share = if excess < total_room - rounding { excess / total_room } else { 1.0 };
            rows.for_each(|(beta, &y)| *beta += share * room(*beta, y));
        } else {
            let factor = (total - excess) / (total + excess);
            rows.filter(|(beta, y)| is_heavier(**beta, **y)).for_each(|(beta, _)| *beta *= factor);
        }
    }

    /// Recomputes the shortfalls, and fits the bias and the last digits of `w` to them.
    pub(crate) fn refine_primal(&mut self, design: &Design<'_>) {
        design.write_shortfalls(&self.v, &mut self.shortfalls);
        if design.has_bias {
            self.fit_bias(design);
        }
        self.stretch_past_rounding(design, 0.0);
    }

    /// At a huge C, rows that rounding has left just inside the margin can make up all of the gap.
    /// Scaling `v` up in its last digits puts them outside by `clearance` or more. Returns whether it did.
    pub(crate) fn stretch_past_rounding(&mut self, design: &Design<'_>, clearance: f64) -> bool {
        if design.loss.kind != Loss::Hinge || design.loss.is_regression() {
            return false;
        }
        let [mut deepest, mut saving, mut total_alpha] = [0.0_f64; 3];
        for ((&beta, &shortfall), c) in self.beta.iter().zip(&self.shortfalls).zip(&*design.c) {
            total_alpha += c * beta;
            if beta < 1.0 && shortfall > 0.0 {
                deepest = deepest.max(shortfall);
                saving += c * (1.0 - beta) * shortfall;
            }
        }
        let stretch = 2.0 * deepest + clearance + MIN_STRETCH;
        let helps = stretch <= MAX_STRETCH && saving > STRETCH_BENEFIT * stretch * total_alpha;
        if helps {
            scale(&mut self.v, 1.0 + stretch);
            self.shortfalls = design.shortfalls(&self.v);
        }
        helps
    }

    /// Takes the bias that the free rows imply on average or, if there are none, the middle of the
    /// interval that the others allow.
    fn fit_bias(&mut self, design: &Design<'_>) {
        let (mut sum, mut weight) = (0.0, 0.0);
        let (mut lower, mut upper) = (f64::NEG_INFINITY, f64::INFINITY);
        for (i, (&beta, &shortfall)) in self.beta.iter().zip(&self.shortfalls).enumerate() {
            // The rise of `y·f` must lie between these two.
            let (least, most) = design.loss.dual_gradients(shortfall, beta);
            if design.loss.is_free(beta) {
                sum += design.c[i] * (design.y[i] * least);
                weight += design.c[i];
            } else if design.y[i] > 0.0 {
                (lower, upper) = (lower.max(least), upper.min(most));
            } else {
                (lower, upper) = (lower.max(-most), upper.min(-least));
            }
        }
        let shift = if weight > 0.0 { sum / weight } else { lower.midpoint(upper) };
        if shift.is_finite() {
            self.v[0] += shift;
            self.shift_shortfalls(design, shift);
        }
    }

    /// Updates the shortfalls after `rise` has been added to every decision value.
    pub(crate) fn shift_shortfalls(&mut self, design: &Design<'_>, rise: f64) {
        self.shortfalls
            .iter_mut()
            .zip(&*design.y)
            .for_each(|(shortfall, y)| *shortfall -= y * rise);
    }
}
