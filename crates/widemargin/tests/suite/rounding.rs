//! Fits that the precision of `f64` limits, and what a model holds when its fit has no solution.

use std::time::Duration;

use widemargin::{
    Error, Failure, FitOptions, Gamma, Kernel, Loss, Model, Multiclass, OneClass, Solver, Spool,
    Stop, Svc, Svr,
};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::support::checks::assert_close;
use crate::support::inputs::{linear, targets, view};
use crate::support::refusals::NuProblem;
use crate::support::saved_model::{Table, assert_true_to_the_file};

/// A CSV of numbers, whose last column is a target or a class of 0 or 1.
fn table(text: &str) -> Table {
    let numbers = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    let mut x: Vec<Vec<f64>> = text.lines().skip(1).map(numbers).collect();
    let targets: Vec<f64> = x.iter_mut().filter_map(Vec::pop).collect();
    Table { x, signs: targets.iter().map(|y| 2.0 * y - 1.0).collect(), targets }
}

fn classifier(svc: &Svc, table: &Table) -> Model {
    let model = svc.fit(&view(&table.x), &table.labels()).unwrap();
    assert_true_to_the_file(&Model::Classifier(model), table)
}

fn regression(svr: &Svr, table: &Table) -> Model {
    let model = svr.fit(&table.x, &table.targets).unwrap();
    assert_true_to_the_file(&Model::Regressor(model), table)
}

/// Eight rows of whole numbers up to 16, with arbitrary labels. A polynomial of high degree separates so few.
fn pixels(seed: u64) -> Table {
    let mut random = fastrand::Rng::with_seed(seed);
    let x = (0..8).map(|_| (0..8).map(|_| random.u8(0..=16).into()).collect()).collect();
    let targets = (0..8).map(|_| random.f64() * 4.0).collect();
    Table { x, signs: [-1.0, 1.0].repeat(4), targets }
}

#[test]
fn a_rounded_bias_keeps_its_stop_and_reports_its_true_gap() {
    let table = table(include_str!("../inputs/timestamps.csv"));
    for solver in [Solver::Auto, Solver::Coordinate] {
        let model = classifier(&linear().solver(solver), &table);
        let (report, certificate) = (model.report(), model.machine(0).certificate());
        assert_eq!(report.stop(), Stop::Converged);
        assert_close(certificate.dual_objective().unwrap(), 4.474643e-7, 1e-11);
        assert_eq!(report.is_limited_by_rounding(), report.relative_gap().unwrap() > 1e-5);
        let strict = classifier(&linear().solver(solver).gap(1e-9), &table).report();
        assert!(strict.stop() == Stop::Converged && strict.is_limited_by_rounding(), "{strict}");
    }
}

#[test]
fn a_slack_as_small_as_rounding_does_not_stall_a_fit() {
    let row = |line: &str| {
        let numbers = line.split([' ', ':']).step_by(2).map(|word| word.parse::<f64>().unwrap());
        let mut row: Vec<f64> = numbers.collect();
        (row.remove(0), row)
    };
    let (signs, x) = include_str!("../inputs/separable-poly.txt").lines().map(row).unzip();
    let kernel = Kernel::polynomial(5, 1.0, 0.0);
    for table in (0..60).map(pixels).chain([Table { x, signs, ..pixels(0) }]) {
        let svc = Svc::new().kernel(kernel.clone()).c(100.0);
        let [soft, hard] = [svc.clone(), svc.hard_margin()].map(|svc| classifier(&svc, &table));
        let margins = [&soft, &hard].map(|model| model.machine(0).margin().unwrap());
        assert_close(margins[0] / margins[1], 1.0, 1e-3);
        let tube = regression(&Svr::new().kernel(kernel.clone()).c(100.0), &table);
        for model in [soft, tube] {
            assert!(model.report().relative_gap().unwrap() <= 1e-2);
        }
    }
}

#[test]
fn a_hard_margin_that_rounding_hides_claims_no_gap() {
    let x = [651.703436, 846.832489, 855.06208, 723.693419, 395.963465, 357.14842, 737.7761345];
    let (x, y) = (x.map(|x| [-7_084_072_000.0 - x]), [0, 1, 1, 1, 0, 0, 1]);
    let svc = Svc::new().kernel(Kernel::polynomial(4, Gamma::Auto, 1.0)).hard_margin();
    let model = svc.accept_unfinished(true).fit(&view(&x), &y).unwrap();
    let report = model.report();
    assert_eq!(report.relative_gap(), None);
    assert!(report.stop() == Stop::Stalled || report.is_limited_by_rounding(), "{report}");
}

#[test]
fn one_class_converges_where_its_values_are_huge() {
    let mut table = pixels(1);
    table.x.iter_mut().flatten().for_each(|x| *x *= 1000.0);
    let settings = OneClass::new().kernel(Kernel::polynomial(3, 1.0, 0.0)).nu(0.4);
    let model = settings.fit(&table.x).unwrap();
    assert!(model.predict(&table.x).unwrap().iter().filter(|&&is_inlier| !is_inlier).count() <= 3);
    let model = assert_true_to_the_file(&Model::Detector(model), &table);
    assert!(model.report().relative_gap().unwrap() <= 1e-9);
}

#[test]
fn a_huge_column_does_not_hide_the_others_from_a_regression() {
    let table = table(include_str!("../inputs/population.csv"));
    let svr = Svr::new().kernel(Kernel::linear());
    for svr in [svr.clone(), svr.clone().nu(0.5), svr.keep_support_vectors(true)] {
        let Model::Regressor(model) = regression(&svr, &table) else { unreachable!() };
        let mean = table.targets.iter().sum::<f64>() / 30.0;
        let squares = |values: &[f64]| {
            values.iter().zip(&table.targets).map(|(f, y)| (f - y).powi(2)).sum::<f64>()
        };
        let r2 = 1.0 - squares(&model.predict(&table.x).unwrap()) / squares(&[mean; 30]);
        assert!(r2 > 0.98, "{r2}");
    }
}

#[test]
fn newtons_line_search_finds_the_corners_along_a_huge_column() {
    let table = table(include_str!("../inputs/population.csv"));
    for (epsilon, has_bias) in [(0.0, true), (0.0, false), (0.1, true), (0.1, false)] {
        let svr = Svr::new()
            .kernel(Kernel::linear())
            .solver(Solver::Newton)
            .epsilon(epsilon)
            .bias(has_bias);
        assert_eq!(regression(&svr, &table).report().stop(), Stop::Converged);
    }
}

#[test]
fn a_machine_that_never_started_is_the_best_constant() {
    let (x, y) = ([[0.0], [1.0], [2.0], [3.0]], [0, 0, 0, 1]);
    let svc = linear().time_limit(Duration::ZERO).accept_unfinished(true);
    for (svc, bias) in [
        (svc.clone(), -1.0),
        (svc.clone().kernel(Kernel::default()), -1.0),
        (svc.clone().loss(Loss::SquaredHinge), -0.5),
        (svc.clone().bias(false), 0.0),
    ] {
        assert_eq!(svc.fit(&view(&x), &y).unwrap().decision_values(&x).unwrap(), [bias; 4]);
    }
    let mut spool = Spool::new().unwrap();
    spool.push(&view(&x), &y, None).unwrap();
    let streamed = svc.fit_spool(&mut spool, FitOptions::new()).unwrap();
    assert_eq!(streamed.decision_values(&x).unwrap(), [-1.0; 4]);
    let svr = Svr::new().epsilon(0.0).time_limit(Duration::ZERO).accept_unfinished(true);
    let model = svr.fit(&view(&x[..3]), &[100.0, 107.0, 101.0]).unwrap();
    assert_eq!(model.predict_one(&[5.0]).unwrap(), 101.0);
}

#[test]
fn a_vanished_fit_has_no_figures() {
    let data = Dataset::generate(Shape::Overlapping, 200, 3, 2, 1.0, 1);
    let Err(Error::Unfinished(report)) =
        OneClass::new().kernel(Kernel::linear()).nu(0.1).fit(&data.x)
    else {
        panic!("the rows surround the origin")
    };
    assert_eq!(
        (report.stop(), report.relative_gap(), report.kkt_violation()),
        (Stop::Vanished, None, None)
    );
}

#[test]
fn a_nearly_linear_sigmoid_ends_at_once() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let x: Vec<Vec<f64>> =
            (0..54).map(|_| (0..1 + seed % 5).map(|_| random.f64() - 0.5).collect()).collect();
        let kernel = Kernel::sigmoid([1e-2, 1e-3, 1e-4][seed as usize % 3], -((seed % 2) as f64));
        let svc = Svc::new()
            .kernel(kernel.clone())
            .nu(0.5)
            .max_iterations(20_000)
            .accept_unfinished(true);
        let classes = &[0, 1].repeat(27);
        match svc.fit(&x, classes) {
            Ok(model) => assert_ne!(model.report().stop(), Stop::IterationLimit, "{seed}"),
            Err(error) => {
                let (kernel, x, weights, multiclass) =
                    (&kernel, &x, &[1.0; 54], Multiclass::OneVsOne);
                let problem =
                    NuProblem { kernel, x, classes, weights, multiclass, nu: 0.5, tolerance: 1e-3 };
                assert!(matches!(error, Error::MarginCollapsed), "{error}");
                assert!(problem.confirms(Failure::MarginCollapsed), "{seed}");
            }
        }
    }
}

/// C and ε are in the targets' units, so they shrink with them. Below 1/n, ν only scales the coefficients.
#[test]
fn tiny_targets_and_a_tiny_nu_take_no_more_steps() {
    let data = Dataset::generate(Shape::Separable, 300, 5, 2, 1.0, 1);
    let kernel = Kernel::rbf(Gamma::Auto);
    let regression = |unit: f64, nu: Option<f64>| {
        let y: Vec<f64> = targets(&data).iter().map(|y| unit * y).collect();
        let svr = Svr::new().kernel(kernel.clone()).c(10.0 * unit);
        let svr = if let Some(nu) = nu { svr.nu(nu) } else { svr.epsilon(0.1 * unit) };
        svr.fit(&data.x, &y).unwrap().report()
    };
    let classes = |nu| Svc::new().nu(nu).fit(&data.x, &data.classes).unwrap().report();
    let one_class = |nu| OneClass::new().nu(nu).fit(&data.x).unwrap().report();
    for [ordinary, tiny] in [
        [1.0, 1e-6].map(|unit| regression(unit, None)),
        [1.0, 1e-6].map(|unit| regression(unit, Some(0.5))),
        [3e-3, 1e-9].map(classes),
        [3e-3, 1e-9].map(one_class),
    ] {
        assert!(tiny.iterations() <= 2 * ordinary.iterations(), "{tiny:?} against {ordinary:?}");
    }
}
