//! Training from a `Spool`, which keeps the rows on disk.

use std::ops::ControlFlow;

use widemargin::{Error, FitOptions, Multiclass, Progress, Solver, Spool, Stop, Svc};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::support::checks::assert_consistent;
use crate::support::inputs::{TWO_LABELS, linear, pick, two_rows, view};

#[test]
fn rows_sorted_by_class_reach_the_optimum() {
    // Enough values for several batches.
    let data = Dataset::generate(Shape::Overlapping, 60_000, 30, 3, 1.0, 1);
    let mut order: Vec<usize> = (0..data.x.len()).collect();
    order.sort_by_key(|&i| data.classes[i]);
    let weights: Vec<f64> = (0..data.x.len()).map(|i| (i % 3) as f64).collect();
    let mut spool = Spool::new().unwrap();
    for rows in order.chunks(7000) {
        let (x, y) = (pick(&data.x, rows), pick(&data.classes, rows));
        spool.push(&x, &y, Some(&pick(&weights, rows))).unwrap();
    }

    for scheme in [Multiclass::OneVsOne, Multiclass::OneVsRest] {
        let (svc, options) = (
            linear().c(0.1).multiclass(scheme),
            FitOptions::new().balanced().class_weights(&[(1, 2.0)]),
        );
        let exact = svc.fit_with(&data.x, &data.classes, options.sample_weights(&weights)).unwrap();
        let streamed = svc.epochs(10).fit_spool(&mut spool, options).unwrap();
        assert_consistent(&exact, &streamed);
        assert_eq!((streamed.report().stop(), streamed.features()), (Stop::Completed, 30));
        for (streamed, exact) in streamed.machines().zip(exact.machines()) {
            let [found, optimum] =
                [streamed, exact].map(|machine| machine.certificate().primal_objective().unwrap());
            assert!(found <= 1.002 * optimum, "{found} against {optimum}");
        }
    }
}

#[test]
fn a_refused_batch_leaves_the_spool_as_it_was() {
    let mut spool = Spool::new().unwrap();
    spool.push(&two_rows(), &TWO_LABELS, None).unwrap();
    assert!(spool.push(&view(&[[1.0, 2.0]]), &[1], None).is_err());
    assert!(spool.push(&view(&[[f64::NAN]]), &[1], None).is_err());
    assert!(spool.push(&view(&[[5.0], [6.0]]), &[7, 8], Some(&[1.0, -1.0])).is_err());
    assert_eq!(
        (spool.rows(), linear().fit_spool(&mut spool, FitOptions::new()).unwrap().classes()),
        (2, &TWO_LABELS[..])
    );
}

#[test]
fn refusals_and_limits() {
    let (mut spool, plain) = (Spool::new().unwrap(), FitOptions::new());
    assert!(matches!(linear().fit_spool(&mut spool, plain), Err(Error::TooFewClasses(0))));
    spool.push(&two_rows(), &TWO_LABELS, None).unwrap();
    for (svc, options) in [
        (Svc::new(), plain),
        (linear().solver(Solver::Newton), plain),
        (linear().hard_margin(), plain),
        (linear(), plain.sample_weights(&[1.0; 2])),
    ] {
        assert!(matches!(svc.fit_spool(&mut spool, options), Err(Error::Conflict(_))));
    }

    let cancel = |progress: &Progress| {
        if progress.iterations < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    for (svc, options, stop, has_gap) in [
        (linear(), plain.observer(&cancel), Stop::Cancelled, false),
        (linear().max_iterations(3), plain, Stop::IterationLimit, true),
    ] {
        let Err(Error::Unfinished(report)) = svc.fit_spool(&mut spool, options) else {
            panic!("{stop} is no error")
        };
        assert_eq!((report.stop(), report.relative_gap().is_some()), (stop, has_gap));
    }
}
