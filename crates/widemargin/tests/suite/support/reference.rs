//! Kernels and scalings straight from their definitions, and Clarabel as a second QP solver.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, ZeroConeT};
use widemargin::{Family, Kernel, Scale};
use widemargin_testkit::kernels;

pub fn reference(kernel: &Kernel, x: &[f64], z: &[f64]) -> f64 {
    let (gamma, coef0) = (kernel.gamma().unwrap_or(f64::NAN), kernel.coef0().unwrap_or(f64::NAN));
    match kernel.family() {
        Family::Linear => kernels::linear(x, z),
        Family::Rbf => kernels::rbf(x, z, gamma),
        Family::Polynomial => kernels::polynomial(x, z, kernel.degree().unwrap(), gamma, coef0),
        Family::Sigmoid => kernels::sigmoid(x, z, gamma, coef0),
        other => panic!("no reference for {other:?}"),
    }
}

/// The size of the numbers that a kernel value is computed from. Its rounding error is proportional to this.
/// On wide or sparse rows, the RBF kernel is computed from terms as large as `γ‖x‖²`.
pub fn magnitude(kernel: &Kernel, x: &[Vec<f64>]) -> f64 {
    let exponent = kernel.gamma().filter(|_| kernel.family() == Family::Rbf).unwrap_or(0.0);
    x.iter()
        .map(|x| reference(kernel, x, x).abs() + exponent * kernels::linear(x, x))
        .fold(1.0, f64::max)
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

/// `minimise ½ xᵀQx + pᵀx` with `0 ≤ x ≤ upper`, and `a·x = b` for each `(a, b)` of `sums`.
pub struct BoxQp<'a> {
    pub q: &'a [Vec<f64>],
    pub p: &'a [f64],
    pub sums: Vec<(Vec<f64>, f64)>,
    pub upper: &'a [f64],
}

impl BoxQp<'_> {
    /// Clarabel's point, clamped to the box, and its multipliers, of which the sums' come first. It may not
    /// have converged, so the caller must judge the point for itself.
    pub fn solve(self, tolerance: f64) -> (Vec<f64>, Vec<f64>) {
        let (n, mut constraints) = (self.p.len(), self.sums);
        let cones = [ZeroConeT(constraints.len()), NonnegativeConeT(2 * n)];
        for k in 0..n {
            let axis = |sign| (0..n).map(|l| if k == l { sign } else { 0.0 }).collect();
            constraints.extend([(axis(-1.0), 0.0), (axis(1.0), self.upper[k])]);
        }
        let (a, b): (Vec<_>, Vec<_>) = constraints.into_iter().unzip();
        let settings = DefaultSettings {
            verbose: false,
            max_iter: 50,
            tol_gap_abs: tolerance,
            tol_gap_rel: tolerance,
            tol_feas: tolerance,
            ..DefaultSettings::default()
        };
        let (q, a) = (CscMatrix::from(self.q).to_triu(), CscMatrix::from(&a[..]));
        let mut solver = DefaultSolver::new(&q, self.p, &a, &b, &cones, settings).unwrap();
        solver.solve();
        let x = solver.solution.x.iter().zip(self.upper).map(|(x, &upper)| x.max(0.0).min(upper));
        let z = solver.solution.z.iter().map(|&z| if z.is_finite() { z } else { 0.0 });
        (x.collect(), z.collect())
    }
}
