//! The hard margin ends with the widest machine, or with a witness that there is none.

use proptest::prelude::*;
use widemargin::{Classifier, Error, Features, FitOptions, Kernel, Solver, Stop, Svc, Witness};
use widemargin_testkit::strategies::{Dataset, Shape, seeded};
use widemargin_testkit::{Limits, Svm, hull_distance};

use crate::agreement::assert_consistent;
use crate::support::checks::{
    T, alphas, any_layout, assert_close, convex_kernels, linear, reference,
};

/// Checks a witness by kernel values alone, and that its width is below `share` of the data's radius.
pub fn assert_witness(
    witness: &Witness,
    kernel: &dyn Fn(usize, usize) -> f64,
    y: &[f64],
    share: f64,
) {
    let distance = hull_distance(kernel, y, witness.negative(), witness.positive()).unwrap();
    let over_rows =
        |value: &dyn Fn(usize) -> f64| (0..y.len()).map(value).fold(0.0, f64::max).sqrt();
    let rounding = 1e-7 * over_rows(&|i| kernel(i, i));
    // The radius is at most the distance from any row to the one furthest from it.
    let radius = over_rows(&|i| kernel(i, i) + kernel(0, 0) - 2.0 * kernel(i, 0));
    assert!(distance <= witness.width() + rounding, "{distance} against {witness:?}");
    assert!(
        witness.width() <= share * radius + 4.0 * rounding,
        "{witness:?} at a radius of {radius}"
    );
}

/// Checks that no row is inside the margin, and that α proves it the widest.
pub fn assert_widest<L>(model: &Classifier<L>, kernel: &dyn Fn(usize, usize) -> f64, y: &[f64]) {
    let (machine, certificate) = (model.machine(0), model.machine(0).certificate());
    let alpha = alphas(&machine, y.len());
    let alpha_sum: f64 = alpha.iter().sum();
    let rounding =
        1e-14 * (1.0 + alpha_sum * (0..y.len()).map(|i| kernel(i, i)).fold(0.0, f64::max));
    // With no α at C, the conditions are those of the hard margin.
    let problem = Svm { kernel, y, c: &vec![2.0 * alpha_sum; y.len()] };
    let found = problem.measure(&alpha, machine.bias());
    found.check(Limits::new(1e-3 + rounding)).unwrap();
    let values = problem.decision_values(&alpha, machine.bias());
    assert!(values.iter().zip(y).all(|(f, y)| y * f >= 1.0 - rounding));

    let half_square = alpha_sum - found.dual;
    assert_close(certificate.dual_objective().unwrap(), found.dual, rounding * alpha_sum);
    assert_close(certificate.primal_objective().unwrap(), half_square, rounding * alpha_sum);
    assert_close(certificate.kkt_violation().unwrap(), found.stationarity, rounding);
    assert_close(2.0 / machine.margin().unwrap().powi(2), half_square, rounding * alpha_sum);
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn every_answer_checks_out(data in any_layout(2), kernel in convex_kernels()) {
        let k = |i: usize, j: usize| reference(&kernel, &data.x[i], &data.x[j]);
        match Svc::new().kernel(kernel.clone()).hard_margin().fit(&data.x, &data.classes) {
            Ok(model) => assert_widest(&model, &k, &data.signs()),
            Err(Error::NotSeparable(witness)) => assert_witness(&witness, &k, &data.signs(), 1e-4),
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
    let error = Svc::new().hard_margin().fit(&x, &y).unwrap_err();
    assert!(error.to_string().contains("rows 1 and 3") && error.to_string().contains("finite C"));
    let found = witness::<i32>(Err(error));
    assert_eq!(
        (found.negative(), found.positive(), found.width()),
        (&[(1, 1.0)][..], &[(3, 1.0)][..], 0.0)
    );

    let options = FitOptions::new().sample_weights(&[7.0, 0.0, 1.0, 1.0]);
    assert_eq!(linear().hard_margin().fit_with(&x, &y, options).unwrap().support_rows(), [0, 2]);
}

#[test]
fn the_smallest_margin_is_a_share_of_the_radius() {
    for unit in [1e-6, 1.0, 1e6] {
        // The classes are 2e-5 apart along the second axis, in data of radius 1.
        let x = [[-1.0, 0.0], [1.0, 0.0], [0.0, 2e-5], [0.3, 0.5]]
            .map(|row| row.map(|value| unit * value));
        let fit = |share| linear().hard_margin().smallest_margin(share).fit(&x, &[0, 0, 1, 1]);
        assert_close(fit(1e-5).unwrap().machine(0).margin().unwrap() / unit, 2e-5, 2e-8);
        assert!((2e-5..=0.3).contains(&(witness(fit(0.3)).width() / unit)));
    }
}

#[test]
fn a_precomputed_kernel_has_hulls_too() {
    let svc = Svc::new().kernel(Kernel::precomputed().assume_positive_semidefinite()).hard_margin();
    assert_eq!(svc.fit(&[[1.0, -1.0], [-1.0, 1.0]], &T.1).unwrap().machine(0).margin(), Some(2.0));
    let constant = Features::from_fn(2, 2, &|_, _| 1.0).unwrap();
    assert!(witness(svc.fit(&constant, &T.1)).width() < 1e-6);
}

#[test]
fn the_first_pair_that_overlaps_is_reported_on_any_number_of_threads() {
    let data = Dataset::generate(Shape::Overlapping, 2000, 2, 6, 1.0, 1);
    let [one, four] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        witness(pool.install(|| linear().hard_margin().fit(&data.x, &data.classes)))
    });
    assert_eq!(one, four);
}

#[test]
fn a_search_that_is_cut_short_claims_neither() {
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
