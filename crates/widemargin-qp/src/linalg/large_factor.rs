//! The Cholesky factor of `Q[S,S] + diag(ρ)` for thousands of variables, nearly all of it in `f32`.
//!
//! In a smooth matrix a few directions dwarf the rest, and `f32` would round the rest away. So the first
//! few variables, the *head*, are eliminated in `f64`. What they leave, the Schur complement, has only the small
//! directions, and rounding it to `f32` errs in proportion to those.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;
use widemargin_core::{Monitor, SimdLevel, memory};

use super::cholesky::factor_in_place;
use super::tiled_cholesky::{Strip, TiledCholesky, flushed};
use super::triangular::{backward, forward, product, subtract_dots};
use crate::error::Halt;
use crate::tuning::{FACTOR_HEAD as HEAD, FACTOR_TILE as TILE};

/// The least `ρ`, in units of the likely norm of the Schur complement's rounding errors.
const RIDGE_MARGIN: f64 = 4.0;

/// Writes some columns of the rows that it was made for.
pub(crate) type Fill<'a> = Box<dyn FnMut(&[usize], &mut [f64]) + 'a>;

pub(crate) struct LargeFactor {
    level: SimdLevel,
    /// The head's own factor, and its columns of `L` in each strip of the other rows.
    head: Vec<f64>,
    below_head: Vec<Vec<f64>>,
    rest: TiledCholesky,
    /// The factor of the Schur complement is that of `rest` times the root of this, to keep `f32` in range.
    unit: f64,
}

impl LargeFactor {
    /// The most variables whose factor fits in this many bytes.
    pub(crate) fn capacity(bytes: usize) -> usize {
        let extra = TILE / 2 + 2 * HEAD;
        (bytes / 2 + extra * extra).isqrt().saturating_sub(extra + TILE)
    }

    /// The head is the start of `set`, so that should be spread over the matrix. Each `ρ` is raised as far as
    /// the rounding requires. Returns `None` unless the matrix is positive definite.
    pub(crate) fn new<'a>(
        level: SimdLevel,
        rows: &(impl Fn(&[usize]) -> Fill<'a> + Sync),
        (set, diagonal): (&[usize], &[f64]),
        rho: &mut [f64],
        monitor: &Monitor<'_>,
    ) -> Result<Option<Self>, Halt> {
        let ((head_set, others), size) = (set.split_at(HEAD.min(set.len())), HEAD.min(set.len()));
        let mut head = block(&mut rows(head_set), size, head_set);
        (0..size).for_each(|k| head[k * size + k] += rho[k]);
        if !factor_in_place(MatMut::from_column_major_slice_mut(&mut head, size, size)) {
            return Ok(None);
        }
        let solve_below = |strip: &[usize]| {
            monitor.poll()?;
            let mut values = block(&mut rows(strip), strip.len(), head_set);
            let tile = MatMut::from_column_major_slice_mut(&mut values, strip.len(), size);
            let head = MatRef::from_column_major_slice(&head, size, size);
            solve_lower_triangular_in_place(head, tile.transpose_mut(), Par::Seq);
            Ok(values)
        };
        let below_head: Vec<Vec<f64>> =
            others.par_chunks(TILE).map(solve_below).collect::<Result<_, Halt>>()?;

        let explained: f64 = below_head.iter().flatten().map(|l| l * l).sum();
        let total: f64 = others.iter().map(|&i| diagonal[i]).sum();
        let unit = ((total - explained) / others.len() as f64)
            .max(f64::EPSILON * total)
            .max(f64::MIN_POSITIVE);
        let least = RIDGE_MARGIN * f64::from(f32::EPSILON) * (others.len() as f64).sqrt() * unit;
        rho[size..].iter_mut().for_each(|rho| *rho = rho.max(least));

        let complement = |(k, strip): (usize, &[usize])| {
            let (height, mut fill) = (strip.len(), rows(strip));
            let mut values = memory::with_capacity(height * (k * TILE + height))?;
            for (j, columns) in others.chunks(TILE).enumerate().take(k + 1) {
                monitor.poll()?;
                let mut tile = block(&mut fill, height, columns);
                let ours = MatRef::from_column_major_slice(&below_head[k], height, size);
                let theirs = MatRef::from_column_major_slice(&below_head[j], columns.len(), size);
                let view = MatMut::from_column_major_slice_mut(&mut tile, height, columns.len());
                matmul(view, Accum::Add, ours, theirs.transpose(), -1.0, Par::Seq);
                if j == k {
                    (0..height).for_each(|i| tile[i * height + i] += rho[size + k * TILE + i]);
                }
                let scale = unit.recip();
                values.extend(tile.iter().map(|value| flushed((value * scale) as f32)));
            }
            Ok(Strip { height, values })
        };
        let strips = others.par_chunks(TILE).enumerate().with_max_len(1).map(complement);
        let rest = TiledCholesky::new(strips.collect::<Result<_, Halt>>()?, monitor)?;
        Ok(rest.map(|rest| Self { level, head, below_head, rest, unit }))
    }

    /// `(Q[S,S] + diag(ρ))⁻¹ b`
    pub(crate) fn solve(&self, mut b: Vec<f64>) -> Vec<f64> {
        let (level, size) = (self.level, HEAD.min(b.len()));
        let (head, others) = b.split_at_mut(size);
        forward(level, &self.head, head);
        others.par_chunks_mut(TILE).zip(&self.below_head).for_each(|(b, tile)| {
            b.iter_mut()
                .zip(product(level, tile, head))
                .for_each(|(b, sum)| *b = (*b - sum) / self.unit);
        });
        self.rest.solve(level, others);
        for (x, tile) in others.chunks(TILE).zip(&self.below_head) {
            subtract_dots(level, tile, x, head);
        }
        backward(level, &self.head, head);
        b
    }
}

fn block(fill: &mut Fill<'_>, height: usize, columns: &[usize]) -> Vec<f64> {
    let mut values = vec![0.0; height * columns.len()];
    fill(columns, &mut values);
    values
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use widemargin_core::{Control, Stop};
    use widemargin_testkit::kernels::{linear as plain_dot, rbf};
    use widemargin_testkit::strategies::seeded;

    use super::*;

    /// An RBF matrix of random points in a cube. A small `gamma` makes a few directions dwarf the rest.
    fn smooth_matrix(seed: u64, size: usize, gamma: f64) -> Vec<Vec<f64>> {
        let mut random = fastrand::Rng::with_seed(seed);
        let x = Vec::from_iter((0..size).map(|_| [(); 8].map(|()| random.f64())));
        x.iter().map(|a| x.iter().map(|b| rbf(a, b, gamma)).collect()).collect()
    }

    fn factor(
        q: &[Vec<f64>],
        rho: &mut [f64],
        level: SimdLevel,
        control: Control<'_>,
    ) -> Result<Option<LargeFactor>, Halt> {
        let rows = |rows: &[usize]| -> Fill<'_> {
            let rows = rows.to_vec();
            Box::new(move |columns, out| {
                let values = columns.iter().flat_map(|&j| rows.iter().map(move |&i| q[j][i]));
                out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
            })
        };
        let (set, diagonal): (Vec<_>, Vec<_>) = (0..q.len()).map(|i| (i, q[i][i])).unzip();
        LargeFactor::new(level, &rows, (&set, &diagonal), rho, &Monitor::new(control))
    }

    proptest! {
        #![proptest_config(seeded(16))]

        /// Rounding all of `Q` to `f32` would leave a residual of about `1e-8 ‖x‖`.
        #[test]
        fn a_solve_is_far_more_exact_than_f32_wherever_the_tiles_end(
            seed: u64,
            size in prop::sample::select(&[1, HEAD, HEAD + 1, HEAD + TILE, HEAD + 2 * TILE + 7][..]),
            level in prop::sample::select(Vec::from_iter(SimdLevel::available())),
        ) {
            let (q, mut rho) = (smooth_matrix(seed, size, 0.02), vec![1e-7; size]);
            let factor = factor(&q, &mut rho, level, Control::new()).ok().flatten().unwrap();
            let b = Vec::from_iter((0..size).map(|i| (i as f64).cos()));
            let x = factor.solve(b.clone());
            let norm = plain_dot(&x, &x).sqrt();
            for i in 0..size {
                let residual = plain_dot(&q[i], &x) + rho[i] * x[i] - b[i];
                prop_assert!(residual.abs() <= 1e-11 * norm, "{residual:e} beside {norm:e}");
            }
        }
    }

    #[test]
    fn a_negative_direction_is_found_in_the_head_and_in_any_strip() {
        let size = HEAD + 2 * TILE;
        for i in [3, HEAD + 3, size - 1] {
            let mut q = smooth_matrix(1, size, 1.0);
            q[i][i] = -0.1;
            let outcome = factor(&q, &mut vec![1e-6; size], SimdLevel::default(), Control::new());
            assert!(matches!(outcome, Ok(None)), "{i}");
        }
    }

    #[test]
    fn the_time_limit_stops_both_the_head_and_the_tiles() {
        let (size, expired) = (HEAD + 1, Control::new().deadline_in(Duration::ZERO));
        let q = smooth_matrix(1, size, 1.0);
        let outcome = factor(&q, &mut vec![1e-6; size], SimdLevel::default(), expired);
        assert!(matches!(outcome, Err(Halt::Stop(Stop::TimeLimit))));

        let identity = (0..TILE * TILE).map(|k| f32::from(k % (TILE + 1) == 0)).collect();
        let last_row = [vec![0.0; TILE], vec![1.0]].concat();
        let strips =
            vec![Strip { height: TILE, values: identity }, Strip { height: 1, values: last_row }];
        assert!(matches!(TiledCholesky::new(strips, &Monitor::new(expired)), Err(Stop::TimeLimit)));
    }
}
