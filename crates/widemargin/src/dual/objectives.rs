//! The two objectives of a machine as it is stored, from its decision values.
//!
//! Each variable `k` of a [`Program`] stands for one way in which a row can be wrong, and its *shortfall* `eₖ` is how
//! far the row is wrong in that way. With the half-width `h` that ν sets (ε in a regression, −1 in a classifier):
//!
//! ```text
//! eₖ     = −signₖ·(f(xₖ) + pₖ) − h
//! primal = ½‖w‖² + Σ Cₖ max(0, eₖ) + the term of ν     which is h·S, or b·S for one class
//! dual   = −½‖w‖² − Σ pₖuₖ
//! ```

use widemargin_core::compensated::Compensated;

use crate::dual::formulation::{Formulation, Program, Reading};

/// The search for a better length ends this near the constant's objective, relatively.
const NEARLY_CONSTANT: f64 = 1e-6;

/// A machine on the rows that it trains on.
#[derive(Clone)]
pub(crate) struct Evaluation {
    pub(crate) reading: Reading,
    /// `f(x)` of each row, in a regression less the targets' centre, and how far it may be off.
    pub(crate) values: Vec<(f64, f64)>,
    /// `‖w‖²`, and how far it may be off.
    pub(crate) squared_norm: (f64, f64),
}

impl Evaluation {
    /// The machine `factor·f + shift`.
    fn transformed(&self, factor: f64, shift: f64) -> Self {
        let Reading { scale, bias, .. } = self.reading;
        let (square, error) = self.squared_norm;
        Self {
            reading: Reading { scale: factor * scale, bias: factor * bias + shift, ..self.reading },
            values: self.values.iter().map(|(f, e)| (factor * f + shift, factor * e)).collect(),
            squared_norm: (factor * factor * square, factor * factor * error),
        }
    }

    /// An upper bound on `½‖w‖²`. An indefinite kernel gains nothing from a negative one.
    fn regulariser(&self) -> f64 {
        (self.squared_norm.0 + self.squared_norm.1).max(0.0) / 2.0
    }
}

impl Program<'_> {
    /// An upper bound on the primal objective, which is exact if the evaluation is.
    pub(crate) fn primal(&self, machine: &Evaluation) -> f64 {
        let (unit, _) = self.unit_and_half_width(machine.reading);
        let start = Compensated::new(machine.regulariser()).plus(self.term_of_nu(machine.reading));
        let add_loss = |sum: Compensated, k: usize| {
            let slack = self.shortfall(k, machine) + machine.values[self.row(k)].1;
            sum.plus(unit * self.penalty(k) * slack.max(0.0))
        };
        self.variables().fold(start, add_loss).value()
    }

    /// The dual objective at the optimiser's `x`, less what the rounding of its sums could have gained.
    pub(crate) fn dual(&self, x: &[f64], machine: &Evaluation) -> f64 {
        let Reading { scale, bias, .. } = machine.reading;
        let (_, half_width) = self.unit_and_half_width(machine.reading);
        let mut dual = Compensated::new(-machine.regulariser());
        let mut imbalance = Compensated::new(-self.term_of_nu(machine.reading));
        for (k, u) in x.iter().map(|x| scale * x).enumerate() {
            dual = dual.plus_product(u, -self.linear(k));
            imbalance = imbalance.plus_product(u, bias).plus_product(u.abs(), half_width);
        }
        dual.value() - imbalance.value().max(0.0)
    }

    pub(crate) fn violation(&self, x: &[f64], machine: &Evaluation) -> f64 {
        let (unit, _) = self.unit_and_half_width(machine.reading);
        let violation = |k: usize| {
            let (shortfall, size) =
                (self.shortfall(k, machine), machine.reading.scale * x[k].abs());
            let can_yield =
                if shortfall > 0.0 { size < unit * self.penalty(k) } else { size > 0.0 };
            if can_yield { shortfall.abs() } else { 0.0 }
        };
        self.variables().map(violation).fold(0.0, f64::max)
    }

    /// The constant machine with the least objective. ν-SVC's is measured at the matching C that is `implied`.
    pub(crate) fn best_constant(&self, implied: Option<f64>) -> Evaluation {
        let reading = Reading { scale: 0.0, bias: 0.0, implied, correction: 0.0 };
        let values = self.variables().step_by(self.formulation.variables_per_row());
        let values = values.map(|_| (0.0, 0.0)).collect();
        self.with_best_bias(&Evaluation { reading, values, squared_norm: (0.0, 0.0) })
    }

    /// A machine in the same direction that costs less than `ceiling`, if there is one: with the best bias, and shortened
    /// by a power of two, which rounds nothing. The objective is convex in that factor.
    pub(crate) fn shortened(&self, machine: &Evaluation, ceiling: f64) -> Option<Reading> {
        let at = |factor: f64| {
            let candidate = self.with_best_bias(&machine.transformed(factor, 0.0));
            (self.primal(&candidate), candidate.reading)
        };
        let (mut best, mut factor) = (at(1.0), 1.0);
        while best.0 < ceiling || best.0 - ceiling > NEARLY_CONSTANT * ceiling.abs() {
            factor /= 4.0;
            match at(factor) {
                shorter if shorter.0 < best.0 => best = shorter,
                _ => break,
            }
        }
        (best.0 < ceiling).then_some(best.1)
    }

    /// The multipliers of the two sums at which the primal objective is least, given each variable's `Ku`.
    pub(crate) fn best_multipliers(&self, product: impl Fn(usize) -> f64) -> [f64; 2] {
        [-1.0, 1.0].map(|sign| {
            let group = self.variables().filter(|&k| self.sign(k) == sign);
            let gradients = group.map(|k| (product(k) + self.linear(k), self.bound(k)));
            best_multiplier(gradients.collect(), sign * self.sum.unwrap_or(0.0))
        })
    }

    /// The same `w` with the best `b`, and in a regression by ν the best ε.
    fn with_best_bias(&self, machine: &Evaluation) -> Evaluation {
        let value = |k: usize| machine.values[self.row(k)].0;
        let shift_for = |sum: f64| {
            let gradient = |k: usize| -self.sign(k) * self.shortfall(k, machine);
            -best_multiplier(self.variables().map(|k| (gradient(k), self.bound(k))).collect(), sum)
        };
        let (shift, implied) = match (self.formulation, self.sum) {
            (Formulation::Svc { has_bias: false }, _) => (0.0, None),
            (Formulation::OneClass { .. }, Some(sum)) => (shift_for(sum), None),
            (Formulation::NuSvr { .. }, Some(_)) => {
                let best = self.formulation.read(&self.best_multipliers(value));
                (best.bias, best.implied)
            }
            _ => (shift_for(0.0), machine.reading.implied),
        };
        let shifted = machine.transformed(1.0, shift);
        Evaluation { reading: Reading { implied, ..shifted.reading }, ..shifted }
    }

    fn shortfall(&self, k: usize, machine: &Evaluation) -> f64 {
        let (_, half_width) = self.unit_and_half_width(machine.reading);
        -self.sign(k) * (machine.values[self.row(k)].0 + self.linear(k)) - half_width
    }

    /// What the penalties are multiplied by, and `h`.
    fn unit_and_half_width(&self, reading: Reading) -> (f64, f64) {
        match self.formulation {
            Formulation::NuSvc { .. } => (reading.implied.unwrap_or(0.0), -1.0),
            _ => (1.0, reading.implied.unwrap_or(0.0)),
        }
    }

    fn term_of_nu(&self, reading: Reading) -> f64 {
        let ((unit, half_width), sum) =
            (self.unit_and_half_width(reading), self.sum.unwrap_or(0.0));
        if self.has_two_sums() { 2.0 * unit * sum * half_width } else { sum * reading.bias }
    }
}

/// The multiplier of `Σ u = sum` in the linear program over these `(gradient, signed bound)`. From the least gradient
/// up, each variable rises across its box until the sum is met: a weighted quantile.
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
