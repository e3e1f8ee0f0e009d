//! Scaling of the features, so that none dominates the distances because of its units.

use rayon::iter::Either;
use widemargin_core::scratch::{ON_STACK, with_zeros};
use widemargin_core::{Csr, Features, Row, memory};

use crate::Error;

/// Data counts as sparse when fewer than one value in this many is non-zero.
pub(super) const SPARSITY: usize = 4;

/// How to scale each feature, using its statistics over the training rows.
///
/// A feature that is constant in training (under `MaxAbs`, always zero) has no range to divide by, and becomes 0 in
/// every row. A one-class model divides it by 1 instead, since a row that departs from the constant is an outlier.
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
    /// The greatest absolute value becomes 1. Zeros stay zeros, and so sparse data stays sparse.
    MaxAbs,
    /// Max-abs if more than three quarters of the values are zero, or if the kernel is χ² or Tanimoto. Otherwise min-max.
    Auto,
}

impl Scale {
    /// The kinds that a [`Scaling`] can have.
    #[doc(hidden)]
    pub const FITTED: [Self; 3] = [Self::Standard, Self::MinMax, Self::MaxAbs];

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

    /// Replaces `Auto` by its choice for this data. A table's one-hot encoded text column counts as one value.
    #[doc(hidden)]
    pub fn resolved(self, x: Features<'_>) -> Self {
        if self != Self::Auto {
            return self;
        }
        let mut non_zeros = 0;
        x.iter().for_each(|row| row.for_each(|_, value| non_zeros += usize::from(value != 0.0)));
        let width = x.schema().map_or(x.columns(), |schema| schema.columns().len());
        let is_sparse = SPARSITY * non_zeros < width.saturating_mul(x.rows());
        if is_sparse { Self::MaxAbs } else { Self::MinMax }
    }
}

/// What happens to a feature that a [`Scaling`] does not list: it becomes 0, or keeps its value.
#[derive(Clone, Copy, PartialEq)]
#[doc(hidden)]
pub enum Unlisted {
    Zeroed,
    Kept,
}

/// A [`Scale`] that is fitted to data: feature `j` becomes `(xⱼ − centreⱼ) / unitⱼ`.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub(crate) scale: Scale,
    pub(crate) width: usize,
    /// The columns that have a centre and a unit, in increasing order.
    pub(crate) listed: Vec<u32>,
    pub(crate) centres: Vec<f64>,
    pub(crate) units: Vec<f64>,
}

impl Scaling {
    /// A scaling from its parts. `None` unless the columns increase within the width, and each has a finite
    /// centre, which is 0 under max-abs, and a positive and finite unit.
    #[doc(hidden)]
    pub fn from_parts(
        scale: Scale,
        width: usize,
        listed: Vec<u32>,
        [centres, units]: [Vec<f64>; 2],
    ) -> Option<Self> {
        let is_centre = |&x: &f64| if scale == Scale::MaxAbs { x == 0.0 } else { x.is_finite() };
        let is_valid = [centres.len(), units.len()] == [listed.len(); 2]
            && listed.is_sorted_by(|a, b| a < b)
            && listed.last().is_none_or(|&last| (last as usize) < width)
            && centres.iter().all(is_centre)
            && units.iter().all(|unit| *unit > 0.0 && unit.is_finite());
        is_valid.then_some(Self { scale, width, listed, centres, units })
    }

    /// Which kind it is: never [`Scale::None`] or [`Scale::Auto`].
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// `(column, centre, unit)` of each feature that is scaled, by increasing column. The others become 0, except
    /// that a one-class model leaves them as they are.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (usize, f64, f64)> {
        (0..self.listed.len()).map(|k| (self.listed[k] as usize, self.centres[k], self.units[k]))
    }

    /// The size of the copy that [`apply`](Self::apply) would make of `x`. Fails if that much cannot be
    /// allocated, or if filling in the zeros of sparse data would take more than `budget` bytes.
    #[doc(hidden)]
    pub fn checked_copy_bytes(&self, x: Features<'_>, budget: usize) -> Result<usize, Error> {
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

    /// How many entries a sparse scaled copy of `x` has, not counting unlisted columns.
    fn entry_count(&self, x: Features<'_>) -> usize {
        match self.scale {
            Scale::MaxAbs => x.iter().map(Row::stored).sum(),
            _ => x.rows() * self.listed.len(),
        }
    }

    /// How many entries scaling may add to a sparse row.
    pub(crate) fn fill_in(&self) -> usize {
        if self.scale == Scale::MaxAbs { 0 } else { self.listed.len() }
    }

    /// Whether rows of this width are best scaled into dense ones.
    fn is_dense(&self, width: usize, unlisted: Unlisted) -> bool {
        match unlisted {
            _ if self.scale == Scale::MaxAbs => false,
            Unlisted::Zeroed => 3 * self.listed.len() >= 2 * self.width,
            // Many listed columns may be all zeros, so a dense row only pays if it fits on the stack.
            Unlisted::Kept => self.listed.len() >= self.width.max(width) && self.width <= ON_STACK,
        }
    }

    /// A scaled copy of `x`. [`checked_copy_bytes`](Self::checked_copy_bytes) tells if there is memory for it.
    #[doc(hidden)]
    pub fn apply(&self, x: Features<'_>, unlisted: Unlisted) -> Scaled {
        if self.is_dense(x.columns(), unlisted) {
            let mut values = vec![0.0; x.rows() * self.width];
            let rows = x.iter().zip(values.chunks_mut(self.width.max(1)));
            rows.for_each(|(row, out)| self.write_dense(row, out));
            return Scaled::Dense { values, rows: x.rows(), width: self.width };
        }
        let (mut csr, values) = (Csr::default(), self.entry_count(x));
        csr.indices.reserve_exact(values);
        csr.values.reserve_exact(values);
        x.iter().for_each(|row| csr.push(self.entries(row, unlisted)));
        Scaled::Sparse { csr, width: self.scaled_width(x.columns(), unlisted) }
    }

    /// The width of a scaled row. A row of a sparse file may be wider than the training rows.
    fn scaled_width(&self, width: usize, unlisted: Unlisted) -> usize {
        if unlisted == Unlisted::Kept { self.width.max(width) } else { self.width }
    }

    /// Hands one scaled row to `visit`.
    pub(crate) fn with_row<T>(
        &self,
        row: Row<'_>,
        unlisted: Unlisted,
        visit: impl FnOnce(Row<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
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
                let entries = self.entries(row, unlisted).enumerate();
                entries.for_each(|(k, (j, x))| (indices[k], values[k]) = (j as u32, x));
                checked(Row::sparse(indices, values, self.scaled_width(row.width(), unlisted))?)
            })
        })
    }

    /// Writes a scaled row into `out`, which must hold zeros.
    fn write_dense(&self, row: Row<'_>, out: &mut [f64]) {
        row.for_each(|j, x| out.get_mut(j).into_iter().for_each(|out| *out = x));
        let mut listed = self.columns().peekable();
        for (j, x) in out.iter_mut().enumerate() {
            let column = listed.next_if(|column| column.0 == j);
            *x = column.map_or(0.0, |(_, centre, unit)| (*x - centre) / unit);
        }
    }

    /// The `(column, value)` entries of a scaled row, in order. Max-abs visits only the row's own entries. The
    /// other scales move zeros too, so they visit every listed column.
    fn entries(&self, row: Row<'_>, unlisted: Unlisted) -> impl Iterator<Item = (usize, f64)> {
        let is_kept = move |x: f64| unlisted == Unlisted::Kept && x != 0.0;
        if self.scale == Scale::MaxAbs {
            let scaled = move |(j, x)| match position(&self.listed, j) {
                Some(k) => Some((j, x / self.units[k])),
                None => is_kept(x).then_some((j, x)),
            };
            return Either::Left(row.iter().filter_map(scaled));
        }
        let scaled = move |(j, centre, unit)| (j, (row.get(j) - centre) / unit);
        let is_stored = move |&(_, x): &(usize, f64)| unlisted == Unlisted::Zeroed || x != 0.0;
        let mut listed = self.columns().map(scaled).filter(is_stored).peekable();
        let is_other = move |&(j, x): &_| is_kept(x) && position(&self.listed, j).is_none();
        let mut others = row.iter().filter(is_other).peekable();
        Either::Right(std::iter::from_fn(move || {
            let next = listed.peek().map_or(usize::MAX, |&(j, _)| j);
            others.next_if(|&(j, _)| j < next).or_else(|| listed.next())
        }))
    }
}

/// The position of a column in an increasing list. The list is often `0..n`, which needs no search.
pub(super) fn position(columns: &[u32], column: usize) -> Option<usize> {
    if columns.get(column).is_some_and(|&found| found as usize == column) {
        return Some(column);
    }
    columns.binary_search(&(column as u32)).ok()
}

/// A scaled copy of some rows.
#[doc(hidden)]
pub enum Scaled {
    Dense { values: Vec<f64>, rows: usize, width: usize },
    Sparse { csr: Csr, width: usize },
}

impl Scaled {
    pub fn view(&self) -> Features<'_> {
        match self {
            Self::Dense { values, rows, width } => Features::dense(values, *rows, *width)
                .expect("the values were allocated for this shape"),
            Self::Sparse { csr, width } => csr.view(*width),
        }
    }
}
