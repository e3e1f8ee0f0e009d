//! Brings the features to one range, so that none decides the distances by its units alone.

use rayon::iter::Either;
use widemargin_core::scratch::with_zeros;
use widemargin_core::{AsFeatures, Features, Row};

use crate::Error;
use crate::csr::Csr;

/// Data is sparse when fewer than one cell in this many is non-zero.
const SPARSITY: usize = 4;

/// How to scale each feature, by what the training rows show of it.
///
/// A feature that would have no unit, since it never varies or is always zero, becomes 0 in every row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scale {
    /// The features are used as they are.
    #[default]
    None,
    /// Mean 0 and variance 1.
    Standard,
    /// The least value becomes −1 and the greatest 1.
    MinMax,
    /// The greatest size becomes 1. Zeros stay zeros, and so sparse data stays sparse.
    MaxAbs,
    /// Max-abs if more than three quarters of the cells are zero, and otherwise min-max.
    Auto,
}

impl Scale {
    /// A stable name for scripts and files: `none`, `standard`, `min_max`, `max_abs` or `auto`.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Standard => "standard",
            Self::MinMax => "min_max",
            Self::MaxAbs => "max_abs",
            Self::Auto => "auto",
        }
    }

    /// What [`Auto`](Self::Auto) stands for on this data. A table's text column counts as one cell.
    pub(crate) fn resolved(self, x: Features<'_>) -> Self {
        if self != Self::Auto {
            return self;
        }
        let mut non_zeros = 0;
        x.iter().for_each(|row| row.for_each(|_, value| non_zeros += usize::from(value != 0.0)));
        let width = x.schema().map_or(x.columns(), |schema| schema.columns().len());
        if SPARSITY * non_zeros < width.saturating_mul(x.rows()) {
            Self::MaxAbs
        } else {
            Self::MinMax
        }
    }
}

/// A [`Scale`] that is fitted to data: feature `j` becomes `(xⱼ − centreⱼ) / unitⱼ`.
///
/// ```
/// use widemargin::{Scale, Svc};
///
/// let model = Svc::new().scale(Scale::MinMax).fit(&[[3000.0], [5000.0]], &["light", "heavy"])?;
/// assert_eq!(model.scaling().unwrap().columns().next(), Some((0, 4000.0, 1000.0)));
/// assert_eq!(model.predict_one(&[4200.0])?, &"heavy");
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub(crate) scale: Scale,
    pub(crate) width: usize,
    /// The features that are kept, increasing.
    pub(crate) kept: Vec<u32>,
    pub(crate) centres: Vec<f64>,
    pub(crate) units: Vec<f64>,
}

impl Scaling {
    /// Fits `scale` to the rows of `x`, each of weight `k` counting as `k` copies. `None` for [`Scale::None`].
    #[doc(hidden)]
    pub fn new(
        scale: Scale,
        x: &(impl AsFeatures + ?Sized),
        weights: Option<&[f64]>,
    ) -> Result<Option<Self>, Error> {
        let x = x.as_features()?;
        let scale = scale.resolved(x);
        if scale == Scale::None {
            return Ok(None);
        }
        x.check_finite()?;
        weights.map_or(Ok(()), |weights| Error::require_sample_weights(weights, x.rows()))?;

        let census = Census::new(x, weights);
        let ranges = census.ranges();
        let of_range = |&(least, most): &(f64, f64)| match scale {
            Scale::MaxAbs => (0.0, most.max(-least)),
            _ => (least.midpoint(most), most.midpoint(-least)),
        };
        let mut frames: Vec<(f64, f64)> = ranges.iter().map(of_range).collect();
        if scale == Scale::Standard {
            // Measured in half ranges, no square can overflow.
            let scaled = |frames: &[(f64, f64)], k: usize, x: f64| (x - frames[k].0) / frames[k].1;
            let means = census.means(|k, x| scaled(&frames, k, x));
            let variances = census.means(|k, x| (scaled(&frames, k, x) - means[k]).powi(2));
            for (((centre, unit), mean), variance) in frames.iter_mut().zip(means).zip(variances) {
                (*centre, *unit) = (*centre + mean * *unit, variance.sqrt() * *unit);
            }
        }
        let columns = census.columns.into_iter().zip(frames).filter(|&(_, (_, unit))| unit > 0.0);
        let (kept, (centres, units)) = columns.unzip();
        Ok(Some(Self { scale, width: x.columns(), kept, centres, units }))
    }

    /// Which kind it is: never [`Scale::None`] or [`Scale::Auto`].
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// `(column, centre, unit)` of each feature that is kept, by increasing column. The others become 0.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (usize, f64, f64)> {
        (0..self.kept.len()).map(|k| (self.kept[k] as usize, self.centres[k], self.units[k]))
    }

    /// The bytes of a [scaled](Self::apply) copy of `x`. Filling in the zeros of sparse data is refused if
    /// it would take more than `budget`.
    pub(crate) fn bytes(&self, x: Features<'_>, budget: usize) -> Result<usize, Error> {
        const ENTRY: usize = size_of::<u32>() + size_of::<f64>();
        let stored: usize = x.iter().map(Row::stored).sum();
        let values = if self.scale == Scale::MaxAbs { stored } else { x.rows() * self.kept.len() };
        Error::refuse([(
            values > SPARSITY * stored && ENTRY * values > budget,
            "this scaling would fill in the zeros of sparse data, past the memory budget: scale by max-abs",
        )])?;
        Ok(if self.is_dense() { size_of::<f64>() * x.rows() * self.width } else { ENTRY * values })
    }

    /// How many values scaling writes for a row, beside those that the row has.
    pub(crate) fn row_len(&self) -> usize {
        if self.scale == Scale::MaxAbs { 0 } else { self.kept.len() }
    }

    fn is_dense(&self) -> bool {
        self.scale != Scale::MaxAbs && 3 * self.kept.len() >= 2 * self.width
    }

    pub(crate) fn apply<'a>(&self, rows: impl ExactSizeIterator<Item = Row<'a>>) -> Scaled {
        let values = if self.is_dense() {
            let (count, mut values) = (rows.len(), vec![0.0; rows.len() * self.width]);
            rows.zip(values.chunks_mut(self.width.max(1)))
                .for_each(|(row, out)| self.write_dense(row, out));
            Values::Dense(values, count)
        } else {
            Values::Sparse(Csr::from_rows(rows.map(|row| self.entries(row))))
        };
        Scaled { values, width: self.width }
    }

    /// Hands one scaled row to `visit`.
    pub(crate) fn with_row(
        &self,
        row: Row<'_>,
        visit: impl FnOnce(Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let checked = |row: Row<'_>| {
            row.check_finite().map_err(|_| Error::NotFinite).and_then(|()| visit(row))
        };
        if self.is_dense() {
            return with_zeros(self.width, |out| {
                self.write_dense(row, out);
                checked(Row::dense(out))
            });
        }
        let len = self.entries(row).count();
        with_zeros(len, |indices: &mut [u32]| {
            with_zeros(len, |values: &mut [f64]| {
                self.entries(row)
                    .enumerate()
                    .for_each(|(k, (j, x))| (indices[k], values[k]) = (j as u32, x));
                checked(Row::sparse(indices, values, self.width)?)
            })
        })
    }

    /// Writes a scaled row over zeros.
    fn write_dense(&self, row: Row<'_>, out: &mut [f64]) {
        row.for_each(|j, x| out.get_mut(j).into_iter().for_each(|out| *out = x));
        let mut kept = self.columns().peekable();
        for (j, x) in out.iter_mut().enumerate() {
            *x = kept
                .next_if(|column| column.0 == j)
                .map_or(0.0, |(_, centre, unit)| (*x - centre) / unit);
        }
    }

    /// The `(column, value)` of a scaled row: of its own entries under max-abs, and otherwise of all that are kept.
    fn entries(&self, row: Row<'_>) -> impl Iterator<Item = (usize, f64)> {
        if self.scale == Scale::MaxAbs {
            let divided = |(j, x): (usize, f64)| Some((j, x / self.units[slot(&self.kept, j)?]));
            Either::Left(row.iter().filter_map(divided))
        } else {
            let shifted = move |(j, centre, unit)| (j, (row.get(j) - centre) / unit);
            Either::Right(self.columns().map(shifted))
        }
    }
}

/// A scaled copy of some rows.
pub(crate) struct Scaled {
    values: Values,
    width: usize,
}

enum Values {
    /// With the number of rows.
    Dense(Vec<f64>, usize),
    Sparse(Csr),
}

impl Scaled {
    /// A row far outside the training range can overflow.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.view().check_finite().map_err(|_| Error::NotFinite)
    }

    pub(crate) fn view(&self) -> Features<'_> {
        match &self.values {
            Values::Dense(values, rows) => {
                Features::dense(values, *rows, self.width).expect("the shape is its own")
            }
            Values::Sparse(csr) => csr.view(self.width),
        }
    }
}

/// A column's position in an increasing list, which is often the column itself.
fn slot(columns: &[u32], column: usize) -> Option<usize> {
    if columns.get(column).is_some_and(|&found| found as usize == column) {
        return Some(column);
    }
    columns.binary_search(&(column as u32)).ok()
}

/// Figures for each column in use, over the rows that have weight. Zeros count whether stored or not.
struct Census<'a> {
    columns: Vec<u32>,
    /// Each with its share of the weight.
    rows: Vec<(Row<'a>, f64)>,
}

impl<'a> Census<'a> {
    fn new(x: Features<'a>, weights: Option<&[f64]>) -> Self {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        let heaviest = (0..x.rows()).map(weight).fold(0.0, f64::max);
        let total: f64 = (0..x.rows()).map(|i| weight(i) / heaviest).sum();
        let counted = (0..x.rows()).filter(|&i| weight(i) > 0.0);
        let rows: Vec<_> = counted.map(|i| (x.row(i), weight(i) / heaviest / total)).collect();
        let mut columns: Vec<u32> = if x.columns() <= rows.iter().map(|(row, _)| row.stored()).sum()
        {
            (0..x.columns() as u32).collect()
        } else {
            rows.iter().flat_map(|(row, _)| row.iter()).map(|(j, _)| j as u32).collect()
        };
        columns.sort_unstable();
        columns.dedup();
        Self { columns, rows }
    }

    /// Visits `(slot, value, share)` of each non-zero, and then once of each column's zeros together.
    fn visit(&self, mut visit: impl FnMut(usize, f64, f64)) {
        let mut seen = vec![(0, 0.0); self.columns.len()];
        for &(row, share) in &self.rows {
            row.for_each(|j, x| {
                if let Some(k) = slot(&self.columns, j).filter(|_| x != 0.0) {
                    seen[k] = (seen[k].0 + 1, seen[k].1 + share);
                    visit(k, x, share);
                }
            });
        }
        let with_zeros =
            seen.into_iter().enumerate().filter(|&(_, (count, _))| count < self.rows.len());
        with_zeros.for_each(|(k, (_, share))| visit(k, 0.0, (1.0 - share).max(0.0)));
    }

    fn ranges(&self) -> Vec<(f64, f64)> {
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); self.columns.len()];
        self.visit(|k, x, _| ranges[k] = (ranges[k].0.min(x), ranges[k].1.max(x)));
        ranges
    }

    fn means(&self, term: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.columns.len()];
        self.visit(|k, x, share| means[k] += share * term(k, x));
        means
    }
}
