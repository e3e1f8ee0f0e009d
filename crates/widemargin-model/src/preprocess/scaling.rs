//! Brings the features to one range, so that none decides the distances by its units alone.

use rayon::iter::Either;
use widemargin_core::scratch::{ON_STACK, with_zeros};
use widemargin_core::{AsFeatures, Csr, Features, Row, memory};

use super::column_statistics::{Census, slot};
use crate::Error;

/// Data is sparse when fewer than one cell in this many is non-zero.
const SPARSITY: usize = 4;
/// So many columns that training never saw are cheap to list, however few the others are.
const ALWAYS_LISTED: usize = 1024;
/// The bytes that fitting a scaling takes for each column.
const COLUMN_BYTES: usize = 64;

/// How to scale each feature, by what the training rows show of it.
///
/// A feature that would have no unit, since it never varies or is always zero, becomes 0 in every row. In a
/// one-class (`OneClass`) model it keeps a unit of 1 instead, since another value there marks an outlier.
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
    #[doc(hidden)]
    pub fn resolved(self, x: Features<'_>) -> Self {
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

/// What becomes of a feature that a [`Scaling`] does not list.
#[derive(Clone, Copy, PartialEq)]
#[doc(hidden)]
pub enum Unlisted {
    Zeroed,
    /// It stays as it is.
    Kept,
}

/// A [`Scale`] that is fitted to data: feature `j` becomes `(xⱼ − centreⱼ) / unitⱼ`.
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

        let census = Census::new(x, weights)?;
        memory::probe(COLUMN_BYTES * census.columns.len())?;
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

    /// Also lists the columns that were constant in training, with a unit of 1. `row` is any that had weight.
    ///
    /// Columns of zeros need no entry under [`Unlisted::Kept`]. They get one unless they are very many, so that a
    /// reader of model files that knows only [`Unlisted::Zeroed`] predicts the same.
    #[doc(hidden)]
    pub fn with_constants(self, row: Row<'_>) -> Self {
        let candidates = if self.width <= SPARSITY * self.kept.len() + ALWAYS_LISTED {
            Either::Left((0..self.width).map(|j| (j, row.get(j))))
        } else {
            Either::Right(row.iter().filter(|&(_, x)| x != 0.0))
        };
        let constants = candidates.filter(|&(j, _)| slot(&self.kept, j).is_none());
        let mut all = Vec::from_iter(self.columns().chain(constants.map(|(j, x)| (j, x, 1.0))));
        all.sort_by_key(|&(j, ..)| j);
        let (kept, (centres, units)) =
            all.into_iter().map(|(j, centre, unit)| (j as u32, (centre, unit))).unzip();
        Self { kept, centres, units, ..self }
    }

    /// Which kind it is: never [`Scale::None`] or [`Scale::Auto`].
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// `(column, centre, unit)` of each feature that is kept, by increasing column. The others become 0, except
    /// that a one-class model leaves them as they are.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (usize, f64, f64)> {
        (0..self.kept.len()).map(|k| (self.kept[k] as usize, self.centres[k], self.units[k]))
    }

    /// The bytes of a [scaled](Self::apply) copy of `x`, if there is memory for it. Filling in the zeros of sparse
    /// data is refused if it would take more than `budget`.
    #[doc(hidden)]
    pub fn bytes(&self, x: Features<'_>, budget: usize) -> Result<usize, Error> {
        const ENTRY: usize = size_of::<u32>() + size_of::<f64>();
        let (stored, values) = (x.iter().map(Row::stored).sum::<usize>(), self.entry_count(x));
        Error::refuse([(
            values > SPARSITY * stored && ENTRY * values > budget,
            "this scaling would fill in the zeros of sparse data, past the memory budget: scale by max-abs",
        )])?;
        let is_dense = self.is_dense(self.width, Unlisted::Zeroed);
        let bytes =
            if is_dense { size_of::<f64>() * x.rows() * self.width } else { ENTRY * values };
        memory::probe(bytes)?;
        Ok(bytes)
    }

    /// The entries of a sparse scaled copy of `x`, but for those of unlisted columns.
    fn entry_count(&self, x: Features<'_>) -> usize {
        match self.scale {
            Scale::MaxAbs => x.iter().map(Row::stored).sum(),
            _ => x.rows() * self.kept.len(),
        }
    }

    /// How many values scaling writes for a row, beside those that the row has.
    pub(crate) fn row_len(&self) -> usize {
        if self.scale == Scale::MaxAbs { 0 } else { self.kept.len() }
    }

    /// Whether rows of this width are best scaled into dense ones.
    fn is_dense(&self, width: usize, unlisted: Unlisted) -> bool {
        self.scale != Scale::MaxAbs
            && match unlisted {
                Unlisted::Zeroed => 3 * self.kept.len() >= 2 * self.width,
                // Many of the listed columns may be zeros, which are not worth an allocation.
                Unlisted::Kept => {
                    self.kept.len() >= self.width.max(width) && self.width <= ON_STACK
                }
            }
    }

    #[doc(hidden)]
    pub fn apply(&self, x: Features<'_>, unlisted: Unlisted) -> Scaled {
        if self.is_dense(x.columns(), unlisted) {
            let mut values = vec![0.0; x.rows() * self.width];
            x.iter()
                .zip(values.chunks_mut(self.width.max(1)))
                .for_each(|(row, out)| self.write_dense(row, out));
            return Scaled { values: Values::Dense(values, x.rows()), width: self.width };
        }
        let (mut csr, values) = (Csr::default(), self.entry_count(x));
        csr.indices.reserve_exact(values);
        csr.values.reserve_exact(values);
        x.iter().for_each(|row| csr.push(self.entries(row, unlisted)));
        Scaled { values: Values::Sparse(csr), width: self.scaled_width(x.columns(), unlisted) }
    }

    /// A row of a sparse file may be wider than the training rows.
    fn scaled_width(&self, width: usize, unlisted: Unlisted) -> usize {
        if unlisted == Unlisted::Kept { self.width.max(width) } else { self.width }
    }

    /// Hands one scaled row to `visit`.
    pub(crate) fn with_row(
        &self,
        row: Row<'_>,
        unlisted: Unlisted,
        visit: impl FnOnce(Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let checked = |row: Row<'_>| {
            row.check_finite().map_err(|_| Error::NotFinite).and_then(|()| visit(row))
        };
        if self.is_dense(row.width(), unlisted) {
            return with_zeros(self.width, |out| {
                self.write_dense(row, out);
                checked(Row::dense(out))
            });
        }
        let len = self.entries(row, unlisted).count();
        with_zeros(len, |indices: &mut [u32]| {
            with_zeros(len, |values: &mut [f64]| {
                self.entries(row, unlisted)
                    .enumerate()
                    .for_each(|(k, (j, x))| (indices[k], values[k]) = (j as u32, x));
                checked(Row::sparse(indices, values, self.scaled_width(row.width(), unlisted))?)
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

    /// The `(column, value)` of a scaled row: of its own entries under max-abs, and otherwise also of every listed column.
    fn entries(&self, row: Row<'_>, unlisted: Unlisted) -> impl Iterator<Item = (usize, f64)> {
        let is_kept = move |x: f64| unlisted == Unlisted::Kept && x != 0.0;
        if self.scale == Scale::MaxAbs {
            return Either::Left(row.iter().filter_map(move |(j, x)| match slot(&self.kept, j) {
                Some(k) => Some((j, x / self.units[k])),
                None => is_kept(x).then_some((j, x)),
            }));
        }
        let shifted = move |(j, centre, unit)| (j, (row.get(j) - centre) / unit);
        let is_stored = move |&(_, x): &(usize, f64)| unlisted == Unlisted::Zeroed || x != 0.0;
        let mut listed = self.columns().map(shifted).filter(is_stored).peekable();
        let mut others = row
            .iter()
            .filter(move |&(j, x)| is_kept(x) && slot(&self.kept, j).is_none())
            .peekable();
        Either::Right(std::iter::from_fn(move || {
            let next = listed.peek().map_or(usize::MAX, |&(j, _)| j);
            others.next_if(|&(j, _)| j < next).or_else(|| listed.next())
        }))
    }
}

/// A scaled copy of some rows.
#[doc(hidden)]
pub struct Scaled {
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

    pub fn view(&self) -> Features<'_> {
        match &self.values {
            Values::Dense(values, rows) => {
                Features::dense(values, *rows, self.width).expect("the shape is its own")
            }
            Values::Sparse(csr) => csr.view(self.width),
        }
    }
}
