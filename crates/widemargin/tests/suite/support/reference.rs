//! Kernels and scalings straight from their definitions, and Clarabel as a second QP solver.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SecondOrderConeT, ZeroConeT,
};
use widemargin::{Family, Kernel, Scale};
use widemargin_testkit::kernels;

use super::inputs::scaled;

pub fn reference(kernel: &Kernel, x: &[f64], z: &[f64]) -> f64 {
    let (gamma, coef0) = (kernel.gamma().unwrap_or(f64::NAN), kernel.coef0().unwrap_or(f64::NAN));
    match kernel.family() {
        Family::Linear => kernels::linear(x, z),
        Family::Rbf => kernels::rbf(x, z, gamma),
        Family::Polynomial => kernels::polynomial(x, z, kernel.degree().unwrap(), gamma, coef0),
        Family::Sigmoid => kernels::sigmoid(x, z, gamma, coef0),
        Family::Laplacian => kernels::laplacian(x, z, gamma),
        Family::Chi2 => kernels::chi2(x, z, gamma),
        Family::Tanimoto => kernels::tanimoto(x, z),
        other => panic!("no reference for {other:?}"),
    }
}

/// The size of the numbers that a kernel value is computed from. Its rounding error is proportional to this.
/// On wide or sparse rows, a distance is computed from terms as large as a row's distance from zero.
pub fn magnitude(kernel: &Kernel, x: &[Vec<f64>]) -> f64 {
    let exponent = |x: &[f64]| match kernel.family() {
        Family::Rbf => kernel.gamma().unwrap() * kernels::linear(x, x),
        Family::Laplacian | Family::Chi2 => {
            kernel.gamma().unwrap() * x.iter().map(|x| x.abs()).sum::<f64>()
        }
        _ => 0.0,
    };
    x.iter().map(|x| reference(kernel, x, x).abs() + exponent(x)).fold(1.0, f64::max)
}

/// The kernel's value between two rows of `x`, by their numbers.
pub fn kernel_on<'a>(kernel: &'a Kernel, x: &'a [Vec<f64>]) -> impl Fn(usize, usize) -> f64 + 'a {
    move |i, j| reference(kernel, &x[i], &x[j])
}

pub fn gram(kernel: &Kernel, x: &[Vec<f64>]) -> Vec<Vec<f64>> {
    x.iter().map(|row| x.iter().map(|z| reference(kernel, row, z)).collect()).collect()
}

/// Scales `rows` by the textbook formulas, with the statistics of the `training` rows.
pub fn scaled_by_hand(scale: Scale, training: &[Vec<f64>], rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut rows = rows.to_vec();
    for j in 0..training[0].len() {
        let (column, count) = (training.iter().map(|row| row[j]), training.len() as f64);
        let [least, most] = [f64::min, f64::max].map(|pick| column.clone().reduce(pick).unwrap());
        let mean = column.clone().sum::<f64>() / count;
        let deviation = (column.map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt();
        for row in &mut rows {
            row[j] = match scale {
                Scale::None => row[j],
                Scale::MaxAbs if most.max(-least) > 0.0 => row[j] / most.max(-least),
                _ if least == most => 0.0,
                Scale::MinMax => 2.0 * (row[j] - least) / (most - least) - 1.0,
                _ => (row[j] - mean) / deviation,
            };
        }
    }
    rows
}

/// The points with `0 ≤ x ≤ upper`, and `a·x = b` for each `(a, b)` of `sums`.
///
/// Clarabel may not converge on them, so the caller must judge the point that it gets for itself.
pub struct Polytope<'a> {
    pub sums: &'a [(Vec<f64>, f64)],
    pub upper: &'a [f64],
}

impl Polytope<'_> {
    /// Minimises `½ xᵀQx + pᵀx`. Also returns the multipliers, of which the sums' come first.
    pub fn minimise(&self, q: &[Vec<f64>], p: &[f64], tolerance: f64) -> (Vec<f64>, Vec<f64>) {
        self.solve(&CscMatrix::from(q).to_triu(), p, &[], tolerance)
    }

    /// Minimises `xᵀQx` for a positive semidefinite Q. With `Q = FᵀF`, this minimises `t` subject to `‖Fx‖ ≤ t`, which
    /// resolves a minimum near 0 to twice as many digits as minimising the square does.
    pub fn minimise_norm(&self, q: &[Vec<f64>]) -> Vec<f64> {
        let n = q.len();
        let t = [vec![0.0; n], vec![1.0]].concat();
        let cone = [vec![scaled(&t, -1.0)], pivoted_cholesky(q)].concat();
        self.solve(&CscMatrix::zeros((n + 1, n + 1)), &t, &cone, 1e-8).0
    }

    /// `p` may have more variables than the polytope. If `cone` has rows, `−cone · variables` must lie in the
    /// second-order cone.
    fn solve(
        &self,
        q: &CscMatrix,
        p: &[f64],
        cone: &[Vec<f64>],
        tolerance: f64,
    ) -> (Vec<f64>, Vec<f64>) {
        let (n, mut constraints) = (self.upper.len(), self.sums.to_vec());
        let mut cones = vec![ZeroConeT(constraints.len()), NonnegativeConeT(2 * n)];
        cones.extend((!cone.is_empty()).then_some(SecondOrderConeT(cone.len())));
        for k in 0..n {
            let axis = |sign| (0..n).map(|l| if k == l { sign } else { 0.0 }).collect();
            constraints.extend([(axis(-1.0), 0.0), (axis(1.0), self.upper[k])]);
        }
        constraints.extend(cone.iter().map(|row| (row.clone(), 0.0)));
        let (mut a, b): (Vec<_>, Vec<_>) = constraints.into_iter().unzip();
        a.iter_mut().for_each(|row| row.resize(p.len(), 0.0));
        let settings = DefaultSettings {
            verbose: false,
            max_iter: 50,
            tol_gap_abs: tolerance,
            tol_gap_rel: tolerance,
            tol_feas: tolerance,
            ..DefaultSettings::default()
        };
        let mut solver =
            DefaultSolver::new(q, p, &CscMatrix::from(&a[..]), &b, &cones, settings).unwrap();
        solver.solve();
        let x = solver.solution.x.iter().zip(self.upper).map(|(x, &upper)| x.max(0.0).min(upper));
        let z = solver.solution.z.iter().map(|&z| if z.is_finite() { z } else { 0.0 });
        (x.collect(), z.collect())
    }
}

/// The rows of an F with `FᵀF = Q` up to rounding. There are as many as Q's rank.
fn pivoted_cholesky(q: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let negligible = 1e-14 * (0..q.len()).map(|i| q[i][i]).fold(0.0, f64::max);
    let (mut rest, mut factor) = (q.to_vec(), Vec::new());
    loop {
        let k = (0..q.len()).max_by(|&i, &j| rest[i][i].total_cmp(&rest[j][j])).unwrap();
        if rest[k][k] <= negligible {
            return factor;
        }
        let row = scaled(&rest[k], rest[k][k].sqrt().recip());
        for (rest, a) in rest.iter_mut().zip(&row) {
            rest.iter_mut().zip(&row).for_each(|(value, b)| *value -= a * b);
        }
        factor.push(row);
    }
}
