//! One-vs-one labels from a part of the support vectors.
//!
//! A class that beats every other has won, whatever the remaining machines say, and its own machines use only some
//! of the vectors. So each row gets a *favourite*, the class of the nearest among a few vectors, and only that one
//! plays. If it loses, the class that beat it most clearly is next.

use rayon::prelude::*;
use widemargin_core::Csr;
use widemargin_kernel::{Family, KernelMatrix};

use crate::parts::trained::Trained;
use crate::predict::f32_bounds::SingleErrors;
use crate::types::multiclass::Sides;

/// This pays if a class's machines use at most this share of the vectors, on average.
const WORTHWHILE: f64 = 0.4;
/// Fewer rows than this do not repay gathering a class's vectors, in the first round and in a later one.
const FEWEST_ROWS: [usize; 2] = [256, 8];
/// One vector in this many helps to choose the favourites.
const THINNING: usize = 24;
/// Classes can beat each other in a circle.
const ROUNDS: usize = 3;

pub(crate) struct Favourites<'a> {
    model: &'a Trained,
    sides: &'a [Sides],
    matrix: &'a KernelMatrix<'a>,
    /// For each class, every vector's coefficients in its machines.
    coefficients: Vec<Csr>,
}

enum Outcome {
    Wins,
    LosesTo(usize),
    Unsure,
}

impl<'a> Favourites<'a> {
    /// `None` unless it is likely to pay for so many rows.
    pub(crate) fn new(
        model: &'a Trained,
        (sides, classes): (&'a [Sides], usize),
        matrix: &'a KernelMatrix<'a>,
        rows: usize,
    ) -> Option<Self> {
        let (vectors, terms) = (model.support.rows.len(), model.support.by_vector.values.len());
        // A vector serves its own class, and one other for each of its terms.
        let pays = (vectors + terms) as f64 <= WORTHWHILE * (classes * vectors) as f64
            && rows >= FEWEST_ROWS[0] * classes
            && matrix.gains_from_batches();
        let applies = model.multiclass.is_pairwise(classes) && model.kernel.family() == Family::Rbf;
        let of_class = |class: usize| {
            let plays = move |&(machine, _): &(usize, f64)| sides[machine].sign(class).is_some();
            Csr::from_rows((0..vectors).map(|k| model.support.by_vector.row(k).filter(plays)))
        };
        (pays && applies).then(|| Self {
            model,
            sides,
            matrix,
            coefficients: (0..classes).map(of_class).collect(),
        })
    }

    /// Each row's class, if that surely beats all others.
    pub(crate) fn sure_winners(
        &self,
        rows: &[usize],
        errors: &SingleErrors<'_>,
    ) -> Vec<Option<usize>> {
        let (mut favourites, mut winners) = (self.nearest_classes(rows), vec![None; rows.len()]);
        for _ in 0..ROUNDS {
            let backers = |class: usize| {
                let backers: Vec<usize> =
                    (0..rows.len()).filter(|&k| favourites[k] == Some(class)).collect();
                let chosen: Vec<usize> = backers.iter().map(|&k| rows[k]).collect();
                let outcomes = if chosen.len() < FEWEST_ROWS[1] {
                    Vec::new()
                } else {
                    self.play(class, &chosen, errors)
                };
                backers.into_iter().zip(outcomes)
            };
            let played: Vec<_> =
                (0..self.coefficients.len()).into_par_iter().with_max_len(1).map(backers).collect();
            for (k, outcome) in played.into_iter().flatten() {
                match outcome {
                    Outcome::Wins => winners[k] = favourites[k].take(),
                    Outcome::LosesTo(class) => favourites[k] = Some(class),
                    Outcome::Unsure => favourites[k] = None,
                }
            }
        }
        winners
    }

    fn nearest_classes(&self, rows: &[usize]) -> Vec<Option<usize>> {
        let few: Vec<usize> = (0..self.matrix.columns()).step_by(THINNING).collect();
        let class_of = |vector: usize| {
            let (machine, u) = self.model.support.by_vector.row(vector).next()?;
            if u > 0.0 { Some(self.sides[machine].positive) } else { self.sides[machine].negative }
        };
        let nearest = |rows: &[usize]| {
            let mut values = vec![0.0_f32; rows.len() * few.len()];
            self.matrix.pack(rows).fill(&few, &mut values);
            let (len, few) = (rows.len(), &few);
            (0..len).map(move |k| {
                let value = |&j: &usize| values[j * len + k];
                class_of(few[(0..few.len()).max_by(|a, b| value(a).total_cmp(&value(b)))?])
            })
        };
        rows.par_chunks(1000).flat_map_iter(nearest).collect()
    }

    fn play(&self, class: usize, rows: &[usize], errors: &SingleErrors<'_>) -> Vec<Outcome> {
        let machines = self.sides.len();
        let mut sums = vec![0.0; rows.len() * machines];
        self.matrix.pack::<f32>(rows).multiply(self.coefficients[class].view(machines), &mut sums);
        let outcome = |(&row, sums): (&usize, &[f64])| {
            // Its lead in each of its machines, the error of that, and the opponent.
            let matches = errors.of_row(row).enumerate().filter_map(|(machine, error)| {
                let sides = self.sides[machine];
                let lead = sides.sign(class)? * (sums[machine] + self.model.fits[machine].bias);
                Some((lead, error, sides.negative? + sides.positive - class))
            });
            match matches
                .filter(|&(lead, error, _)| lead <= error)
                .min_by(|a, b| a.0.total_cmp(&b.0))
            {
                None if sums.iter().all(|sum| sum.is_finite()) => Outcome::Wins,
                Some((lead, error, opponent)) if lead < -error => Outcome::LosesTo(opponent),
                _ => Outcome::Unsure,
            }
        };
        rows.iter().zip(sums.chunks(machines)).map(outcome).collect()
    }
}
