//! The kernel values of one row `x` against many rows `z`, with nothing allocated.
//!
//! Once `x` is copied to a dense buffer, a sparse `z` costs only its own entries. In a distance, the
//! columns that `z` lacks contribute `‖x‖²` minus the squares of `x` in the columns that `z` has.

use std::ops::Range;

use widemargin_core::scratch::{ON_STACK, with_zeros};
use widemargin_core::{Features, Row, SimdLevel};

use crate::compute::{apply_formula::apply_rbf, dense};
use crate::formula::Formula;
use crate::tile::PANEL;
use crate::tuning::{MAX_ONE_ROW_PANEL_VALUES, ONE_ROW_PANEL_RATIO};

/// Up to this `γ‖x‖²`, subtracting from `‖x‖²` costs an RBF value no more than two of its digits.
const MAX_CANCELLATION: f64 = 100.0;

/// A dense copy of some rows in panels, against which one row is evaluated several times faster.
#[derive(Clone, Debug)]
pub struct Panels {
    rows: usize,
    width: usize,
    /// `width` features for each panel in turn.
    features: Vec<[f64; PANEL]>,
}

impl Panels {
    /// `None` if the copy would be empty, large, or mostly zeros.
    pub fn new(z: Features<'_>) -> Option<Self> {
        let (rows, width) = (z.rows(), z.columns());
        let len = rows.div_ceil(PANEL).saturating_mul(width);
        if !(1..=MAX_ONE_ROW_PANEL_VALUES / PANEL).contains(&len)
            || len * PANEL > ONE_ROW_PANEL_RATIO * z.iter().map(Row::stored).sum::<usize>()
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
        let is_rbf = matches!(formula, Formula::Rbf { .. });
        with_zeros(width, |query| {
            // The squares of `x` in columns that the panels lack, which add to every distance.
            let mut past_width = 0.0;
            x.for_each(|j, x| if j < width { query[j] = x } else { past_width += x * x });
            let arguments = |rows: Range<usize>, out: &mut [f64; PANEL]| {
                let panel = self.features[rows.start / PANEL * width..][..width].as_flattened();
                dense::first_stage(level, is_rbf, panel, rows.len(), query, out);
                if is_rbf {
                    out.iter_mut().for_each(|distance| *distance += past_width);
                }
            };
            visit_values(formula, self.rows, arguments, visit);
        });
    }
}

/// Calls `visit(k, K(x, zₖ))` for each row of `z`, where there are no [`Panels`].
pub(crate) fn evaluate_each(
    formula: Formula,
    x: Row<'_>,
    z: Features<'_>,
    visit: impl FnMut(usize, f64),
) {
    let width = x.width().max(z.columns());
    if width > ON_STACK {
        return visit_values(formula, z.rows(), row_by_row(z, |z| formula.argument(x, z)), visit);
    }
    with_zeros(width, |dense| {
        let mut squared_norm = 0.0;
        x.for_each(|j, x| (dense[j], squared_norm) = (x, squared_norm + x * x));
        let argument = |z: Row<'_>| {
            let (mut sum, mut overlap) = (0.0, 0.0);
            match formula {
                _ if z.stored() == width => formula.argument(Row::dense(dense), z),
                Formula::Rbf { gamma } if gamma * squared_norm > MAX_CANCELLATION => {
                    x.squared_distance(z)
                }
                Formula::Rbf { .. } => {
                    z.for_each(|j, z| {
                        sum += (dense[j] - z) * (dense[j] - z);
                        overlap += dense[j] * dense[j];
                    });
                    sum + (squared_norm - overlap).max(0.0)
                }
                _ => {
                    z.for_each(|j, z| sum += dense[j] * z);
                    sum
                }
            }
        };
        visit_values(formula, z.rows(), row_by_row(z, argument), visit);
    });
}

/// Fills a panel's worth of arguments by calling `argument` on each row.
fn row_by_row(
    z: Features<'_>,
    argument: impl Fn(Row<'_>) -> f64,
) -> impl Fn(Range<usize>, &mut [f64; PANEL]) {
    move |rows, out| rows.zip(out).for_each(|(k, out)| *out = argument(z.row(k)))
}

/// Visits `count` kernel values. `arguments` gives their dot products or distances, a panel at a time.
fn visit_values(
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
            Formula::Rbf { gamma } => apply_rbf(SimdLevel::default(), gamma, &mut values),
            _ => values[..rows.len()].iter_mut().for_each(|value| *value = formula.apply(*value)),
        }
        rows.zip(&values).for_each(|(k, &value)| visit(k, value));
    }
}
