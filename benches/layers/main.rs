//! Criterion benchmarks of each layer, on generated data. `cargo bench -p widemargin-benches -- qp`
//! runs one group.

mod data;
mod facade;
mod input;
mod kernel;
mod primal;
mod qp;

use criterion::Criterion;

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
