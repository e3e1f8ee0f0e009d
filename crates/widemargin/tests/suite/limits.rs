//! Fits that are refused, and fits that are cut short.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use widemargin::{
    Classifier, DataError, Error, Features, FitOptions, Gamma, IndexBase, Kernel, KernelError,
    Progress, Stop, Svc,
};
use widemargin_testkit::Svm;
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::support::checks::{alphas, assert_close};
use crate::support::inputs::{TWO_LABELS, linear, on_threads, two_rows, view};
use crate::support::reference::{kernel_on, magnitude, reference};

#[test]
fn bad_settings_and_weights_are_named() {
    let message = |svc: Svc, options| {
        svc.fit_with(&two_rows(), &TWO_LABELS, options).unwrap_err().to_string()
    };
    let plain = FitOptions::new();
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(message(linear().c(-bad.abs()), plain).starts_with("C must be"));
        assert!(message(linear().tolerance(bad), plain).starts_with("the tolerance must be"));
        assert!(message(linear().gap(bad), plain).starts_with("the gap must be"));
        assert!(message(Svc::new().kernel(Kernel::rbf(bad)), plain).starts_with("gamma must be"));
    }
    for (svc, options, cause) in [
        (Svc::new().kernel(Kernel::sigmoid(1.0, 0.0)).gap(0.1), plain, "positive semidefinite"),
        (linear(), plain.sample_weights(&[1.0]), "1 weights for 2 rows"),
        (linear(), plain.sample_weights(&[1.0, -1.0]), "a sample weight"),
        (linear(), plain.sample_weights(&[1.0, 0.0]), "at least two classes"),
        (linear().c(1e300), plain.sample_weights(&[1.0, 1e300]), "C times"),
        (linear(), plain.class_weights(&[(1, f64::NAN)]), "a class weight"),
        (linear(), plain.class_weights(&[(1, 1.0), (7, 2.0)]), "class weight number 2"),
        (linear(), plain.class_weights(&[(1, 1.0), (1, 2.0)]), "class weight number 2"),
    ] {
        assert!(message(svc, options).contains(cause), "{cause}");
    }
}

#[test]
fn bad_data_is_refused_in_training_and_in_prediction() {
    assert!(matches!(linear().fit(&two_rows(), &[1]), Err(Error::Length { .. })));
    assert!(matches!(linear().fit(&view(&[[0.0; 1]; 0]), &[0; 0]), Err(Error::TooFewClasses(0))));
    let is_nan_in_row_one =
        |error| matches!(error, Error::Data(DataError::NotFinite { row: 1, column: 0 }));
    for svc in [linear(), Svc::new()] {
        assert!(is_nan_in_row_one(svc.fit(&view(&[[0.0], [f64::NAN]]), &TWO_LABELS).unwrap_err()));
        let model = svc.fit(&two_rows(), &TWO_LABELS).unwrap();
        assert!(is_nan_in_row_one(model.predict(&[[0.0], [f64::INFINITY]]).unwrap_err()));
        assert!(matches!(
            model.predict_one(&[f64::NAN]),
            Err(Error::Data(DataError::NotFinite { .. }))
        ));
        assert!(matches!(model.predict(&[[0.0, 1.0]]), Err(Error::Data(DataError::Width { .. }))));
        assert!(matches!(
            model.predict_one(&[0.0, 1.0]),
            Err(Error::Data(DataError::Width { .. }))
        ));
        assert_eq!(model.predict(&[[0.0; 1]; 0]).unwrap(), [0; 0]);
    }
}

#[test]
fn rows_read_with_another_index_base_are_refused() {
    let x = |base| Features::dense(&[-1.0, 1.0], 2, 1).unwrap().indexed_from(base);
    let model = linear().fit(&x(IndexBase::Zero), &TWO_LABELS).unwrap();
    assert!(matches!(
        model.predict(&x(IndexBase::One)),
        Err(Error::IndexBase { expected: IndexBase::Zero })
    ));
}

#[test]
fn overflow_is_an_error_that_says_so() {
    let svc = Svc::new().kernel(Kernel::polynomial(40, 1.0, 0.0));
    let error = svc.fit(&view(&[[-1e10], [1e10]]), &TWO_LABELS).unwrap_err();
    assert!(
        matches!(error, Error::Kernel(KernelError::Overflow))
            && error.to_string().contains("overflow")
    );

    let model = svc.fit(&view(&[[0.5], [1.0]]), &TWO_LABELS).unwrap();
    assert!(model.predict_one(&[1e10]).unwrap_err().to_string().contains("overflow"));
    assert!(model.predict(&[[1e10]; 20]).unwrap_err().to_string().contains("overflow"));

    let not_finite = Kernel::custom(|x, z| if x.get(0) == z.get(0) { 1.0 } else { f64::NAN });
    assert!(matches!(
        Svc::new().kernel(not_finite).fit(&two_rows(), &TWO_LABELS),
        Err(Error::NotFinite)
    ));
}

#[test]
fn a_hopelessly_scaled_fit_ends_by_itself() {
    for (seed, gamma, coef0) in (0..12).flat_map(|seed| {
        [
            (seed, Gamma::Auto, 0.0),
            (seed, 1.0.into(), 0.0),
            (seed, 1.0.into(), 1.0),
            (seed, 0.03.into(), 1.0),
        ]
    }) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (x, y): (Vec<_>, Vec<_>) =
            (0..30).map(|_| (vec![100.0 * random.f64()], usize::from(random.bool()))).unzip();
        let kernel = Kernel::polynomial(4, gamma, coef0);
        let svc = Svc::new().kernel(kernel.clone()).c(100.0).max_iterations(10_000_000);
        match svc.fit(&x, &y) {
            Ok(model) => assert!(model.report().kkt_violation().unwrap() <= 1e-3),
            Err(error) => {
                let message = error.to_string();
                assert!(
                    message.starts_with("the fit stalled") && message.contains("scale"),
                    "{error}"
                );
                // A stall is justified only if the rounding of a decision value, whose 30 terms are each up to C times
                // a kernel value, can reach the tolerance.
                let largest = magnitude(&kernel.fitted(&x, None).unwrap(), &x);
                assert!(f64::EPSILON * 30.0 * 100.0 * largest >= 1e-3, "{error} at {largest:e}");
            }
        }
    }
}

#[test]
fn a_kernel_that_is_all_rounding_error_gives_no_certificate() {
    let svc = Svc::new().kernel(Kernel::polynomial(1, 1.0, 0.0)).accept_unfinished(true);
    let report = svc.fit(&view(&[[1.7e9], [1.7e9 + 2.0]]), &TWO_LABELS).unwrap().report();
    assert_eq!((report.stop(), report.relative_gap()), (Stop::Stalled, None));
}

#[test]
fn a_column_of_ids_is_refused_as_labels() {
    let (x, y): (Vec<_>, Vec<_>) = (0..200_000).map(|id| ([f64::from(id)], id)).unzip();
    assert!(matches!(Svc::new().fit(&view(&x), &y), Err(Error::TooManyClasses)));
}

#[test]
fn many_classes_work() {
    let (x, y): (Vec<_>, Vec<_>) = (0..300).map(|i| ([f64::from(i)], i / 2)).unzip();
    let model = linear().c(10.0).fit(&view(&x), &y).unwrap();
    assert_eq!((model.machines().len(), model.predict(&x).unwrap()), (150 * 149 / 2, y));
}

#[test]
fn an_unfinished_fit_is_an_error_unless_accepted() {
    let data = Dataset::generate(Shape::Overlapping, 300, 3, 2, 1.0, 1);
    for (svc, stop) in [
        (Svc::new().max_iterations(10), Stop::IterationLimit),
        (Svc::new().time_limit(Duration::ZERO), Stop::TimeLimit),
    ] {
        assert!(
            matches!(svc.fit(&data.x, &data.classes), Err(Error::Unfinished(report)) if report.stop() == stop)
        );
        let model = svc.accept_unfinished(true).fit(&data.x, &data.classes).unwrap();
        let reloaded = Classifier::<usize>::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(
            (reloaded.report().stop(), reloaded.predict(&data.x).unwrap().len()),
            (stop, 300)
        );
    }

    // An unfinished fit's certificate is still true.
    let model =
        Svc::new().max_iterations(10).accept_unfinished(true).fit(&data.x, &data.classes).unwrap();
    let (machine, kernel) = (model.machine(0), kernel_on(model.kernel(), &data.x));
    let found = Svm { kernel: &kernel, y: &data.signs(), c: &[1.0; 300] }
        .measure(&alphas(&machine, 300), machine.bias());
    assert_close(machine.certificate().primal_objective().unwrap(), found.primal, 1e-10);
    assert_close(machine.certificate().dual_objective().unwrap(), found.dual, 1e-10);
}

#[test]
fn cancelling_once_while_the_matrix_is_stored_stops_the_fit() {
    let (data, calls) =
        (Dataset::generate(Shape::Overlapping, 240, 3, 2, 1.0, 1), AtomicUsize::new(0));
    let y = Vec::from_iter((0..240).map(|i| i % 60));
    let observer = |_: &Progress| {
        if calls.fetch_add(1, Relaxed) == 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let outcome = Svc::new().fit_with(&data.x, &y, FitOptions::new().observer(&observer));
    assert!(matches!(outcome, Err(Error::Unfinished(report)) if report.stop() == Stop::Cancelled));
}

#[test]
fn cancelling_once_at_any_point_stops_all_work() {
    let data = Dataset::generate(Shape::Overlapping, 900, 3, 3, 1.0, 1);
    let values = AtomicUsize::new(0);
    let kernel = |i: usize, j: usize| {
        values.fetch_add(1, Relaxed);
        reference(&Kernel::rbf(1.0), &data.x[i], &data.x[j])
    };
    let x = Features::from_fn(900, 900, &kernel).unwrap();
    for cancel_at in [0, 5, 60] {
        let (calls, values_at_cancel) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let observer = |progress: &Progress| {
            assert!(progress.tasks == 3 && progress.tasks_done < 3);
            if calls.fetch_add(1, Relaxed) != cancel_at {
                return ControlFlow::Continue(());
            }
            values_at_cancel.store(values.load(Relaxed), Relaxed);
            ControlFlow::Break(())
        };
        let outcome = on_threads(1, || {
            Svc::new().kernel(Kernel::precomputed()).fit_with(
                &x,
                &data.classes,
                FitOptions::new().observer(&observer),
            )
        });
        assert!(
            matches!(outcome, Err(Error::Unfinished(report)) if report.stop() == Stop::Cancelled && report.kkt_violation().is_none())
        );
        assert_eq!(values.load(Relaxed), values_at_cancel.load(Relaxed));
    }
}
