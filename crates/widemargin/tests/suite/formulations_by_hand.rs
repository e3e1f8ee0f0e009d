//! ν-SVC, regression and one-class on inputs whose answers are known, and in their edge cases.

use std::ops::ControlFlow;

use widemargin::{
    Classifier, Detector, Error, FitOptions, Kernel, Kind, Multiclass, OneClass, Regressor, Stop,
    Svc, Svr,
};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::support::checks::{assert_all_close, assert_close, coefficients};
use crate::support::inputs::{TWO_LABELS, linear, targets, two_rows, view};

fn linear_svr() -> Svr {
    Svr::new().kernel(Kernel::linear()).tolerance(1e-9)
}

#[test]
fn nu_on_two_rows_gives_their_hard_margin() {
    for nu in [1e-9, 0.1, 1.0] {
        let model = linear().nu(nu).fit(&view(&[[100.0], [102.0]]), &TWO_LABELS).unwrap();
        assert_close(model.machine(0).weights().unwrap()[0], 1.0, 1e-9);
        assert_close(model.machine(0).bias(), -101.0, 1e-7);
        assert_close(model.machine(0).matching_c().unwrap() * nu, 0.5, 1e-9);
    }
}

#[test]
fn regression_finds_the_flattest_line_in_the_tube() {
    let (x, y) = ([[0.0], [2.0], [4.0]], [1.0, 3.5, 6.0]);
    for svr in [linear_svr().epsilon(0.5), linear_svr().nu(1.0 / 6.0)] {
        let model = svr.fit(&view(&x), &y).unwrap();
        let found = [
            coefficients(&model.machine(0), 3),
            vec![model.machine(0).bias(), model.epsilon().unwrap()],
        ];
        assert_all_close(&found.concat(), &[-0.25, 0.0, 0.25, 1.5, 0.5], 1e-9);
    }
}

#[test]
fn regression_at_nu_one_has_no_tube() {
    let data = Dataset::generate(Shape::Duplicated, 100, 3, 2, 1.0, 1);
    let [by_nu, by_epsilon] = [Svr::new().nu(1.0), Svr::new().epsilon(0.0)]
        .map(|svr| svr.c(0.003).tolerance(1e-9).fit(&data.x, &targets(&data)).unwrap());
    assert_eq!(by_nu.epsilon(), Some(0.0));
    assert!(
        largest_difference(
            &by_nu.predict(&data.x).unwrap(),
            by_epsilon.predict(&data.x).unwrap(),
            |f| f
        ) < 1e-8
    );
}

#[test]
fn the_one_class_support_vectors_are_the_rows_nearest_the_origin() {
    let model =
        OneClass::new().kernel(Kernel::linear()).fit(&view(&[[1.0], [2.0], [3.0]])).unwrap();
    assert_eq!(coefficients(&model.machine(0), 3), [1.0, 0.5, 0.0]);
    assert_close(model.machine(0).bias(), -4.0, 1e-12);
    assert_eq!(model.predict(&[[1.9], [2.0], [2.1]]).unwrap(), [false, true, true]);
}

#[test]
fn too_large_a_nu_is_refused_at_once_with_its_limit() {
    let (x, y): (Vec<_>, Vec<_>) = (0..10).map(|i| ([f64::from(i)], i == 9)).unzip();
    let observer = |_: &_| panic!("the fit has started");
    let error = Svc::new()
        .nu(0.5)
        .fit_with(&view(&x), &y, FitOptions::new().observer(&observer))
        .unwrap_err();
    assert!(
        matches!(error, Error::NuTooLarge { limit: 0.2, .. }) && error.to_string().contains("0.2")
    );
    assert!(Svc::new().nu(0.2).fit(&view(&x), &y).is_ok());
    assert!(Svc::new().nu(1.0).fit_with(&view(&x), &y, FitOptions::new().balanced()).is_ok());

    let (svc, y) = (Svc::new().nu(0.7), [0, 0, 0, 1, 1, 1, 2, 2, 2, 2]);
    assert!(svc.fit(&view(&x), &y).is_ok());
    let against_the_rest = svc.multiclass(Multiclass::OneVsRest).fit(&view(&x), &y);
    assert!(matches!(against_the_rest, Err(Error::NuTooLarge { limit: 0.6, .. })));
}

#[test]
fn a_margin_that_collapses_is_named() {
    for kernel in [Kernel::linear(), Kernel::default(), Kernel::sigmoid(0.5, 0.0)] {
        let outcome = Svc::new()
            .kernel(kernel)
            .nu(0.5)
            .fit(&view(&[[1.0], [1.0], [2.0], [2.0]]), &[0, 1, 0, 1]);
        assert!(matches!(outcome, Err(Error::MarginCollapsed)), "{outcome:?}");
    }
    // The rows at ±1 are on the wrong side. Those at ±3 outweigh them once each class's α must sum to more than 4/3.
    let (x, y) = ([[-3.0], [-3.0], [1.0], [-1.0], [3.0], [3.0]], [0, 0, 0, 1, 1, 1]);
    assert!(matches!(linear().nu(0.44).fit(&view(&x), &y), Err(Error::MarginCollapsed)));
    assert_close(
        linear().nu(0.45).fit(&view(&x), &y).unwrap().machine(0).weights().unwrap()[0],
        1.0 / 3.0,
        1e-9,
    );
}

#[test]
fn a_far_row_does_not_make_a_margin_look_thin() {
    let mut data = Dataset::generate(Shape::Separable, 60, 2, 2, 1.0, 1);
    for svc in [linear().nu(0.3), linear().hard_margin()] {
        let [near, far] = [1e2, 1e6].map(|distance| {
            data.x[0] = vec![-distance, 0.0];
            svc.fit(&data.x, &data.classes).unwrap().machine(0).margin().unwrap()
        });
        assert_close(far / near, 1.0, 0.01);
    }
}

#[test]
fn support_vectors_are_not_kept_where_their_sum_would_cancel() {
    let (x, kept) = ([[1.7e9], [1.7e9 + 2.0]], linear().keep_support_vectors(true));
    assert!(kept.fit(&two_rows(), &TWO_LABELS).unwrap().support_vectors().is_some());
    assert_eq!(kept.fit(&view(&x), &TWO_LABELS).unwrap().decision_values(&x).unwrap(), [-1.0, 1.0]);
    let svr = Svr::new().kernel(Kernel::linear()).keep_support_vectors(true).epsilon(0.0);
    assert_eq!(svr.fit(&view(&x), &[3.0, 4.0]).unwrap().predict(&x).unwrap(), [3.0, 4.0]);
}

#[test]
fn one_class_at_nu_one_is_finite() {
    let x = [[0.0], [1.0], [3.0]];
    let model = OneClass::new().nu(1.0).fit(&view(&x)).unwrap();
    assert_eq!(coefficients(&model.machine(0), 3), [1.0; 3]);
    let highest = model.decision_values(&x).unwrap().into_iter().fold(f64::MIN, f64::max);
    assert_close(highest, 0.0, 1e-12);
}

#[test]
fn one_class_around_the_origin_has_no_boundary() {
    let error = OneClass::new()
        .probabilities(true)
        .kernel(Kernel::linear())
        .fit(&view(&[[-2.0], [-1.0], [1.0], [2.0]]))
        .unwrap_err();
    assert!(
        matches!(&error, Error::Unfinished(report) if report.stop() == Stop::Vanished),
        "{error}"
    );
}

#[test]
fn equal_targets_need_no_support_vectors() {
    for kernel in [Kernel::linear(), Kernel::default()] {
        let svr = Svr::new().kernel(kernel);
        for svr in
            [svr.clone(), svr.clone().epsilon(0.0), svr.clone().nu(0.5), svr.probabilities(true)]
        {
            let model = svr.fit(&view(&[[1.0], [2.0]]), &[5.0, 5.0]).unwrap();
            assert_eq!(model.support_rows(), [0; 0]);
            for bytes in [model.to_bytes().unwrap(), model.to_libsvm().unwrap().into_bytes()] {
                assert_eq!(
                    Regressor::from_bytes(&bytes).unwrap().predict(&[[1.0], [9.0]]).unwrap(),
                    [5.0; 2]
                );
            }
        }
    }
}

#[test]
fn support_vectors_keep_the_callers_row_numbers() {
    let (x, options) =
        ([[-5.0], [-1.0], [1.0]], FitOptions::new().sample_weights(&[0.0, 1.0, 1.0]));
    assert_eq!(
        linear_svr().fit_with(&view(&x), &[9.0, -1.0, 1.0], options).unwrap().support_rows(),
        [1, 2]
    );
    assert_eq!(OneClass::new().fit_with(&view(&x), options).unwrap().support_rows(), [1, 2]);
}

/// The largest difference between two sets of decision values, once the second is in the first's units.
fn largest_difference(a: &[f64], b: Vec<f64>, convert: impl Fn(f64) -> f64) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - convert(b)).abs()).fold(0.0, f64::max)
}

#[test]
fn small_units_are_solved_as_well_as_ordinary_ones() {
    let data = Dataset::generate(Shape::Overlapping, 200, 5, 2, 1.0, 3);
    let (x, y, tiny) = (&data.x, targets(&data), vec![1e-9; 200]);
    let light = FitOptions::new().sample_weights(&tiny);

    let svc = Svc::new().nu(0.5);
    let [plain, small] =
        [FitOptions::new(), FitOptions::new().sample_weights(&tiny)].map(|options| {
            svc.fit_with(x, &data.classes, options).unwrap().decision_values(x).unwrap()
        });
    assert!(largest_difference(&plain, small, |f| f) < 0.01);

    let [plain, small] = [FitOptions::new(), light]
        .map(|options| OneClass::new().fit_with(x, options).unwrap().decision_values(x).unwrap());
    assert!(largest_difference(&plain, small, |f| f * 1e9) < 0.05);

    for (svr, small) in
        [(Svr::new(), Svr::new().epsilon(1e-10)), (Svr::new().nu(0.5), Svr::new().nu(0.5))]
    {
        let plain = svr.fit(x, &y).unwrap().predict(x).unwrap();
        let shrunk: Vec<f64> = y.iter().map(|y| y * 1e-9).collect();
        let small = small.fit_with(x, &shrunk, light).unwrap().predict(x).unwrap();
        assert!(largest_difference(&plain, small, |f| f * 1e9) < 0.01);
        let raised: Vec<f64> = y.iter().map(|y| y + 1e9).collect();
        assert!(
            largest_difference(&plain, svr.fit(x, &raised).unwrap().predict(x).unwrap(), |f| f
                - 1e9)
                < 0.01
        );
    }
}

#[test]
fn invalid_settings_and_inputs_are_refused() {
    let y = [0.0, 1.0];
    for nu in [0.0, -0.5, 1.1, f64::NAN] {
        let checks =
            [Svc::new().nu(nu).check(), Svr::new().nu(nu).check(), OneClass::new().nu(nu).check()];
        assert!(checks.iter().all(|outcome| matches!(outcome, Err(Error::Setting { .. }))), "{nu}");
    }
    for outcome in [
        Svr::new().epsilon(-1.0).check(),
        Svr::new().c(f64::INFINITY).check(),
        Svr::new().fit(&two_rows(), &[0.0, f64::NAN]).map(drop),
    ] {
        assert!(matches!(outcome, Err(Error::Setting { .. })), "{outcome:?}");
    }
    for outcome in [
        Svc::new().nu(0.5).c(1.0).check(),
        linear().nu(0.5).solver(widemargin::Solver::Newton).check(),
        Svr::new().nu(0.5).epsilon(0.1).check(),
        Svr::new().fit_with(&two_rows(), &y, FitOptions::new().balanced()).map(drop),
    ] {
        assert!(matches!(outcome, Err(Error::Conflict(_))), "{outcome:?}");
    }
    assert!(matches!(Svr::new().fit(&two_rows(), &[1.0]), Err(Error::Length { .. })));
    assert!(matches!(Svr::new().fit(&two_rows(), &[-1e308, 1e308]), Err(Error::NotFinite)));
    let weightless = FitOptions::new().sample_weights(&[0.0; 2]);
    assert!(matches!(OneClass::new().fit_with(&two_rows(), weightless), Err(Error::NoRows)));

    let bytes = Svr::new().fit(&two_rows(), &y).unwrap().to_bytes().unwrap();
    assert!(matches!(Detector::from_bytes(&bytes), Err(Error::OtherKind(Kind::Svr))));
    assert!(matches!(Classifier::<i32>::from_bytes(&bytes), Err(Error::OtherKind(Kind::Svr))));
}

#[test]
fn every_kind_can_be_cancelled_and_held_to_a_limit() {
    let data = Dataset::generate(Shape::Overlapping, 300, 5, 2, 1.0, 3);
    let (x, y, cancel) = (&data.x, targets(&data), |_: &_| ControlFlow::Break(()));
    let stop = |outcome: Result<(), Error>| match outcome {
        Err(Error::Unfinished(report)) => report.stop(),
        other => panic!("{other:?}"),
    };
    let (svc, svr) = (Svc::new().nu(0.5).probabilities(true), Svr::new().probabilities(true));
    let (one_class, options) =
        (OneClass::new().probabilities(true), FitOptions::new().observer(&cancel));
    let cancelled = [
        svc.fit_with(x, &data.classes, FitOptions::new().observer(&cancel)).map(drop),
        svr.fit_with(x, &y, options).map(drop),
        one_class.fit_with(x, options).map(drop),
    ];
    assert_eq!(cancelled.map(stop), [Stop::Cancelled; 3]);
    let limited = [
        svc.max_iterations(3).fit(x, &data.classes).map(drop),
        svr.max_iterations(3).fit(x, &y).map(drop),
        one_class.max_iterations(3).fit(x).map(drop),
    ];
    assert_eq!(limited.map(stop), [Stop::IterationLimit; 3]);
}
