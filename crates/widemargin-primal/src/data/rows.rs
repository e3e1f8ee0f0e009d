//! The features of the design's rows, in as little memory as holds them exactly.
//!
//! The dense columns are centred as they are read. So the caller's own rows can serve if all columns are dense, and
//! a copy can be in `f32` if every value is one. Neither changes a bit of any result.

use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Features, FloatSlice, prefetch};

use crate::tuning;

/// Runs the same code on a slice of either type.
macro_rules! with_floats {
    ($slice:expr, |$values:ident| $body:expr) => {
        match $slice {
            FloatSlice::F32($values) => $body,
            FloatSlice::F64($values) => $body,
        }
    };
}

enum Floats {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl Default for Floats {
    fn default() -> Self {
        Self::F64(Vec::new())
    }
}

impl Floats {
    fn with_capacity(is_single: bool, len: usize) -> Result<Self, OutOfMemory> {
        Ok(match is_single {
            true => Self::F32(memory::with_capacity(len)?),
            false => Self::F64(memory::with_capacity(len)?),
        })
    }

    #[inline]
    fn extend(&mut self, new: &[impl Real]) {
        match self {
            Self::F32(values) => values.extend(new.iter().map(|x| x.to_f64() as f32)),
            Self::F64(values) => values.extend(new.iter().map(|x| x.to_f64())),
        }
    }

    #[inline(always)]
    fn all(&self) -> FloatSlice<'_> {
        match self {
            Self::F32(values) => FloatSlice::F32(values),
            Self::F64(values) => FloatSlice::F64(values),
        }
    }
}

#[derive(Default)]
pub(crate) struct Rows<'a> {
    /// The caller's rows, if nothing is copied.
    in_place: Option<Features<'a>>,
    /// What is subtracted from each dense column.
    centre: Vec<f64>,
    dense: Floats,
    /// Where each row's sparse values start. It is empty if there are no sparse columns.
    offsets: Vec<usize>,
    slots: Vec<u32>,
    values: Floats,
}

/// One row's `x`: its dense columns, and then its other non-zeros with their slots.
#[derive(Clone, Copy)]
pub(crate) struct DesignRow<'a> {
    dense: FloatSlice<'a>,
    centre: &'a [f64],
    pub(crate) slots: &'a [u32],
    values: FloatSlice<'a>,
}

/// The rows that a copy must have room for.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) rows: usize,
    /// The non-zeros in sparse columns, or `None` if there are no such columns.
    pub(super) sparse_values: Option<usize>,
    pub(super) is_single: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn with_room(centre: Vec<f64>, size: Size) -> Result<Self, OutOfMemory> {
        let mut offsets = Vec::new();
        if size.sparse_values.is_some() {
            memory::reserve(&mut offsets, size.rows + 1)?;
            offsets.push(0);
        }
        let dense = Floats::with_capacity(size.is_single, size.rows * centre.len())?;
        let slots = memory::with_capacity(size.sparse_values.unwrap_or(0))?;
        let values = Floats::with_capacity(size.is_single, slots.capacity())?;
        Ok(Self { in_place: None, centre, dense, offsets, slots, values })
    }

    /// `None` unless each row of `x` is a slice with a value for each of the `centre`.
    pub(super) fn in_place(x: Features<'a>, centre: &[f64], is_single: bool) -> Option<Self> {
        let is_slice = x.columns() == centre.len() && x.iter().next()?.as_slice().is_some();
        let size = Size { rows: 0, sparse_values: None, is_single };
        let empty = Self::with_room(centre.to_vec(), size).ok().filter(|_| is_slice)?;
        Some(Self { in_place: Some(x), ..empty })
    }

    /// Adds a non-zero to the row that is being written.
    #[inline(always)]
    pub(super) fn push_sparse(&mut self, slot: u32, x: f64) {
        self.slots.push(slot);
        match &mut self.values {
            Floats::F32(values) => values.push(x as f32),
            Floats::F64(values) => values.push(x),
        }
    }

    /// Ends that row with its dense values, which are not yet centred.
    #[inline]
    pub(super) fn finish_row(&mut self, dense: &[impl Real]) {
        self.dense.extend(dense);
        if !self.offsets.is_empty() {
            self.offsets.push(self.slots.len());
        }
    }

    /// The same rows, which no longer depend on the caller's.
    pub(super) fn into_owned(self) -> Result<Rows<'static>, OutOfMemory> {
        match self.in_place {
            Some(x) => self.select(0..x.rows()),
            None => {
                let Self { centre, dense, offsets, slots, values, .. } = self;
                Ok(Rows { in_place: None, centre, dense, offsets, slots, values })
            }
        }
    }

    pub(super) fn select(
        &self,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Result<Rows<'static>, OutOfMemory> {
        let sparse_values = rows.clone().map(|i| self.row(i).slots.len()).sum();
        let mut copy = Rows::with_room(self.centre.clone(), self.size(rows.len(), sparse_values))?;
        for row in rows.map(|i| self.row(i)) {
            copy.slots.extend(row.slots);
            with_floats!(row.values, |values| copy.values.extend(values));
            with_floats!(row.dense, |dense| copy.finish_row(dense));
        }
        Ok(copy)
    }

    /// A copy of all `rows` with only these of `len` slots, which increase from 0 and are numbered afresh.
    pub(super) fn with_slots(
        &self,
        rows: usize,
        slots: &[usize],
        len: usize,
    ) -> Result<Rows<'static>, OutOfMemory> {
        let dense = &slots[1..slots.partition_point(|&slot| slot <= self.centre.len())];
        let mut renumbered = memory::zeros::<u32>(len)?;
        slots.iter().zip(0..).for_each(|(&slot, new)| renumbered[slot] = new);
        let centre = dense.iter().map(|slot| self.centre[slot - 1]).collect();
        let mut copy = Rows::with_room(centre, self.size(rows, 0))?;
        let (mut kept_dense, mut kept_slots, mut kept_values) =
            (Vec::new(), vec![0; slots.len()], vec![0.0; slots.len()]);
        for i in 0..rows {
            let (row, mut kept) = (self.row(i), 0);
            kept_dense.clear();
            with_floats!(row.dense, |x| kept_dense
                .extend(dense.iter().map(|slot| x[slot - 1].to_f64())));
            // Each value is written, and overwritten unless it is kept, since a branch would be mispredicted.
            row.for_each_sparse(|slot, value| {
                (kept_slots[kept], kept_values[kept]) = (renumbered[slot], value);
                kept += usize::from(kept_slots[kept] != 0);
            });
            copy.slots.extend(&kept_slots[..kept]);
            copy.values.extend(&kept_values[..kept]);
            copy.finish_row(&kept_dense);
        }
        Ok(copy)
    }

    fn size(&self, rows: usize, sparse_values: usize) -> Size {
        let sparse_values = (!self.offsets.is_empty()).then_some(sparse_values);
        Size { rows, sparse_values, is_single: matches!(self.dense, Floats::F32(_)) }
    }

    /// `‖x‖²` of each of the `rows`.
    pub(super) fn squared_norms(&self, rows: usize) -> Result<Vec<f64>, OutOfMemory> {
        let mut norms = memory::zeros(rows)?;
        let per_task =
            tuning::VALUES_PER_TASK / (1 + self.centre.len() + self.slots.len() / rows.max(1));
        let all = norms.par_iter_mut().enumerate().with_min_len(per_task.max(1));
        all.for_each(|(i, norm): (_, &mut f64)| {
            let mut sum = 0.0;
            self.row(i).for_each(|_, x| sum += x * x);
            *norm = sum;
        });
        Ok(norms)
    }

    /// The non-zeros in sparse columns.
    pub(super) fn sparse_values(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    fn dense_part(&self, i: usize) -> FloatSlice<'_> {
        match &self.in_place {
            Some(x) => x.row(i).as_slice().expect("all rows are stored alike"),
            None => self.dense.all().slice(i * self.centre.len()..(i + 1) * self.centre.len()),
        }
    }

    #[inline(always)]
    pub(super) fn row(&self, i: usize) -> DesignRow<'_> {
        let (dense, centre) = (self.dense_part(i), &self.centre[..]);
        let range =
            if self.offsets.is_empty() { 0..0 } else { self.offsets[i]..self.offsets[i + 1] };
        DesignRow {
            dense,
            centre,
            slots: &self.slots[range.clone()],
            values: self.values.all().slice(range),
        }
    }

    /// Writes `w·x` for the rows that `row_at` gives for each position. Each part of the rows has a loop of its own, which
    /// takes a third less time than [`DesignRow::dot`].
    #[inline(always)]
    pub(super) fn dots<S: Simd>(
        &self,
        simd: S,
        row_at: impl Fn(usize) -> usize,
        v: &[f64],
        out: &mut [f64],
    ) {
        let (centre, width, w) = (&self.centre[..], self.centre.len(), &v[1..]);
        if self.in_place.is_some() {
            for (k, out) in out.iter_mut().enumerate() {
                *out =
                    with_floats!(self.dense_part(row_at(k)), |x| centred_dot(simd, x, centre, w));
            }
            return;
        }
        with_floats!(self.dense.all(), |all| for (k, out) in out.iter_mut().enumerate() {
            *out = centred_dot(simd, &all[row_at(k) * width..][..width], centre, w);
        });
        if !self.offsets.is_empty() {
            let (offsets, slots) = (&self.offsets[..], &self.slots[..]);
            with_floats!(self.values.all(), |all| for (k, out) in out.iter_mut().enumerate() {
                let range = offsets[row_at(k)]..offsets[row_at(k) + 1];
                *out += sparse_dot(&slots[range.clone()], &all[range], v);
            });
        }
    }

    /// Prefetches what is needed to find a row.
    #[inline(always)]
    pub(super) fn prefetch_offset(&self, i: usize) {
        prefetch(self.offsets.get(i..=i).unwrap_or_default());
    }
}

impl DesignRow<'_> {
    /// Visits each stored value, with its slot.
    #[inline(always)]
    pub(crate) fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        self.for_each_dense(&mut visit);
        self.for_each_sparse(visit);
    }

    #[inline(always)]
    pub(crate) fn for_each_dense(self, mut visit: impl FnMut(usize, f64)) {
        with_floats!(self.dense, |dense| for (j, (x, centre)) in
            dense.iter().zip(self.centre).enumerate()
        {
            visit(j + 1, x.to_f64() - centre);
        });
    }

    #[inline(always)]
    pub(crate) fn for_each_sparse(self, mut visit: impl FnMut(usize, f64)) {
        with_floats!(self.values, |values| for (&slot, x) in self.slots.iter().zip(values) {
            visit(slot as usize, x.to_f64());
        });
    }

    /// Appends the dense values to `out`.
    #[inline(always)]
    pub(crate) fn append_dense(self, out: &mut Vec<f64>) {
        with_floats!(self.dense, |dense| out
            .extend(dense.iter().zip(self.centre).map(|(x, centre)| x.to_f64() - centre)));
    }

    #[inline(always)]
    pub(crate) fn prefetch(self) {
        with_floats!(self.dense, |dense| prefetch(dense));
        prefetch(self.slots);
        with_floats!(self.values, |values| prefetch(values));
    }

    /// `w·x`
    #[inline(always)]
    pub(crate) fn dot<S: Simd>(self, simd: S, v: &[f64]) -> f64 {
        with_floats!(self.dense, |dense| centred_dot(simd, dense, self.centre, &v[1..]))
            + with_floats!(self.values, |values| sparse_dot(self.slots, values, v))
    }

    /// `w += factor·x`
    #[inline(always)]
    pub(crate) fn add_to(self, factor: f64, v: &mut [f64]) {
        with_floats!(self.dense, |dense| for (sum, (x, centre)) in
            v[1..].iter_mut().zip(dense.iter().zip(self.centre))
        {
            *sum += factor * (x.to_f64() - centre);
        });
        self.for_each_sparse(|slot, x| v[slot] += factor * x);
    }
}

/// `(x − centre)·w`
#[inline(always)]
fn centred_dot<T: Real, S: Simd>(simd: S, x: &[T], centre: &[f64], w: &[f64]) -> f64 {
    #[inline(always)]
    fn whole_vectors<T: Real, S: Simd, const N: usize>(
        simd: S,
        x: &[T],
        centre: &[f64],
        w: &[f64],
    ) -> Lanes<f64, S, 1> {
        let (len, mut sum) = (Lanes::<f64, S, N>::LEN, Lanes::<f64, S, N>::splat(simd, 0.0));
        for ((x, centre), w) in
            x.chunks_exact(len).zip(centre.chunks_exact(len)).zip(w.chunks_exact(len))
        {
            sum = (Lanes::widen(simd, x) - Lanes::load(simd, centre))
                .mul_add(Lanes::load(simd, w), sum);
        }
        sum.fold()
    }
    let (x, w, len) = (&x[..centre.len()], &w[..centre.len()], Lanes::<f64, S, 1>::LEN);
    let (long, short) = (x.len() / (4 * len) * (4 * len), x.len() / len * len);
    let mut sum = whole_vectors::<T, S, 1>(simd, &x[long..], &centre[long..], &w[long..]);
    if long > 0 {
        sum = sum + whole_vectors::<T, S, 4>(simd, x, centre, w);
    }
    (short..x.len()).fold(0.0, |sum, j| sum + (x[j].to_f64() - centre[j]) * w[j]) + sum.sum()
}

#[inline(always)]
fn sparse_dot<T: Real>(slots: &[u32], values: &[T], v: &[f64]) -> f64 {
    // Separate sums hide the latency of an addition.
    let mut sums = [0.0; 4];
    let ((slots, last_slots), (values, last_values)) =
        (slots.as_chunks::<4>(), values.as_chunks::<4>());
    for (slots, values) in slots.iter().zip(values) {
        for k in 0..4 {
            sums[k] += values[k].to_f64() * v[slots[k] as usize];
        }
    }
    for (&slot, value) in last_slots.iter().zip(last_values) {
        sums[0] += value.to_f64() * v[slot as usize];
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}
