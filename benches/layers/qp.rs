//! widemargin-qp on stored matrices, so that only the optimiser is timed.

use criterion::Criterion;
use widemargin_qp::{Dense, Problem, Solver};
use widemargin_testkit::strategies::{RandomQp, Shape};

pub fn solve(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("qp");
    for (name, shape) in [
        ("full-rank", Shape::Separable),
        ("low-rank", Shape::Overlapping),
        ("badly-scaled", Shape::BadlyScaled),
    ] {
        let random = RandomQp::generate(shape, 800, 2, 1);
        let qp = random.as_qp();
        let matrix = Dense::new(qp.q).unwrap();
        let problem = Problem::new(&matrix)
            .linear(qp.p)
            .bounds(qp.lower, qp.upper)
            .groups(qp.sums, |i| qp.group[i]);
        group.bench_function(name, |bench| bench.iter(|| Solver::new().solve(&problem).unwrap()));
    }
}
