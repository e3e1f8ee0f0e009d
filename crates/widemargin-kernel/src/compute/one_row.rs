//! The kernel values of one row `x` against many rows `z`, with nothing allocated.
//!
//! Once `x` is copied to a dense buffer, a sparse `z` costs only its own entries. In a distance, the
//! columns that `z` lacks contribute the [norm](crate::function::statistic) of `x`, less its part in the columns that `z` has.

use std::ops::Range;

use widemargin_core::scratch::{ON_STACK, with_zeros};
use widemargin_core::{Features, Row, SimdLevel};

use crate::compute::{apply_formula::apply_to_row, dense};
use crate::families::Formula;
use crate::function::statistic::{Statistic, specialised};
use crate::tile::PANEL;
use crate::tuning::{MAX_ONE_ROW_PANEL_VALUES, ONE_ROW_PANEL_RATIO};

/// Up to this γ times a norm, subtracting from the norm costs a value no more than two of its digits.
const MAX_CANCELLATION: f64 = 100.0;

/// A dense copy of some rows in panels, against which one row is evaluated several times faster.
#[derive(Clone, Debug)]
pub struct Panels {
    rows: usize,
    width: usize,
    /// `width` features for each panel in turn.
    features: Vec<[f64; PANEL]>,
    squared_norms: Vec<f64>,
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
        Some(Self { rows, width, features, squared_norms: z.iter().map(|z| z.dot(z)).collect() })
    }

    pub(crate) fn evaluate_each(
        &self,
        formula: Formula,
        x: Row<'_>,
        visit: impl FnMut(usize, f64),
    ) {
        let (level, width, statistic) = (SimdLevel::default(), self.width, formula.statistic());
        with_zeros(width, |query| {
            // Columns that the panels lack add the same to every distance.
            let mut past_width = 0.0;
            x.for_each(
                |j, x| if j < width { query[j] = x } else { past_width += statistic.term(x, 0.0) },
            );
            let statistics = |rows: Range<usize>, out: &mut [f64; PANEL]| {
                let panel = self.features[rows.start / PANEL * width..][..width].as_flattened();
                dense::first_stage(level, statistic, panel, rows.len(), query, out);
                out.iter_mut().for_each(|sum| *sum += past_width);
            };
            visit_values(formula, x, (self.rows, |k| self.squared_norms[k]), statistics, visit);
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
    let (width, statistic) = (x.width().max(z.columns()), formula.statistic());
    let all = (z.rows(), |k| z.row(k).dot(z.row(k)));
    if width > ON_STACK {
        return visit_values(formula, x, all, row_by_row(z, |z| statistic.of(x, z)), visit);
    }
    with_zeros(width, |dense| {
        let mut norm = 0.0;
        x.for_each(|j, x| (dense[j], norm) = (x, norm + statistic.norm_term(x)));
        let cancels = statistic.is_distance() && formula.parameters.gamma * norm > MAX_CANCELLATION;
        let of_row = |z: Row<'_>| match z.stored() == width {
            true => statistic.of(Row::dense(dense), z),
            false if cancels => statistic.of(x, z),
            false => specialised!(statistic, over_entries(statistic, (dense, norm), z)),
        };
        visit_values(formula, x, all, row_by_row(z, of_row), visit);
    });
}

/// The statistic of a dense row, which has this norm, and a sparse one.
#[inline(always)]
fn over_entries(statistic: Statistic, (x, norm): (&[f64], f64), z: Row<'_>) -> f64 {
    let (mut sum, mut covered) = (0.0, 0.0);
    z.for_each(|j, z| {
        sum += statistic.term(x[j], z);
        covered += statistic.norm_term(x[j]);
    });
    if statistic.is_distance() { sum + (norm - covered).max(0.0) } else { sum }
}

/// Fills a panel's worth of statistics by calling `of_row` on each row.
fn row_by_row(
    z: Features<'_>,
    of_row: impl Fn(Row<'_>) -> f64,
) -> impl Fn(Range<usize>, &mut [f64; PANEL]) {
    move |rows, out| rows.zip(out).for_each(|(k, out)| *out = of_row(z.row(k)))
}

/// Visits the values of `x` with `count` rows. `statistics` gives theirs, a panel at a time.
fn visit_values(
    formula: Formula,
    x: Row<'_>,
    (count, squared_norm): (usize, impl Fn(usize) -> f64),
    statistics: impl Fn(Range<usize>, &mut [f64; PANEL]),
    mut visit: impl FnMut(usize, f64),
) {
    let (mut values, mut norms) = ([0.0; PANEL], [0.0; PANEL]);
    let own = formula.uses_norms().then(|| x.dot(x));
    for first in (0..count).step_by(PANEL) {
        let rows = first..count.min(first + PANEL);
        statistics(rows.clone(), &mut values);
        if let Some(own) = own {
            rows.clone().zip(&mut norms).for_each(|(k, sum)| *sum = own + squared_norm(k));
        }
        apply_to_row(SimdLevel::default(), formula, &mut values, &norms);
        rows.zip(&values).for_each(|(k, &value)| visit(k, value));
    }
}
