//! One row against many, with nothing allocated.
//!
//! Against a dense copy of `x`, a sparse `z` costs only its own entries. For a distance, the columns that `z`
//! lacks add what those that it has leave of `‖x‖²`.

use std::ops::Range;

use widemargin_core::scratch::{ON_STACK, with_zeros};
use widemargin_core::{Features, Row, SimdLevel};

use crate::compute::engine::PANEL;
use crate::compute::{apply_formula, dense};
use crate::formula::Formula;

/// Up to this `γ‖x‖²`, subtracting from `‖x‖²` costs an RBF value no more than two of its digits.
const HARMLESS: f64 = 100.0;
/// The most values in [`Panels`], in all and for each that the rows store. Past the first they would leave the cache.
const MOST_VALUES: usize = 1 << 18;
const FILL: usize = 8;

/// A copy of some rows that lies across SIMD lanes, which is several times faster to compare a row with.
#[derive(Clone, Debug)]
pub struct Panels {
    rows: usize,
    width: usize,
    /// Panel after panel, each feature after feature.
    features: Vec<[f64; PANEL]>,
}

impl Panels {
    /// `None` if the copy would be empty, large, or mostly zeros.
    pub fn new(z: Features<'_>) -> Option<Self> {
        let (rows, width) = (z.rows(), z.columns());
        let len = rows.div_ceil(PANEL).saturating_mul(width);
        if !(1..=MOST_VALUES / PANEL).contains(&len)
            || len * PANEL > FILL * z.iter().map(Row::stored).sum::<usize>()
        {
            return None;
        }
        let mut features = vec![[0.0; PANEL]; len];
        for (k, row) in z.iter().enumerate() {
            row.for_each(|j, value| features[k / PANEL * width + j][k % PANEL] = value);
        }
        Some(Self { rows, width, features })
    }

    pub(crate) fn evaluate_each(
        &self,
        formula: Formula,
        x: Row<'_>,
        visit: impl FnMut(usize, f64),
    ) {
        let (level, width) = (SimdLevel::default(), self.width);
        with_zeros(width, |query| {
            let mut beyond = 0.0;
            x.for_each(|j, x| if j < width { query[j] = x } else { beyond += x * x });
            let arguments = |rows: Range<usize>, out: &mut [f64; PANEL]| {
                let panel = self.features[rows.start / PANEL * width..][..width].as_flattened();
                if let Formula::Rbf { .. } = formula {
                    dense::squared_distances(level, (panel, rows.len()), query, out);
                    out.iter_mut().for_each(|distance| *distance += beyond);
                } else {
                    dense::dots(level, (panel, rows.len()), query, out);
                }
            };
            in_panels(formula, self.rows, arguments, visit);
        });
    }
}

pub(crate) fn evaluate_each(
    formula: Formula,
    x: Row<'_>,
    z: Features<'_>,
    visit: impl FnMut(usize, f64),
) {
    let width = x.width().max(z.columns());
    if width > ON_STACK {
        return in_panels(formula, z.rows(), each(z, |z| formula.argument(x, z)), visit);
    }
    with_zeros(width, |dense| {
        let mut square = 0.0;
        x.for_each(|j, x| (dense[j], square) = (x, square + x * x));
        let argument = |z: Row<'_>| {
            let (mut sum, mut covered) = (0.0, 0.0);
            match formula {
                _ if z.stored() == width => formula.argument(Row::dense(dense), z),
                Formula::Rbf { gamma } if gamma * square > HARMLESS => x.squared_distance(z),
                Formula::Rbf { .. } => {
                    z.for_each(|j, z| {
                        sum += (dense[j] - z) * (dense[j] - z);
                        covered += dense[j] * dense[j];
                    });
                    sum + (square - covered).max(0.0)
                }
                _ => {
                    z.for_each(|j, z| sum += dense[j] * z);
                    sum
                }
            }
        };
        in_panels(formula, z.rows(), each(z, argument), visit);
    });
}

fn each(
    z: Features<'_>,
    argument: impl Fn(Row<'_>) -> f64,
) -> impl Fn(Range<usize>, &mut [f64; PANEL]) {
    move |rows, out| rows.zip(out).for_each(|(k, out)| *out = argument(z.row(k)))
}

/// Turns the formula's arguments into its values, a panel's worth at a time.
fn in_panels(
    formula: Formula,
    count: usize,
    arguments: impl Fn(Range<usize>, &mut [f64; PANEL]),
    mut visit: impl FnMut(usize, f64),
) {
    let mut values = [0.0; PANEL];
    for first in (0..count).step_by(PANEL) {
        let rows = first..count.min(first + PANEL);
        arguments(rows.clone(), &mut values);
        match formula {
            Formula::Rbf { gamma } => {
                apply_formula::of_distances(SimdLevel::default(), gamma, &mut values)
            }
            _ => values[..rows.len()].iter_mut().for_each(|value| *value = formula.of(*value)),
        }
        rows.zip(&values).for_each(|(k, &value)| visit(k, value));
    }
}
