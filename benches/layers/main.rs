//! Criterion benchmarks of each layer, on generated data. `cargo bench -p widemargin-benches -- qp`
//! runs one group.

mod facade;
mod input;
mod kernel;
mod primal;
mod qp;

use criterion::Criterion;
use widemargin_testkit::strategies::{Dataset, Shape};

/// One data set for each of the kernel crate's paths.
fn layouts(rows: usize) -> [(&'static str, Dataset); 4] {
    [
        ("narrow", 16, 1.0),
        ("wide", 512, 1.0),
        ("sparse-narrow", 120, 0.1),
        ("sparse-wide", 5000, 0.01),
    ]
    .map(|(name, columns, density)| {
        (name, Dataset::generate(Shape::Overlapping, rows, columns, 2, density, 1))
    })
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    input::views(&mut criterion);
    input::text(&mut criterion);
    kernel::products(&mut criterion);
    qp::solve(&mut criterion);
    primal::solve(&mut criterion);
    facade::fit_and_predict(&mut criterion);
    criterion.final_summary();
}
