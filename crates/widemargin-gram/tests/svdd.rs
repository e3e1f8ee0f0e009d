//! A machine that widemargin does not ship reaches its optimum through the adapter, by way of `f32`.

use proptest::prelude::*;
use widemargin_gram::Gram;
use widemargin_kernel::{Kernel, KernelMatrix};
use widemargin_qp::{Matrix, Problem, Solver};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, log_uniform, seeded};
use widemargin_testkit::{Limits, Qp, kernels};

/// Solves support vector data description on these rows, and checks it against the kernel's definition.
fn check(
    gram: &Gram<'_>,
    rows: &[usize],
    kernel: impl Fn(usize, usize) -> f64,
) -> widemargin_qp::Work {
    let (matrix, n) = (gram.submatrix(rows), rows.len());
    let q = Vec::from_iter(
        rows.iter().flat_map(|&i| rows.iter().map(move |&j| (i, j))).map(|(i, j)| kernel(i, j)),
    );
    let (lower, upper, total) = (vec![0.0; n], vec![1.0; n], 0.2 * n as f64);
    let p = Vec::from_iter((0..n).map(|k| -total * matrix.entry(k, k) / 2.0));
    let problem =
        Problem::new(&matrix).linear(p.clone()).bounds(lower.clone(), upper.clone()).sum(total);
    let solution = Solver::new().gap(1e-6).solve(&problem).unwrap();

    let oracle =
        Qp { q: &q, p: &p, lower: &lower, upper: &upper, group: &vec![Some(0); n], sums: &[total] };
    oracle
        .measure(solution.x(), solution.multipliers())
        .check(Limits::new(1e-3).gap(1e-6))
        .unwrap();
    solution.work()
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn on_any_rows_of_a_kernel_matrix(data in datasets(20..=200, 1..=30, 2, 0.5), gamma in log_uniform(1e-2..=3.0)) {
        // Some rows are left out, and some come twice.
        let (x, rows) = (&data.x, Vec::from_iter((0..data.x.len()).map(|i| i - usize::from(i % 5 == 1))));
        let gram = Gram::from(KernelMatrix::new(&Kernel::laplacian(gamma), x).unwrap());
        check(&gram, &rows, |i, j| kernels::laplacian(&x[i], &x[j], gamma));
        check(&Gram::new(&Kernel::tanimoto(), x).unwrap(), &rows, |i, j| kernels::tanimoto(&x[i], &x[j]));
    }
}

#[test]
fn a_large_fit_works_in_f32_and_skips_far_values() {
    let x = Dataset::generate(Shape::Overlapping, 2500, 2, 2, 1.0, 1).x;
    let gram = Gram::new(&Kernel::rbf(300.0), &x).unwrap();
    let rows = gram.ordered_rows();
    assert!(!rows.is_sorted() && gram.submatrix(&rows).density() < 0.5);
    assert!(check(&gram, &rows, |i, j| kernels::rbf(&x[i], &x[j], 300.0)).rough_rounds > 0);
}
