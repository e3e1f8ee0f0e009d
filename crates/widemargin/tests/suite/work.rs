//! Ceilings on counted work, so that a test fails if an optimisation stops working. No test measures time.
//!
//! Counts vary with the processor's rounding, so each ceiling is 1.3 to 1.5 times the largest count that was seen,
//! over the SIMD levels and over tiny changes to the data. If a change lowers a count, lower its ceiling too.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use widemargin::{FitOptions, Grid, Kernel, Progress, SimdLevel, Svc, Svr};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::support::inputs::{linear, targets};

const GAMMA: f64 = 0.5;

fn overlapping(rows: usize, columns: usize) -> Dataset {
    Dataset::generate(Shape::Overlapping, rows, columns, 2, 1.0, 1)
}

#[track_caller]
fn assert_at_every_level(ceiling: u64, count: &dyn Fn(SimdLevel) -> u64) {
    for level in SimdLevel::available() {
        let count = count(level);
        assert!(
            count <= ceiling,
            "the count is {count} at {level:?}, and the ceiling is {ceiling}"
        );
    }
}

#[track_caller]
fn assert_iterations(ceiling: u64, svc: &Svc, data: &Dataset) {
    assert_at_every_level(ceiling, &|level| {
        svc.clone().simd(level).fit(&data.x, &data.classes).unwrap().report().iterations()
    });
}

/// `train` is given settings with a custom RBF kernel, whose calls are counted.
#[track_caller]
fn assert_kernel_values(ceiling: u64, train: &dyn Fn(Svc)) {
    assert_at_every_level(ceiling, &|level| {
        let count = Arc::new(AtomicU64::new(0));
        let counter = Arc::clone(&count);
        let kernel = Kernel::custom(move |x, z| {
            counter.fetch_add(1, Relaxed);
            (-GAMMA * x.squared_distance(z)).exp()
        });
        train(Svc::new().kernel(kernel.assume_positive_semidefinite()).simd(level));
        count.load(Relaxed)
    });
}

#[test]
fn classification_takes_few_iterations() {
    assert_iterations(2300, &Svc::new().kernel(Kernel::rbf(GAMMA)), &overlapping(3000, 8));
}

/// Without Newton steps this takes over 400,000.
#[test]
fn newton_steps_keep_the_iterations_few_at_a_large_c() {
    assert_iterations(9000, &Svc::new().kernel(Kernel::rbf(GAMMA)).c(1e4), &overlapping(600, 4));
}

#[test]
fn regression_takes_few_iterations() {
    let (svr, data) = (Svr::new().kernel(Kernel::rbf(GAMMA)), overlapping(1500, 8));
    assert_at_every_level(2500, &|level| {
        svr.clone().simd(level).fit(&data.x, &targets(&data)).unwrap().report().iterations()
    });
}

/// `Auto` should choose Newton's method here. Coordinate descent takes over 400 iterations.
#[test]
fn a_linear_fit_on_few_columns_takes_few_iterations() {
    assert_iterations(28, &linear(), &overlapping(5000, 20));
}

/// Without the cache this takes 2.9 million.
#[test]
fn the_cache_saves_kernel_values() {
    let data = overlapping(1000, 8);
    assert_kernel_values(1_050_000, &|svc| {
        svc.c(100.0).fit(&data.x, &data.classes).unwrap();
    });
}

/// With a new cache for each fold this takes 2.8 million.
#[test]
fn the_folds_of_a_calibration_reuse_the_cache() {
    let data = overlapping(1000, 8);
    assert_kernel_values(1_800_000, &|svc| {
        svc.c(10.0).probabilities(true).fit(&data.x, &data.classes).unwrap();
    });
}

/// By themselves these 190 machines would compute 730,000 values.
#[test]
fn very_small_machines_share_a_stored_matrix() {
    let (data, y) = (overlapping(600, 8), Vec::from_iter((0..600).map(|i| i % 20)));
    assert_kernel_values(270_000, &|svc| drop(svc.fit(&data.x, &y).unwrap()));
}

fn search_over_c(svc: Svc) {
    let (data, grid) =
        (overlapping(500, 8), Grid::new().c([0.25, 0.5, 1.0, 2.0, 4.0, 8.0]).folds(3));
    let scores = svc.cross_validate(&data.x, &data.classes, &grid, FitOptions::new()).unwrap();
    assert!(scores.cells().iter().all(|cell| cell.failure().is_none()));
}

/// No row is on its bound from the first C on, so the later cells never start the solver, which would report its progress.
#[test]
fn a_search_keeps_a_machine_that_a_larger_c_cannot_change() {
    let data = Dataset::generate(Shape::Separable, 300, 4, 2, 1.0, 1);
    let reports = |c: &[f64]| {
        let (count, grid) = (AtomicU64::new(0), Grid::new().c(c.to_vec()).folds(3));
        let observer = |progress: &Progress| {
            count.fetch_add(progress.violation.is_some().into(), Relaxed);
            ControlFlow::Continue(())
        };
        let (svc, options) =
            (Svc::new().kernel(Kernel::rbf(GAMMA)), FitOptions::new().observer(&observer));
        svc.cross_validate(&data.x, &data.classes, &grid, options).unwrap();
        count.into_inner()
    };
    let first = reports(&[1e4]);
    assert!(first > 0 && reports(&[1e4, 1e5, 1e6]) == first);
}

/// With only a cache for each fold this takes 420,000.
#[test]
fn a_search_stores_the_kernel_matrix() {
    assert_kernel_values(405_000, &search_over_c);
}

/// A stored matrix would hide the solver's work, so this budget is too small for one. If each C starts from zero,
/// this takes over 2 million.
#[test]
fn a_search_starts_each_c_from_the_last_solution() {
    assert_kernel_values(1_750_000, &|svc| search_over_c(svc.memory(1_900_000)));
}
