//! Linear regression by the primal solvers, and the L1 penalty: fits, files, calibration and searches.

use proptest::prelude::*;
use widemargin::{
    Classifier, FitOptions, Folds, Grid, Kernel, Loss, Multiclass, Penalty, Regressor, Solver,
    Stop, Svc, Svr,
};
use widemargin_testkit::strategies::{Dataset, Shape, log_uniform, seeded};
use widemargin_testkit::{self as testkit, Limits, Linear, LinearSvr};

use crate::support::checks::{alphas, assert_all_close, assert_close, coefficients};
use crate::support::inputs::{any_layout, linear, on_threads, pick, scaled, targets, weights_if};
use crate::support::reference::kernel_on;

fn svr() -> Svr {
    Svr::new().kernel(Kernel::linear())
}

fn l1() -> Svc {
    linear().loss(Loss::SquaredHinge).penalty(Penalty::L1)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_saved_regression_is_optimal(
        data in any_layout(2), c in log_uniform(1e-3..=1e3), epsilon in prop_oneof![Just(0.0), log_uniform(0.01..=3.0)], [is_weighted, is_squared, has_bias] in any::<[bool; 3]>(),
    ) {
        let (weights, y, loss) = (weights_if(&data, is_weighted), targets(&data), if is_squared { Loss::SquaredHinge } else { Loss::Hinge });
        let svr = svr().c(c).epsilon(epsilon).loss(loss).bias(has_bias);
        let model = svr.fit_with(&data.x, &y, FitOptions::new().sample_weights(&weights)).unwrap();
        let model = Regressor::from_bytes(&model.to_bytes().unwrap()).unwrap();
        prop_assert_eq!((model.loss(), model.has_bias()), (Some(loss), Some(has_bias)));

        let (machine, c) = (model.machine(0), &scaled(&weights, c));
        prop_assert!(matches!(machine.solver(), Some(Solver::Newton | Solver::Coordinate)));
        let u = coefficients(&machine, y.len());
        let found = LinearSvr { x: &data.x, y: &y, c, epsilon, is_squared, has_bias }.measure(&machine.weights().unwrap(), machine.bias(), &u);
        found.check(Limits::new(1e-3).gap(1e-5)).unwrap();
        assert_close(machine.certificate().dual_objective().unwrap(), found.dual, 1e-10 * found.primal);
        // The support vectors alone are an answer too, as SMO's are.
        if has_bias && !is_squared {
            let by_vectors = testkit::Svr { kernel: &kernel_on(model.kernel(), &data.x), y: &y, c };
            by_vectors.measure(&u, machine.bias(), epsilon).check(Limits::new(1e-3)).unwrap();
        }
    }

    #[test]
    fn every_saved_l1_machine_is_optimal(data in any_layout(3), c in log_uniform(1e-2..=1e2), is_weighted: bool, has_bias: bool) {
        let (weights, svc) = (weights_if(&data, is_weighted), l1().c(c).bias(has_bias).multiclass(Multiclass::OneVsRest));
        let bytes = svc.fit_with(&data.x, &data.classes, FitOptions::new().sample_weights(&weights)).unwrap().to_bytes().unwrap();
        prop_assert!(String::from_utf8_lossy(&bytes).contains(r#"format_version\":2"#));
        let model = Classifier::<usize>::from_bytes(&bytes).unwrap();
        prop_assert_eq!(model.penalty(), Some(Penalty::L1));
        for (class, machine) in model.machines().enumerate() {
            let y = Vec::from_iter(data.classes.iter().map(|&it| if it == class { 1.0 } else { -1.0 }));
            let problem = Linear { x: &data.x, y: &y, c: &scaled(&weights, c), is_squared: true, has_bias };
            let found = problem.measure_l1(&machine.weights().unwrap(), machine.bias(), &alphas(&machine, y.len()));
            found.check(Limits::new(1e-3).gap(1e-5)).unwrap();
            assert_close(machine.certificate().primal_objective().unwrap(), found.primal, 1e-10 * found.primal);
        }
    }
}

#[test]
fn a_search_along_c_gives_each_cell_its_own_fit() {
    let data = Dataset::generate(Shape::Overlapping, 200, 30, 2, 0.5, 1);
    let (x, y, classes) = (&data.x, &targets(&data), &data.classes);
    let (training, test): (Vec<usize>, Vec<usize>) = (0..y.len()).partition(|i| i % 3 > 0);
    let folds = &Folds::new([(training.clone(), test.clone())]).unwrap();
    let (grid, (own, others)) = (
        &Grid::new().c([0.1, 1.0, 10.0]).keep_decision_values(true),
        (pick(x, &training), pick(x, &test)),
    );

    let svc = l1().tolerance(1e-9);
    for cell in
        svc.cross_validate(x, classes, grid, FitOptions::new().folds(folds)).unwrap().cells()
    {
        let model = svc.clone().c(cell.c().unwrap()).fit(&own, &pick(classes, &training)).unwrap();
        assert_all_close(
            cell.decision_values(0).unwrap(),
            &model.decision_values(&others).unwrap(),
            1e-6,
        );
    }
    for svr in [svr(), svr().loss(Loss::SquaredHinge).bias(false)].map(|it| it.tolerance(1e-9)) {
        let grid = grid.clone().epsilon([0.0, 0.2]);
        for cell in svr.cross_validate(x, y, &grid, FitOptions::new().folds(folds)).unwrap().cells()
        {
            let model = svr
                .clone()
                .c(cell.c().unwrap())
                .epsilon(cell.epsilon().unwrap())
                .fit(&own, &pick(y, &training))
                .unwrap();
            assert_all_close(
                cell.decision_values(0).unwrap(),
                &model.predict(&others).unwrap(),
                1e-6,
            );
        }
    }
}

#[test]
fn the_spread_of_a_regressions_errors_is_that_of_smo() {
    let data = Dataset::generate(Shape::Overlapping, 200, 4, 2, 1.0, 1);
    let y = Vec::from_iter(targets(&data).into_iter().map(|y| y + 100.0));
    let spread = |solver| {
        svr()
            .solver(solver)
            .tolerance(1e-7)
            .probabilities(true)
            .fit(&data.x, &y)
            .unwrap()
            .laplace_scale()
            .unwrap()
    };
    assert_close(spread(Solver::Newton), spread(Solver::Smo), 1e-4);
}

#[test]
fn a_regression_that_smo_finishes_within_a_limit_is_still_finished() {
    let x = Vec::from_iter((0..20).map(|i| vec![f64::from(i)]));
    let y = Vec::from_iter(x.iter().map(|x| x[0]));
    let stop = |solver| {
        let svr = svr().solver(solver).max_iterations(2).accept_unfinished(true);
        svr.fit(&x, &y).unwrap().report().stop()
    };
    assert_eq!(
        [Solver::Newton, Solver::Smo, Solver::Auto].map(stop),
        [Stop::IterationLimit, Stop::Converged, Stop::Converged]
    );
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let data = Dataset::generate(Shape::Overlapping, 3000, 1500, 2, 0.03, 1);
    let y = targets(&data);
    let fit = || {
        [
            l1().fit(&data.x, &data.classes).unwrap().to_bytes().unwrap(),
            svr().fit(&data.x, &y).unwrap().to_bytes().unwrap(),
        ]
    };
    assert!(on_threads(1, fit) == on_threads(3, fit));
}

#[test]
fn what_these_machines_cannot_honour_is_refused() {
    for (outcome, cause) in [
        (linear().penalty(Penalty::L1).check(), "squared hinge"),
        (l1().kernel(Kernel::default()).check(), "linear kernel"),
        (l1().solver(Solver::Coordinate).check(), "Newton"),
        (l1().hard_margin().check(), "finite C"),
        (svr().solver(Solver::Newton).nu(0.5).check(), "only SMO takes nu"),
        (svr().solver(Solver::Smo).bias(false).check(), "without a bias"),
        (Svr::new().loss(Loss::SquaredHinge).check(), "linear kernel"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
