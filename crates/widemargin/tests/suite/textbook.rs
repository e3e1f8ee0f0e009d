//! The values that any textbook gives, from every solver that applies.

use std::f64::consts::TAU;

use widemargin::{Classifier, Error, FitOptions, Kernel, Loss, Role, Row, Solver, Stop, Svc};

use crate::support::checks::{alphas, assert_close};
use crate::support::inputs::{TWO_LABELS, linear, two_rows, view};

/// For each solver: settings for a tight fit, the error to allow in `w` and `b`, and the error to allow in α.
fn solvers() -> [(Svc, f64, f64); 5] {
    let exact = |solver| (linear().solver(solver).gap(1e-12), 1e-6, 1e-5);
    let subgradient = (linear().solver(Solver::Subgradient).epochs(20_000), 1e-6, 1e-2);
    [
        exact(Solver::Auto),
        exact(Solver::Smo),
        exact(Solver::Newton),
        exact(Solver::Coordinate),
        subgradient,
    ]
}

#[track_caller]
fn assert_line<L>(model: &Classifier<L>, w: f64, b: f64, tolerance: f64) {
    assert_close(model.machine(0).weights().unwrap()[0], w, tolerance);
    assert_close(model.machine(0).bias(), b, tolerance * b.abs().max(1.0));
}

#[test]
fn two_points_two_apart() {
    let soft = solvers().into_iter().flat_map(|(svc, line, alpha)| {
        [0.5, 0.6, 1.0, 10.0, 1e3].map(|c| (svc.clone().c(c), line, alpha))
    });
    let hard = [linear().hard_margin(), linear().c(f64::INFINITY).solver(Solver::Smo)]
        .map(|svc| (svc, 1e-12, 1e-12));
    for (svc, line, alpha) in soft.chain(hard) {
        let model = svc.fit(&view(&[[0.0], [2.0]]), &TWO_LABELS).unwrap();
        assert_line(&model, 1.0, -1.0, line);
        assert_close(model.machine(0).margin().unwrap(), 2.0, 2.0 * line);
        alphas(&model.machine(0), 2).into_iter().for_each(|found| assert_close(found, 0.5, alpha));
    }
}

#[test]
fn no_solver_penalises_the_bias_or_depends_on_the_origin() {
    let defaults =
        [Solver::Auto, Solver::Smo, Solver::Subgradient, Solver::Newton, Solver::Coordinate]
            .map(|solver| linear().solver(solver));
    for svc in defaults.into_iter().chain([linear().hard_margin()]) {
        for origin in [100.0, 1.7e9] {
            let model = svc.fit(&view(&[[origin], [origin + 2.0]]), &TWO_LABELS).unwrap();
            assert_line(&model, 1.0, -1.0 - origin, 1e-5);
            assert_close(model.decision_values_one(&[origin + 1.0]).unwrap()[0], 0.0, 1e-5);
        }
    }
}

#[test]
fn one_far_row_changes_nothing() {
    for ((svc, tolerance, _), far) in
        solvers().iter().flat_map(|solver| [1e4, 1e8, 1e20].map(|far| (solver, far)))
    {
        let model = svc.fit(&view(&[[0.0], [2.0], [far]]), &[-1, 1, 1]).unwrap();
        assert_line(&model, 1.0, -1.0, *tolerance);
        assert!(model.machine(0).certificate().dual_objective().unwrap() <= 0.5 + 1e-12);
    }
    for x in [[[0.0], [-1e5], [2.0]], [[-1e5], [0.0], [2.0]]] {
        assert_line(&linear().hard_margin().fit(&view(&x), &[-1, -1, 1]).unwrap(), 1.0, -1.0, 1e-6);
    }
}

#[test]
fn a_bias_with_too_few_digits_is_not_certified() {
    let x = [[1e15], [1e15 + 0.375], [1e15 - 0.375]];
    for svc in solvers().map(|(svc, ..)| svc).into_iter().chain([linear().hard_margin()]) {
        let Err(Error::Unfinished(report)) = svc.fit(&view(&x), &[-1, 1, -1]) else {
            panic!("{svc:?}")
        };
        assert_eq!((report.stop(), report.relative_gap()), (Stop::Stalled, None));
    }
}

#[test]
fn no_solver_ignores_a_weight() {
    for (svc, tolerance, _) in solvers() {
        let fit = |options| svc.clone().c(0.1).fit_with(&two_rows(), &TWO_LABELS, options).unwrap();
        assert_line(&fit(FitOptions::new()), 0.2, 0.0, tolerance);
        assert_line(&fit(FitOptions::new().sample_weights(&[2.0, 2.0])), 0.4, 0.0, tolerance);
        assert_line(&fit(FitOptions::new().class_weights(&[(1, 3.0)])), 0.2, 0.8, tolerance);
        let options = FitOptions::new().sample_weights(&[0.0, 1.0, 1.0]);
        assert_eq!(
            svc.fit_with(&view(&[[-5.0], [-1.0], [1.0]]), &[-1, -1, 1], options)
                .unwrap()
                .support_rows(),
            [1, 2]
        );
    }
}

#[test]
fn no_solver_ignores_the_loss_or_the_bias() {
    let mut refusals = Vec::new();
    for (svc, tolerance, _) in solvers() {
        // ½w² + (1 − 0w)₊ + (1 − 2w)₊ is least at w = ½.
        assert_line(
            &svc.clone().bias(false).fit(&view(&[[0.0], [2.0]]), &TWO_LABELS).unwrap(),
            0.5,
            0.0,
            tolerance,
        );
        // ½w² + 2(1 − w)² is least at w = 0.8.
        match svc.loss(Loss::SquaredHinge).fit(&two_rows(), &TWO_LABELS) {
            Ok(model) => assert_line(&model, 0.8, 0.0, tolerance),
            Err(error) => refusals.push(error.to_string()),
        }
    }
    assert!(matches!(&refusals[..], [refusal] if refusal.contains("other than SMO")));
}

#[test]
fn a_given_hyperplane_has_its_margin_and_edges() {
    let model = Classifier::from_hyperplane(&[3.0, 4.0], -2.0, [-1, 1]).unwrap();
    let model = Classifier::<i32>::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(
        (model.machine(0).margin(), model.c(), model.report().to_string()),
        (Some(0.4), None, "given".into())
    );
    // Two points on 3x₁ + 4x₂ = 3, and two on 3x₁ + 4x₂ = 1.
    let edges = [[1.0, 0.0], [0.2, 0.6], [0.0, 0.25], [-1.0, 1.0]];
    assert!(
        model
            .explain(&edges, &[1, 1, -1, -1])
            .unwrap()
            .iter()
            .all(|placement| placement.role() == Role::Edge)
    );

    assert!(Classifier::from_hyperplane(&[f64::NAN], 0.0, [0, 1]).is_err());
    assert!(Classifier::from_hyperplane(&[1.0], 0.0, [1, 1]).is_err());
}

#[test]
fn slack_and_roles() {
    use Role::{Edge, Inside, Misclassified, Outside};
    let identity = Classifier::from_hyperplane(&[1.0], 0.0, [-1, 1]).unwrap();
    let explain = |f: &[f64], y: &[i32]| -> (Vec<f64>, Vec<Role>) {
        let placements = identity.explain(f.as_chunks::<1>().0, y).unwrap();
        placements.into_iter().map(|placement| (placement.slack(), placement.role())).unzip()
    };
    assert_eq!(
        explain(&[0.4, -0.5, 2.0], &[1; 3]),
        (vec![0.6, 1.5, 0.0], vec![Inside, Misclassified, Outside])
    );
    assert_eq!(
        explain(&[1.0, -1.8, -1.0, 2.5, 3.2], &[1, -1, -1, 1, 1]).1,
        [Edge, Outside, Edge, Outside, Outside]
    );
    assert_eq!(explain(&[0.0, 0.0], &[1, -1]).1, [Inside, Misclassified]);
    assert!(matches!(identity.explain(&two_rows(), &[1, 7]), Err(Error::UnknownLabel { row: 1 })));
}

#[test]
fn a_row_is_placed_by_each_machine_that_trains_on_its_class() {
    let (x, y) = ([[0.0], [2.0], [6.0]], ['a', 'b', 'c']);
    let placements = linear().hard_margin().fit(&view(&x), &y).unwrap().explain(&x, &y).unwrap();
    let found: Vec<_> =
        placements.iter().map(|placement| (placement.row(), placement.machine())).collect();
    assert_eq!(found, [(0, 0), (0, 1), (1, 0), (1, 2), (2, 1), (2, 2)]);
    assert!(placements.iter().all(|placement| placement.role() == Role::Edge));
}

#[test]
fn the_boundary_belongs_to_the_positive_class() {
    for (svc, ..) in solvers() {
        let model = svc.fit(&two_rows(), &TWO_LABELS).unwrap();
        let (w, b) = (model.machine(0).weights().unwrap(), model.machine(0).bias());
        assert_eq!(model.decision_values_one(&[-b / w[0]]).unwrap(), [0.0]);
        assert_eq!(model.predict_one(&[-b / w[0]]).unwrap(), &1);
    }
}

/// Rings of radius 1 and 2, turned by `phase`.
fn rings(phase: f64) -> (Vec<[f64; 2]>, Vec<bool>) {
    let point = |k: u32| {
        let (radius, angle) = (f64::from(1 + k % 2), TAU * (f64::from(k / 2) + phase) / 20.0);
        ([radius * angle.cos(), radius * angle.sin()], k % 2 == 1)
    };
    (0..40).map(point).unzip()
}

#[test]
fn rings_need_a_kernel() {
    let ((x, y), (new_x, new_y)) = (rings(0.0), rings(0.5));
    assert!(matches!(linear().hard_margin().fit(&view(&x), &y), Err(Error::NotSeparable(_))));

    let lift = |x: Row<'_>, z: Row<'_>| x.dot(z) + x.dot(x) * z.dot(z);
    let [rbf, lifted, narrow] = [
        Kernel::rbf_sigma(1.0),
        Kernel::custom(lift).assume_positive_semidefinite(),
        Kernel::rbf_sigma(0.001),
    ]
    .map(|kernel| Svc::new().kernel(kernel).hard_margin().fit(&view(&x), &y).unwrap());
    let correct = |model: &Classifier<bool>, x: &[[f64; 2]], y: &[bool]| {
        model.predict(x).unwrap().iter().zip(y).filter(|(found, y)| found == y).count()
    };
    assert_eq!([&rbf, &lifted, &narrow].map(|model| correct(model, &x, &y)), [40; 3]);
    assert_eq!([&rbf, &lifted].map(|model| correct(model, &new_x, &new_y)), [40; 2]);
    assert!(correct(&narrow, &new_x, &new_y) <= 20);
    // The lift puts the rings at heights 1 and 4.
    assert_close(lifted.machine(0).margin().unwrap(), 3.0, 3e-3);
}

#[test]
fn a_setting_that_cannot_be_honoured_is_refused() {
    let subgradient = || linear().solver(Solver::Subgradient);
    for (svc, cause) in [
        (Svc::new().solver(Solver::Newton), "linear kernel"),
        (Svc::new().solver(Solver::Coordinate), "linear kernel"),
        (Svc::new().solver(Solver::Subgradient), "linear kernel"),
        (Svc::new().loss(Loss::SquaredHinge), "linear kernel"),
        (Svc::new().epochs(5), "only the subgradient"),
        (linear().epochs(5), "only the subgradient"),
        (linear().solver(Solver::Coordinate).batch(5), "only the subgradient"),
        (subgradient().tolerance(1e-3), "tolerance"),
        (subgradient().epochs(0), "at least 1"),
        (subgradient().hard_margin(), "finite C"),
        (linear().hard_margin().loss(Loss::SquaredHinge), "no loss"),
        (linear().hard_margin().bias(false), "needs a bias"),
        (linear().hard_margin().smallest_margin(1.0), "between 0 and 1"),
        (linear().smallest_margin(0.1), "only the hard margin"),
        (Svc::new().kernel(Kernel::sigmoid(1.0, 0.0)).hard_margin(), "positive semidefinite"),
    ] {
        let message = svc.check().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn class_weights_leave_the_hard_margin_as_it_is() {
    let options = FitOptions::new().balanced().class_weights(&[(1, 7.0)]);
    let weighted = linear().hard_margin().fit_with(&two_rows(), &TWO_LABELS, options).unwrap();
    let plain = linear().hard_margin().fit(&two_rows(), &TWO_LABELS).unwrap();
    assert_eq!(weighted.to_bytes().unwrap(), plain.to_bytes().unwrap());
}
