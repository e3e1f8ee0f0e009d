//! Computes the primal and dual objectives of a stored machine from its decision values.
//!
//! Each variable `k` of a [`DualProblem`] belongs to one constraint on a row. Its *residual* `eₖ`
//! is how far the row violates that constraint. With the half-width `h` that ν sets (ε in ν-SVR, −1
//! in ν-SVC, and otherwise 0):
//!
//! ```text
//! eₖ     = −signₖ·(f(xₖ) + pₖ) − h
//! primal = ½‖w‖² + Σ Cₖ max(0, eₖ) + the term of ν     which is h·S, or b·S for one class
//! dual   = −½‖w‖² − Σ pₖuₖ
//! ```

use widemargin_core::compensated::Compensated;

use super::formulation::{DecisionParams, DualProblem, Formulation};

/// Scaling a machine down stops once its objective is within this share above the constant's.
const NEARLY_CONSTANT: f64 = 1e-6;

/// A machine evaluated on its training rows.
#[derive(Clone)]
pub(crate) struct Evaluation {
    pub(crate) params: DecisionParams,
    /// Each row's `f(x)`, less the targets' centre in a regression, and a bound on its error.
    pub(crate) values: Vec<(f64, f64)>,
    /// `‖w‖²`, and a bound on its error.
    pub(crate) squared_norm: (f64, f64),
}

impl Evaluation {
    /// The machine `factor·f + shift`.
    fn transformed(&self, factor: f64, shift: f64) -> Self {
        let (scale, bias) = (factor * self.params.scale, factor * self.params.bias + shift);
        let (square, error) = self.squared_norm;
        Self {
            params: DecisionParams { scale, bias, ..self.params },
            values: self.values.iter().map(|(f, e)| (factor * f + shift, factor * e)).collect(),
            squared_norm: (factor * factor * square, factor * factor * error),
        }
    }

    /// An upper bound on `½‖w‖²`. If an indefinite kernel makes that negative, it counts as 0.
    fn regulariser(&self) -> f64 {
        (self.squared_norm.0 + self.squared_norm.1).max(0.0) / 2.0
    }
}

impl DualProblem<'_> {
    /// An upper bound on the primal objective, which is exact if the evaluation is.
    pub(crate) fn primal(&self, machine: &Evaluation) -> f64 {
        let (c, _) = self.c_and_half_width(machine.params);
        let start = Compensated::new(machine.regulariser()).plus(self.nu_term(machine.params));
        let add_loss = |sum: Compensated, k: usize| {
            let slack = self.residual(k, machine) + machine.values[self.row(k)].1;
            sum.plus(c * self.penalty(k) * slack.max(0.0))
        };
        self.variables().fold(start, add_loss).value()
    }

    /// The dual objective at the optimiser's `x`, less any gain from rounding errors in its sums.
    pub(crate) fn dual(&self, x: &[f64], machine: &Evaluation) -> f64 {
        let DecisionParams { scale, bias, .. } = machine.params;
        let (_, half_width) = self.c_and_half_width(machine.params);
        let mut dual = Compensated::new(-machine.regulariser());
        let mut imbalance = Compensated::new(-self.nu_term(machine.params));
        for (k, u) in x.iter().map(|x| scale * x).enumerate() {
            dual = dual.plus_product(u, -self.linear(k));
            imbalance = imbalance.plus_product(u, bias).plus_product(u.abs(), half_width);
        }
        dual.value() - imbalance.value().max(0.0)
    }

    /// The largest KKT violation: a residual that its variable could still move to reduce.
    pub(crate) fn violation(&self, x: &[f64], machine: &Evaluation) -> f64 {
        let (c, _) = self.c_and_half_width(machine.params);
        let violation = |k: usize| {
            let residual = self.residual(k, machine);
            let size = machine.params.scale * x[k].abs();
            let can_move = if residual > 0.0 { size < c * self.penalty(k) } else { size > 0.0 };
            if can_move { residual.abs() } else { 0.0 }
        };
        self.variables().map(violation).fold(0.0, f64::max)
    }

    /// The constant machine with the least objective. For ν-SVC, `implied` is the C to measure at.
    pub(crate) fn best_constant(&self, implied: Option<f64>) -> Evaluation {
        let params = DecisionParams { scale: 0.0, bias: 0.0, implied, epsilon_correction: 0.0 };
        let values = self.variables().step_by(self.formulation.variables_per_row());
        let values = values.map(|_| (0.0, 0.0)).collect();
        self.with_best_bias(&Evaluation { params, values, squared_norm: (0.0, 0.0) })
    }

    /// Looks for a multiple of `w`, with its best bias, whose objective is below `ceiling`. The
    /// factors are powers of two, which round nothing, and the objective is convex in the factor.
    pub(crate) fn scaled_down(&self, machine: &Evaluation, ceiling: f64) -> Option<DecisionParams> {
        let at = |factor: f64| {
            let candidate = self.with_best_bias(&machine.transformed(factor, 0.0));
            (self.primal(&candidate), candidate.params)
        };
        let (mut best, mut factor) = (at(1.0), 1.0);
        while best.0 < ceiling || best.0 - ceiling > NEARLY_CONSTANT * ceiling.abs() {
            factor /= 4.0;
            match at(factor) {
                smaller if smaller.0 < best.0 => best = smaller,
                _ => break,
            }
        }
        (best.0 < ceiling).then_some(best.1)
    }

    /// The two sums' multipliers that minimise the primal objective, given each variable's `Ku`.
    pub(crate) fn best_multipliers(&self, product: impl Fn(usize) -> f64) -> [f64; 2] {
        [-1.0, 1.0].map(|sign| {
            let group = self.variables().filter(|&k| self.sign(k) == sign);
            let gradients = group.map(|k| (product(k) + self.linear(k), self.bound(k)));
            best_multiplier(gradients.collect(), sign * self.sum.unwrap_or(0.0))
        })
    }

    /// The same `w` with the best `b`, and for ν-SVR the best ε.
    fn with_best_bias(&self, machine: &Evaluation) -> Evaluation {
        let value = |k: usize| machine.values[self.row(k)].0;
        let shift_for = |sum: f64| {
            let gradient = |k: usize| -self.sign(k) * self.residual(k, machine);
            -best_multiplier(self.variables().map(|k| (gradient(k), self.bound(k))).collect(), sum)
        };
        let (shift, implied) = match (self.formulation, self.sum) {
            (Formulation::Svc { has_bias: false }, _) => (0.0, None),
            (Formulation::OneClass { .. }, Some(sum)) => (shift_for(sum), None),
            (Formulation::NuSvr { .. }, Some(_)) => {
                let best = self.formulation.params(&self.best_multipliers(value));
                (best.bias, best.implied)
            }
            _ => (shift_for(0.0), machine.params.implied),
        };
        let shifted = machine.transformed(1.0, shift);
        Evaluation { params: DecisionParams { implied, ..shifted.params }, ..shifted }
    }

    fn residual(&self, k: usize, machine: &Evaluation) -> f64 {
        let (_, half_width) = self.c_and_half_width(machine.params);
        -self.sign(k) * (machine.values[self.row(k)].0 + self.linear(k)) - half_width
    }

    /// The factor of the penalties, which is ν-SVC's matching C and otherwise 1, and `h`.
    fn c_and_half_width(&self, params: DecisionParams) -> (f64, f64) {
        match self.formulation {
            Formulation::NuSvc { .. } => (params.implied.unwrap_or(0.0), -1.0),
            _ => (1.0, params.implied.unwrap_or(0.0)),
        }
    }

    fn nu_term(&self, params: DecisionParams) -> f64 {
        let (c, half_width) = self.c_and_half_width(params);
        let sum = self.sum.unwrap_or(0.0);
        if self.has_two_sums() { 2.0 * c * sum * half_width } else { sum * params.bias }
    }
}

/// The multiplier of `Σ u = sum` in the linear program over these `(gradient, signed bound)`. It is
/// a weighted quantile: from the least gradient up, each variable rises until the sum is met.
fn best_multiplier(mut variables: Vec<(f64, f64)>, sum: f64) -> f64 {
    let mut missing = sum - variables.iter().map(|(_, bound)| bound.min(0.0)).sum::<f64>();
    let mut rest = &mut variables[..];
    while rest.len() > 1 {
        let middle = rest.len() / 2;
        rest.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (lesser, greater) = rest.split_at_mut(middle);
        let room: f64 = lesser.iter().map(|(_, bound)| bound.abs()).sum();
        (rest, missing) =
            if missing <= room { (lesser, missing) } else { (greater, missing - room) };
    }
    rest[0].0
}
