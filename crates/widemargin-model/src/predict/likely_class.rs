//! One-vs-one labels from only a part of the support vectors.
//!
//! A class that beats every other class wins the vote, whatever the remaining machines say, and its own machines
//! use only some of the vectors. So we guess each row's class from the nearest vector in a small sample, and evaluate
//! only that candidate's machines. If the candidate loses in one, the class that beat it most clearly is tried next.

use rayon::prelude::*;
use widemargin_core::Csr;
use widemargin_kernel::Family;

use super::f32_bounds::F32Bounds;
use super::product::multiply;
use super::scores::Scorer;
use crate::parts::Trained;
use crate::tuning;
use crate::types::Sides;

pub(super) struct LikelyClassSearch<'a> {
    model: &'a Trained,
    sides: &'a [Sides],
    bounds: &'a F32Bounds<'a>,
    /// For each class, the vectors × machines matrix of coefficients, with only that class's machines filled in.
    coefficients: Vec<Csr>,
}

/// How a row's candidate class fares in its own machines, allowing for the error of `f32`.
enum Outcome {
    Wins,
    LosesTo(usize),
    Undecided,
}

impl<'a> LikelyClassSearch<'a> {
    /// `None` unless the search is likely to save time on this many rows.
    pub(super) fn new(
        model: &'a Trained,
        &Scorer { sides, classes, .. }: &Scorer<'a>,
        bounds: &'a F32Bounds<'a>,
        rows: usize,
    ) -> Option<Self> {
        let (vectors, terms) = (model.support.rows.len(), model.support.by_vector.values.len());
        // A vector is needed to test its own class, and one other class for each of its coefficients.
        let saves_time = (vectors + terms) as f64
            <= tuning::MAX_VECTOR_SHARE * (classes * vectors) as f64
            && rows >= tuning::MIN_ROWS_PER_CLASS * classes
            && bounds.matrix.gains_from_batches();
        let applies = model.multiclass.is_pairwise(classes) && model.kernel.family() == Family::Rbf;
        let of_class = |class: usize| {
            let is_own = move |&(machine, _): &(usize, f64)| sides[machine].sign(class).is_some();
            Csr::from_rows((0..vectors).map(|k| model.support.by_vector.row(k).filter(is_own)))
        };
        let coefficients = (saves_time && applies).then(|| (0..classes).map(of_class).collect())?;
        Some(Self { model, sides, bounds, coefficients })
    }

    /// Each row's class, where one is found that provably beats all others.
    pub(super) fn proven_winners(&self, rows: &[usize]) -> Vec<Option<usize>> {
        let (mut candidates, mut winners) = (self.nearest_classes(rows), vec![None; rows.len()]);
        for _ in 0..tuning::MAX_ROUNDS {
            let test_class = |class: usize| {
                let positions: Vec<usize> =
                    (0..rows.len()).filter(|&k| candidates[k] == Some(class)).collect();
                let chosen: Vec<usize> = positions.iter().map(|&k| rows[k]).collect();
                let is_worthwhile = chosen.len() >= tuning::MIN_ROWS_PER_TEST;
                let outcomes = if is_worthwhile { self.test(class, &chosen) } else { Vec::new() };
                positions.into_iter().zip(outcomes)
            };
            let classes = (0..self.coefficients.len()).into_par_iter().with_max_len(1);
            let outcomes: Vec<_> = classes.map(test_class).collect();
            for (k, outcome) in outcomes.into_iter().flatten() {
                match outcome {
                    Outcome::Wins => winners[k] = candidates[k].take(),
                    Outcome::LosesTo(class) => candidates[k] = Some(class),
                    Outcome::Undecided => candidates[k] = None,
                }
            }
        }
        winners
    }

    /// For each row, the class of the sampled vector with the largest RBF value, which is the nearest one.
    fn nearest_classes(&self, rows: &[usize]) -> Vec<Option<usize>> {
        let sample: Vec<usize> =
            (0..self.bounds.matrix.columns()).step_by(tuning::SAMPLE_STEP).collect();
        let class_of = |vector: usize| {
            let (machine, u) = self.model.support.by_vector.row(vector).next()?;
            if u > 0.0 { Some(self.sides[machine].positive) } else { self.sides[machine].negative }
        };
        let nearest = self.bounds.matrix.pack::<f32>(rows).strongest(&sample);
        let class_at =
            |(value, at): (f32, u32)| (value > 0.0).then(|| class_of(sample[at as usize]));
        nearest.into_iter().map(|nearest| class_at(nearest).flatten()).collect()
    }

    /// Evaluates the machines of one class on these rows, in `f32`.
    fn test(&self, class: usize, rows: &[usize]) -> Vec<Outcome> {
        let (matrix, machines) = (self.bounds.matrix, self.sides.len());
        let mut sums = vec![0.0; rows.len() * machines];
        multiply::<f32>(matrix, rows, self.coefficients[class].view(machines), &mut sums);
        let outcome = |(&row, sums): (&usize, &[f64])| {
            // In each of the class's machines: the decision value in its favour, its error, and the other class.
            let leads = self.bounds.of_row(row).enumerate().filter_map(|(machine, error)| {
                let sides = self.sides[machine];
                let lead = sides.sign(class)? * (sums[machine] + self.model.fits[machine].bias);
                Some((lead, error, sides.negative? + sides.positive - class))
            });
            let unproven = leads.filter(|&(lead, error, _)| lead <= error);
            match unproven.min_by(|a, b| a.0.total_cmp(&b.0)) {
                None if sums.iter().all(|sum| sum.is_finite()) => Outcome::Wins,
                Some((lead, error, other)) if lead < -error => Outcome::LosesTo(other),
                _ => Outcome::Undecided,
            }
        };
        rows.iter().zip(sums.chunks(machines)).map(outcome).collect()
    }
}
