//! Newton's linear system, `(diag(0, I) + slope · Σ Cᵢzᵢzᵢᵀ) d = r` over some of the rows.
//!
//! If the matrix is small enough to factor, the sum is kept from step to step, and only the rows that
//! enter or leave it are paid for. Otherwise conjugate gradients need no matrix at all.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;
use widemargin_core::lanes::Simd;
use widemargin_core::{Monitor, Stop, memory, vectorized};

use crate::data::design::{Design, add_scaled, dense_add, dot};

/// A factorisation may cost this many multiplications for each stored value. It runs some ten times
/// as fast as the products of conjugate gradients, of which a hard system needs hundreds.
const AFFORDABLE: f64 = 4000.0;
/// The rows, and the columns of the matrix, that go into one product.
const PANEL_ROWS: usize = 512;
const PANEL_COLUMNS: usize = 96;
/// Conjugate gradients stop when the residual has fallen by this factor, or after this many steps.
const REDUCTION: f64 = 0.1;
const GRADIENT_STEPS: usize = 500;

pub(crate) enum Hessian {
    Stored(Box<Stored>),
    Implicit,
}

impl Hessian {
    /// Whether factoring the matrix fits `memory`, and takes at most `effort` multiplications for each
    /// stored value.
    pub(crate) fn is_small(design: &Design, memory: usize, effort: f64) -> bool {
        const TRIFLE: f64 = 1e7;
        let (len, stored) = (design.len as f64, (design.rows() * design.row_cost()) as f64);
        len.powi(3) / 3.0 <= effort * stored + TRIFLE && 16.0 * len * len <= memory as f64
    }

    pub(crate) fn new(design: &Design, memory: usize) -> Self {
        let is_available = || memory::probe(2 * design.len * design.len * size_of::<f64>()).is_ok();
        if !(Self::is_small(design, memory, AFFORDABLE) && is_available()) {
            return Self::Implicit;
        }
        Self::Stored(Box::new(Stored {
            sum: Mat::zeros(design.len, design.len),
            lower: Mat::zeros(design.len, design.len),
            rows: Vec::new(),
            wear: 0.0,
        }))
    }

    pub(crate) fn is_exact(&self) -> bool {
        matches!(self, Self::Stored(_))
    }

    /// `rows` are increasing.
    pub(crate) fn solve(
        &mut self,
        design: &Design,
        rows: &[usize],
        slope: f64,
        right: &[f64],
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Stop> {
        // Without rows the bias has no curvature. It gets that of one, and the line search does the rest.
        let floor = if rows.is_empty() || !design.has_bias { slope * design.c[0] } else { 0.0 };
        match self {
            Self::Stored(stored) => {
                stored.update(design, rows, monitor)?;
                stored.solve(slope, floor, right).ok_or(Stop::Stalled)
            }
            Self::Implicit => conjugate_gradients(design, rows, slope, floor, right, monitor),
        }
    }
}

pub(crate) struct Stored {
    /// The upper triangle of `Σ Cᵢzᵢzᵢᵀ` over `rows`.
    sum: Mat<f64>,
    lower: Mat<f64>,
    rows: Vec<usize>,
    /// The size of all the terms that have gone in or out, which the sum's error is a share of.
    wear: f64,
}

impl Stored {
    fn update(
        &mut self,
        design: &Design,
        rows: &[usize],
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        let size = |i: usize| design.c[i] * design.squared_norms[i];
        let mut terms = difference(&self.rows, rows);
        self.wear += terms.iter().map(|&(i, _)| size(i)).sum::<f64>();
        let fresh: f64 = rows.iter().map(|&i| size(i)).sum();
        if terms.len() >= rows.len() || self.wear > 100.0 * fresh {
            self.sum.fill(0.0);
            (terms, self.wear) = (difference(&[], rows), fresh);
        }
        rows.clone_into(&mut self.rows);

        let dense = 1 + design.head_width;
        let (mut plain, mut weighted) = (Vec::new(), Vec::new());
        for terms in terms.chunks(PANEL_ROWS) {
            monitor.poll()?;
            plain.clear();
            weighted.clear();
            for &(i, sign) in terms {
                let start = plain.len();
                plain.push(design.constant());
                plain.extend(design.row(i).head);
                weighted.extend(plain[start..].iter().map(|x| x * sign * design.c[i]));
            }
            let (head, mut tail) = self.sum.as_mut().split_at_col_mut(dense);
            let [left, right] = [&plain, &weighted]
                .map(|panel| MatRef::from_column_major_slice(panel, dense, terms.len()));
            let mut add_tails = || add_tails(design.level, design, terms, &weighted, tail.rb_mut());
            if dense <= PANEL_COLUMNS {
                matmul(
                    head.get_mut(..dense, ..),
                    Accum::Add,
                    left,
                    right.transpose(),
                    1.0,
                    Par::Seq,
                );
                add_tails();
            } else {
                rayon::join(|| add_heads(left, right, head), add_tails);
            }
        }
        Ok(())
    }

    /// `None` if the matrix is not finite.
    fn solve(&mut self, slope: f64, floor: f64, right: &[f64]) -> Option<Vec<f64>> {
        let len = right.len();
        let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(
            len,
            Par::Seq,
            Default::default(),
        ));
        // Rounding can leave the matrix indefinite. A slightly larger diagonal still leads downhill.
        [0.0, 1e-13, 1e-10, 1e-7, 1e-3].into_iter().find(|ridge| {
            for j in 0..len {
                let column = &mut self.lower.col_as_slice_mut(j)[j..];
                column.iter_mut().zip(j..).for_each(|(value, k)| *value = slope * self.sum[(j, k)]);
                column[0] = column[0] * (1.0 + ridge) + if j == 0 { floor } else { 1.0 };
            }
            let stack = MemStack::new(&mut scratch);
            factor::cholesky_in_place(
                self.lower.as_mut(),
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .is_ok()
        })?;
        let mut solution = right.to_vec();
        let column = MatMut::from_column_major_slice_mut(&mut solution, len, 1);
        solve::solve_in_place(self.lower.as_ref(), column, Par::Seq, MemStack::new(&mut []));
        Some(solution)
    }
}

/// The rows that enter, with +1, and that leave, with −1. Both lists are increasing.
fn difference(old: &[usize], new: &[usize]) -> Vec<(usize, f64)> {
    let (mut terms, mut old) = (Vec::new(), old.iter().copied().peekable());
    for &i in new {
        terms.extend(std::iter::from_fn(|| old.next_if(|&j| j < i)).map(|j| (j, -1.0)));
        if old.next_if_eq(&i).is_none() {
            terms.push((i, 1.0));
        }
    }
    terms.extend(old.map(|j| (j, -1.0)));
    terms
}

/// Adds `left · rightᵀ` on and above the diagonal, a strip of columns to each task.
fn add_heads(left: MatRef<'_, f64>, right: MatRef<'_, f64>, mut rest: MatMut<'_, f64>) {
    let mut strips = Vec::new();
    while rest.ncols() > 0 {
        let end = rest.ncols();
        let start = end.saturating_sub(PANEL_COLUMNS);
        let (before, strip) = rest.split_at_col_mut(start);
        strips.push((start..end, strip.get_mut(..end, ..)));
        rest = before;
    }
    strips.into_par_iter().with_max_len(1).for_each(|(columns, strip)| {
        let (left, right) = (left.get(..columns.end, ..), right.get(columns, ..));
        matmul(strip, Accum::Add, left, right.transpose(), 1.0, Par::Seq);
    });
}

vectorized!(
    /// Adds to the columns of the tail. `weighted` has each term's `±C(1, head)`.
    fn add_tails<S: Simd>(
        _simd: S,
        design: &Design,
        terms: &[(usize, f64)],
        weighted: &[f64],
        tail: MatMut<'_, f64>,
    ) {
        let (dense, mut tail) = (1 + design.head_width, tail);
        for (&(i, sign), head) in terms.iter().zip(weighted.chunks(dense)) {
            let row = design.row(i);
            for (k, (&slot, &value)) in row.slots.iter().zip(row.values).enumerate() {
                let column = tail.rb_mut().col_mut(slot as usize - dense).try_as_col_major_mut();
                let column = column.expect("a matrix's columns are contiguous").as_slice_mut();
                dense_add(value, head, column);
                let factor = sign * design.c[i] * value;
                for (&other, value) in row.slots[..=k].iter().zip(row.values) {
                    column[other as usize] += factor * value;
                }
            }
        }
    }
);

/// Preconditioned by a share of the diagonal (Hsia et al. 2018). Stopping early still gives a direction that leads downhill.
fn conjugate_gradients(
    design: &Design,
    rows: &[usize],
    slope: f64,
    floor: f64,
    right: &[f64],
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    let level = design.level;
    let mut diagonal = vec![1.0; design.len];
    diagonal[0] = floor;
    for &i in rows {
        let (row, weight) = (design.row(i), slope * design.c[i]);
        diagonal[0] += weight;
        diagonal[1..].iter_mut().zip(row.head).for_each(|(sum, x)| *sum += weight * x * x);
        row.slots
            .iter()
            .zip(row.values)
            .for_each(|(&slot, x)| diagonal[slot as usize] += weight * x * x);
    }
    // With fewer rows than columns most eigenvalues are 1, which the whole diagonal would scatter.
    diagonal[1..].iter_mut().for_each(|value| *value = 0.99 + 0.01 * *value);
    let precondition = |residual: &[f64]| -> Vec<f64> {
        residual.iter().zip(&diagonal).map(|(r, d)| r / d).collect()
    };

    let (mut solution, mut residual) = (vec![0.0; design.len], right.to_vec());
    let (mut direction, mut margins) = (precondition(right), Vec::new());
    let mut size = dot(level, &residual, &direction);
    let goal = REDUCTION * REDUCTION * size;
    for _ in 0..GRADIENT_STEPS {
        monitor.poll()?;
        design.margins(rows, &direction, &mut margins);
        let terms: Vec<_> =
            rows.iter().zip(&margins).map(|(&i, margin)| (i, slope * margin)).collect();
        let mut image = direction.clone();
        image[0] *= floor;
        design.add(&terms, &mut image);
        let length = size / dot(level, &direction, &image);
        if !(length > 0.0 && length.is_finite()) {
            break;
        }
        add_scaled(level, length, &direction, &mut solution);
        add_scaled(level, -length, &image, &mut residual);
        let mut next = precondition(&residual);
        let previous = std::mem::replace(&mut size, dot(level, &residual, &next));
        if size <= goal {
            break;
        }
        add_scaled(level, size / previous, &direction, &mut next);
        direction = next;
    }
    Ok(solution)
}
