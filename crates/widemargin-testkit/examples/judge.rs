//! Judges a home-made solver, which tries every pair of rows in turn, as it converges.

use widemargin_testkit::strategies::{Dataset, Shape};
use widemargin_testkit::{Limits, Svm, kernels};

fn main() {
    let data = Dataset::generate(Shape::Overlapping, 30, 2, 2, 1.0, 7);
    let (y, c) = (data.signs(), [1.0; 30]);
    let k = |i: usize, j: usize| kernels::rbf(&data.x[i], &data.x[j], 1.0);
    let problem = Svm { kernel: &k, y: &y, c: &c };

    // In the signed variables u = α·y, a step moves weight from one row to another.
    let (mut u, rows) = ([0.0; 30], 0..30);
    let gradient = |u: &[f64], i: usize| rows.clone().map(|j| u[j] * k(i, j)).sum::<f64>() - y[i];
    let (lower, upper) = (|i: usize| y[i].min(0.0) * c[i], |i: usize| y[i].max(0.0) * c[i]);
    for sweep in 1..=8 {
        for (i, j) in
            rows.clone().flat_map(|i| rows.clone().map(move |j| (i, j))).filter(|(i, j)| i != j)
        {
            let newton = (gradient(&u, j) - gradient(&u, i)) / (2.0 - 2.0 * k(i, j));
            let step = newton.min(upper(i) - u[i]).min(u[j] - lower(j)).max(0.0);
            (u[i], u[j]) = (u[i] + step, u[j] - step);
        }
        let free: Vec<usize> =
            rows.clone().filter(|&i| lower(i) < u[i] && u[i] < upper(i)).collect();
        let bias = -free.iter().map(|&i| gradient(&u, i)).sum::<f64>() / free.len() as f64;

        let found = problem.measure(&u.map(f64::abs), bias);
        let verdict = found
            .check(Limits::new(1e-3).gap(1e-3))
            .map_or_else(|failure| failure.to_string(), |()| "optimal".into());
        println!("sweep {sweep}: {:.5} ≤ optimum ≤ {:.5}; {verdict}", found.dual, found.primal);
    }
}
