//! How a fit divides into machines, each with a subproblem that is built when it is needed.

use widemargin_model::training::Sides;

use super::{ClassRows, Subproblem};
use crate::Error;

pub(crate) enum Decomposition {
    /// A classifier has one machine for each of these sides.
    Classes(ClassRows, Vec<Sides>),
    /// A regression or a one-class model has a single machine.
    Single(Subproblem),
}

impl Decomposition {
    pub(crate) fn machines(&self) -> usize {
        if let Self::Classes(_, sides) = self { sides.len() } else { 1 }
    }

    pub(crate) fn subproblem(&self, machine: usize) -> Subproblem {
        match self {
            Self::Classes(classes, sides) => classes.subproblem(sides[machine]),
            Self::Single(subproblem) => subproblem.clone(),
        }
    }

    /// The rows that have weight, by class if there are classes.
    pub(crate) fn strata(&self) -> &[Vec<usize>] {
        match self {
            Self::Classes(classes, _) => &classes.rows,
            Self::Single(subproblem) => std::slice::from_ref(&subproblem.rows),
        }
    }

    /// How many rows a machine trains on.
    pub(crate) fn size(&self, machine: usize) -> usize {
        match self {
            Self::Classes(classes, sides) => sides[machine]
                .classes(classes.rows.len())
                .map(|class| classes.rows[class].len())
                .sum(),
            Self::Single(subproblem) => subproblem.rows.len(),
        }
    }

    pub(crate) fn sizes(&self) -> impl Iterator<Item = usize> {
        (0..self.machines()).map(|machine| self.size(machine))
    }

    pub(crate) fn most_rows(&self) -> usize {
        self.sizes().max().unwrap_or(0)
    }

    /// Fails unless, in every machine of a classifier, each side has a share ν/2 of the weight.
    pub(crate) fn check_nu(&self, nu: Option<f64>) -> Result<(), Error> {
        let (Self::Classes(classes, sides), Some(nu)) = (self, nu) else { return Ok(()) };
        let total = |rows: &Vec<usize>| rows.iter().map(|&row| classes.penalties[row]).sum();
        let totals: Vec<f64> = classes.rows.iter().map(total).collect();
        let largest_nu = |&Sides { negative, positive }: &Sides| {
            let both = negative
                .map_or_else(|| totals.iter().sum(), |class| totals[class] + totals[positive]);
            let other = negative.map_or(both - totals[positive], |class| totals[class]);
            2.0 * totals[positive].min(other) / both
        };
        let limit = sides.iter().map(largest_nu).fold(1.0, f64::min);
        if nu <= limit * (1.0 + 1e-12) { Ok(()) } else { Err(Error::NuTooLarge { nu, limit }) }
    }
}
