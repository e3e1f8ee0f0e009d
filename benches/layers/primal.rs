//! widemargin-primal: each method on tall and on wide data.

use criterion::Criterion;
use widemargin_primal::{Features, Method, Problem, Solver};
use widemargin_testkit::strategies::{Dataset, Shape};

pub fn solve(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("primal");
    for (shape, rows, columns, density) in
        [("tall", 20_000, 30, 1.0), ("wide", 3000, 10_000, 0.005)]
    {
        let data = Dataset::generate(Shape::Overlapping, rows, columns, 2, density, 1);
        let ((offsets, indices, values), y) = (data.csr(), data.signs());
        let x = Features::csr(&offsets, &indices, &values, columns).unwrap();
        let problem = Problem::new(&x, &y).unwrap().c(0.1);
        for (name, solver) in [
            ("newton", Solver::new().method(Method::Newton)),
            ("coordinate", Solver::new().method(Method::Coordinate)),
            ("subgradient", Solver::new().method(Method::Subgradient).epochs(10)),
        ] {
            group.bench_function(format!("{name}/{shape}"), |bench| {
                bench.iter(|| solver.solve(&problem).unwrap())
            });
        }
    }
}
