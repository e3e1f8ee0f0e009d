//! A hard-margin fit gives the widest margin, or a witness that the classes are not separable.

use proptest::prelude::*;
use widemargin::{Classifier, Error, Features, FitOptions, Kernel, Solver, Stop, Svc, Witness};
use widemargin_testkit::strategies::{Dataset, Shape, seeded};

use crate::support::checks::{
    alphas, assert_close, assert_consistent, assert_widest, assert_witness,
};
use crate::support::inputs::{TWO_LABELS, any_layout, convex_kernels, linear, on_threads, view};
use crate::support::reference::kernel_on;
use crate::support::refusals::SMALLEST_MARGIN;

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn the_margin_is_the_widest_or_the_witness_is_true(data in any_layout(2), kernel in convex_kernels()) {
        let k = kernel_on(&kernel, &data.x);
        match Svc::new().kernel(kernel.clone()).hard_margin().fit(&data.x, &data.classes) {
            Ok(model) => assert_widest(&model, &k, &data.signs()),
            Err(Error::NotSeparable(witness)) => assert_witness(&witness, &k, &data.signs(), SMALLEST_MARGIN),
            Err(other) => panic!("{other}"),
        }
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn a_large_c_reaches_the_hard_margin(rows in 20..300_usize, columns in 1..40_usize, seed: u64) {
        let data = Dataset::generate(Shape::Separable, rows, columns, 2, 1.0, seed);
        let hard = linear().hard_margin().gap(1e-8).fit(&data.x, &data.classes).unwrap();
        let c = 2.0 * alphas(&hard.machine(0), rows).into_iter().sum::<f64>();
        assert_consistent(&hard, &linear().solver(Solver::Subgradient).c(c).epochs(300).fit(&data.x, &data.classes).unwrap());
        for solver in [Solver::Auto, Solver::Smo, Solver::Newton, Solver::Coordinate] {
            let soft = linear().solver(solver).c(c).gap(1e-8).fit(&data.x, &data.classes).unwrap();
            assert_consistent(&hard, &soft);
            assert_close(soft.machine(0).bias(), hard.machine(0).bias(), 1e-2);
        }
    }
}

fn witness<L: std::fmt::Debug>(outcome: Result<Classifier<L>, Error>) -> Witness {
    match outcome {
        Err(Error::NotSeparable(witness)) => witness,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_row_under_both_labels_is_its_own_witness() {
    let (x, y) = ([[1.0], [5.0], [2.0], [5.0]], [0, 0, 1, 1]);
    let error = Svc::new().hard_margin().fit(&view(&x), &y).unwrap_err();
    assert!(error.to_string().contains("rows 1 and 3") && error.to_string().contains("finite C"));
    let found = witness::<i32>(Err(error));
    assert_eq!(
        (found.negative(), found.positive(), found.width()),
        (&[(1, 1.0)][..], &[(3, 1.0)][..], 0.0)
    );

    let options = FitOptions::new().sample_weights(&[7.0, 0.0, 1.0, 1.0]);
    assert_eq!(
        linear().hard_margin().fit_with(&view(&x), &y, options).unwrap().support_rows(),
        [0, 2]
    );
}

#[test]
fn the_smallest_margin_is_a_share_of_the_radius() {
    for unit in [1e-6, 1.0, 1e6] {
        // The classes are 2e-5 apart along the second axis, in data of radius 1.
        let x = [[-1.0, 0.0], [1.0, 0.0], [0.0, 2e-5], [0.3, 0.5]]
            .map(|row| row.map(|value| unit * value));
        let fit =
            |share| linear().hard_margin().smallest_margin(share).fit(&view(&x), &[0, 0, 1, 1]);
        assert_close(fit(1e-5).unwrap().machine(0).margin().unwrap() / unit, 2e-5, 2e-8);
        assert!((2e-5..=0.3).contains(&(witness(fit(0.3)).width() / unit)));
    }
}

#[test]
fn a_precomputed_kernel_gives_a_margin_or_a_witness_too() {
    let svc = Svc::new().kernel(Kernel::precomputed().assume_positive_semidefinite()).hard_margin();
    assert_eq!(
        svc.fit(&view(&[[1.0, -1.0], [-1.0, 1.0]]), &TWO_LABELS).unwrap().machine(0).margin(),
        Some(2.0)
    );
    let constant = Features::from_fn(2, 2, &|_, _| 1.0).unwrap();
    assert!(witness(svc.fit(&constant, &TWO_LABELS)).width() < 1e-6);
}

#[test]
fn the_first_pair_that_overlaps_is_reported_on_any_number_of_threads() {
    let data = Dataset::generate(Shape::Overlapping, 2000, 2, 6, 1.0, 1);
    let [one, four] = [1, 4].map(|threads| {
        witness(on_threads(threads, || linear().hard_margin().fit(&data.x, &data.classes)))
    });
    assert_eq!(one, four);
}

#[test]
fn a_fit_that_is_cut_short_gives_neither_a_witness_nor_a_gap() {
    let data = Dataset::generate(Shape::Overlapping, 300, 30, 2, 1.0, 1);
    let svc = linear().hard_margin().max_iterations(2);
    assert!(matches!(svc.fit(&data.x, &data.classes), Err(Error::Unfinished(_))));
    let model = svc.accept_unfinished(true).fit(&data.x, &data.classes).unwrap();
    let model = Classifier::<usize>::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(
        (model.report().stop(), model.report().relative_gap(), model.c()),
        (Stop::IterationLimit, None, Some(f64::INFINITY))
    );
}
