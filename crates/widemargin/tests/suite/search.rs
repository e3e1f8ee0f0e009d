//! A search gives the same values as cold fits: separate ones of each cell and fold, with no warm start. A cell
//! that fails does not end it.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use widemargin::{
    Cell, Error, Failure, Features, FitOptions, Folds, Grid, Kernel, Metric, Multiclass, Progress,
    Scale, Scores, Solver, Stop, Svc, Svr,
};
use widemargin_testkit::kernels;
use widemargin_testkit::strategies::{Dataset, Shape, datasets, seeded};

use crate::support::checks::assert_close;
use crate::support::inputs::{
    convex_kernels, linear, on_threads, pick, repeated_rows, scaled, targets, view, weights_if,
};
use crate::support::reference::scaled_by_hand;
use crate::support::refusals::{NuProblem, failure_of};

const TIGHT: f64 = 1e-9;

/// Narrow, wide enough for a stored matrix, and sparse.
fn layouts(classes: usize) -> impl Strategy<Value = Dataset> {
    prop_oneof![
        datasets(90..=160, 5..=12, classes, 1.0),
        datasets(90..=130, 100..=120, classes, 1.0),
        datasets(90..=160, 30..=60, classes, 0.12),
    ]
}

fn scales() -> impl Strategy<Value = Scale> {
    select(&[Scale::None, Scale::None, Scale::Standard, Scale::MinMax, Scale::MaxAbs][..])
}

fn kernel_pairs() -> impl Strategy<Value = [Kernel; 2]> {
    (convex_kernels(), prop_oneof![3 => convex_kernels(), 1 => Just(Kernel::default())])
        .prop_map(Into::into)
}

/// Fits a cell on a copy of the training rows, and gives the decision values of the test rows.
type ColdFit<'a> = dyn Fn(&Cell, &[usize], &[usize]) -> Result<Vec<f64>, Error> + 'a;

/// `confirms` says whether a cell has cause to fail in some way on some training rows.
fn assert_equals_cold_fits(
    scores: &Scores,
    cold: &ColdFit<'_>,
    confirms: &dyn Fn(&Cell, &[usize], Failure) -> bool,
) {
    let stalled = Failure::Unfinished(Stop::Stalled);
    for cell in scores.cells() {
        let mut first_failure = None;
        for (fold, (training, test)) in scores.folds().iter().enumerate() {
            let failure = match (cell.decision_values(fold), cold(cell, &training, &test)) {
                (Some(warm), Ok(cold)) => {
                    assert_eq!(warm.len(), cold.len());
                    warm.iter().zip(cold).for_each(|(&warm, cold)| {
                        assert_close(warm, cold, 1e-5 * (1.0 + cold.abs()))
                    });
                    continue;
                }
                (None, Err(error)) => failure_of(&error),
                // At the limit of `f64`, the start decides whether a fit stalls. No other failure depends on it.
                (None, Ok(_)) => stalled,
                (Some(_), Err(error)) => {
                    assert_eq!(failure_of(&error), stalled);
                    stalled
                }
            };
            assert!(confirms(cell, &training, failure), "not confirmed in fold {fold}: {failure}");
            if cell.decision_values(fold).is_none() {
                first_failure = first_failure.or(Some(failure));
            }
        }
        assert_eq!(cell.failure(), first_failure);
        assert!(first_failure.is_none() || cell.mean().is_none());
    }
}

/// Each row's sample weight times its class's weight, with balanced classes and a further factor on class 0.
fn balanced_weights(classes: &[usize], weights: &[f64], first_factor: f64) -> Vec<f64> {
    let total = |class| {
        classes.iter().zip(weights).filter(|(k, _)| **k == class).map(|(_, w)| w).sum::<f64>()
    };
    let factor = |class| if class == 0 { first_factor } else { 1.0 } / total(class);
    let weight =
        |(&class, &weight): (&usize, &f64)| if weight > 0.0 { weight * factor(class) } else { 0.0 };
    classes.iter().zip(weights).map(weight).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn held_out_values_match_cold_fits_in_classification(
        data in prop_oneof![layouts(2), layouts(3)], kernels in kernel_pairs(), scale in scales(),
        multiclass in select(&[Multiclass::OneVsOne, Multiclass::OneVsRest][..]),
        memory in select(&[400_000, 1 << 30][..]), by_nu: bool, is_weighted: bool,
    ) {
        let weights = weights_if(&data, is_weighted);
        let solver = if memory < 1 << 30 { Solver::Smo } else { Solver::Auto };
        let svc = Svc::new().scale(scale).multiclass(multiclass).solver(solver).tolerance(TIGHT).gap(100.0 * TIGHT).memory(memory);
        let grid = Grid::new().kernels(kernels).folds(3).keep_decision_values(true);
        let grid = if by_nu { grid.nu([0.1, 0.3, 0.5]) } else { grid.c([0.03, 0.3, 1.0, 4.0]) };
        let options = || if is_weighted { FitOptions::new().balanced().class_weights(&[(0, 1.5)]) } else { FitOptions::new() };
        let scores = svc.cross_validate(&data.x, &data.classes, &grid, options().sample_weights(&weights)).unwrap();
        assert_equals_cold_fits(&scores, &|cell, training, test| {
            let svc = svc.clone().kernel(cell.kernel().clone());
            let svc = cell.nu().map_or_else(|| svc.clone().c(cell.c().unwrap()), |nu| svc.clone().nu(nu));
            let (x, y, weights) = (pick(&data.x, training), pick(&data.classes, training), pick(&weights, training));
            svc.fit_with(&x, &y, options().sample_weights(&weights))?.decision_values(&pick(&data.x, test))
        }, &|cell, training, failure| {
            let (x, classes, weights) = (pick(&data.x, training), &pick(&data.classes, training), pick(&weights, training));
            // The weights are multiples of ¼.
            let x = &scaled_by_hand(scale, &pick(&x, &repeated_rows(&scaled(&weights, 4.0))), &x);
            let kernel = &cell.kernel().fitted(x, Some(&weights)).unwrap();
            let weights = &if is_weighted { balanced_weights(classes, &weights, 1.5) } else { weights };
            cell.nu().is_some_and(|nu| NuProblem { kernel, x, classes, weights, multiclass, nu, tolerance: TIGHT }.confirms(failure))
        });
    }

    #[test]
    fn held_out_values_match_cold_fits_up_to_the_largest_usual_c(data in datasets(90..=200, 2..=6, 2, 1.0), gamma in select(&Grid::USUAL_GAMMA[3..])) {
        let svc = Svc::new().scale(Scale::MinMax).kernel(Kernel::rbf(gamma)).tolerance(TIGHT).gap(1e-5);
        let grid = Grid::new().c(Grid::USUAL_C).folds(2).keep_decision_values(true);
        let scores = svc.cross_validate(&data.x, &data.classes, &grid, FitOptions::new()).unwrap();
        prop_assert!(scores.cells().iter().all(|cell| cell.mean().is_some()));
        assert_equals_cold_fits(&scores, &|cell, training, test| {
            let model = svc.clone().c(cell.c().unwrap()).fit(&pick(&data.x, training), &pick(&data.classes, training))?;
            model.decision_values(&pick(&data.x, test))
        }, &|_, _, _| false);
    }

    #[test]
    fn held_out_values_match_cold_fits_in_regression(
        data in layouts(2), kernels in kernel_pairs(), scale in scales(), by_nu: bool, is_weighted: bool,
    ) {
        let (y, weights) = (targets(&data), weights_if(&data, is_weighted));
        let svr = Svr::new().scale(scale).tolerance(TIGHT).gap(100.0 * TIGHT);
        let grid = Grid::new().kernels(kernels).folds(3).keep_decision_values(true).c([0.05, 0.3, 2.0]);
        let grid = if by_nu { grid.nu([0.23, 0.61]) } else { grid.epsilon([0.02, 0.2]) };
        let scores = svr.cross_validate(&data.x, &y, &grid, FitOptions::new().sample_weights(&weights)).unwrap();
        assert_equals_cold_fits(&scores, &|cell, training, test| {
            let svr = svr.clone().kernel(cell.kernel().clone()).c(cell.c().unwrap());
            let svr = cell.nu().map_or_else(|| svr.clone().epsilon(cell.epsilon().unwrap()), |nu| svr.clone().nu(nu));
            let (x, y, weights) = (pick(&data.x, training), pick(&y, training), pick(&weights, training));
            svr.fit_with(&x, &y, FitOptions::new().sample_weights(&weights))?.predict(&pick(&data.x, test))
        }, &|_, _, _| false);
    }
}

/// Trains on two rows that give `f(x) = x`, and scores the test rows, each `(x, label, weight)`.
fn score_of(metric: Metric, test: &[(f64, i32, f64)]) -> Result<f64, Error> {
    let rows = [&[(-1.0, 0, 1.0), (1.0, 1, 1.0)], test].concat();
    let (x, weights): (Vec<[f64; 1]>, Vec<f64>) = rows.iter().map(|row| ([row.0], row.2)).unzip();
    let folds = Folds::new([(vec![0, 1], (2..rows.len()).collect())])?;
    let (y, grid) = (Vec::from_iter(rows.iter().map(|row| row.1)), Grid::new().metric(metric));
    let scores = if matches!(metric, Metric::Rmse | Metric::R2) {
        let y: Vec<f64> =
            (0..).zip(y).map(|(k, y)| if k < 2 { x[k][0] } else { y.into() }).collect();
        let options = FitOptions::new().folds(&folds).sample_weights(&weights);
        Svr::new().kernel(Kernel::linear()).epsilon(0.0).c(10.0).cross_validate(
            &view(&x),
            &y,
            &grid,
            options,
        )
    } else {
        let options = FitOptions::new().folds(&folds).sample_weights(&weights);
        Svc::new().kernel(Kernel::linear()).solver(Solver::Smo).cross_validate(
            &view(&x),
            &y,
            &grid,
            options,
        )
    };
    Ok(scores?.cells()[0].mean().unwrap())
}

#[test]
fn the_metrics_are_as_worked_out_by_hand() {
    // Class 0 has weight 4, of which 3 is right. Class 1 has 2, of which 1 is.
    let test = [(-2.0, 0, 3.0), (0.5, 0, 1.0), (-0.5, 1, 1.0), (0.5, 1, 1.0), (9.0, 0, 0.0)];
    for (metric, expected) in [
        (Metric::Accuracy, 4.0 / 6.0),
        (Metric::BalancedAccuracy, (0.75 + 0.5) / 2.0),
        (Metric::MacroF1, (6.0 / 8.0 + 2.0 / 4.0) / 2.0),
        (Metric::RocAuc, (3.0 + 3.5) / 8.0),
        (Metric::Rmse, (14.75_f64 / 6.0).sqrt()),
        (Metric::R2, 1.0 - 14.75 / (4.0 / 3.0)),
    ] {
        assert_close(score_of(metric, &test).unwrap(), expected, 1e-9);
    }
    // The fold never trained on class 2, and so gets it wrong.
    assert_eq!(score_of(Metric::BalancedAccuracy, &[(-2.0, 0, 1.0), (2.0, 2, 1.0)]).unwrap(), 0.5);
    for metric in [Metric::RocAuc, Metric::R2] {
        assert!(matches!(score_of(metric, &[(1.0, 1, 1.0), (2.0, 1, 1.0)]), Err(Error::Folds(_))));
    }
}

#[test]
fn a_fold_that_lacks_a_class_does_not_inflate_the_score() {
    let (x, y): (Vec<[f64; 1]>, Vec<bool>) =
        (0..100).map(|i| ([f64::from(i)], i % 40 == 0)).unzip();
    for (metric, expected) in [(Metric::BalancedAccuracy, 0.5), (Metric::MacroF1, 97.0 / 197.0)] {
        let scores = Svc::new().c(1e-3).cross_validate(
            &view(&x),
            &y,
            &Grid::new().metric(metric),
            FitOptions::new(),
        );
        assert_close(scores.unwrap().cells()[0].mean().unwrap(), expected, 1e-15);
    }
}

fn overlapping() -> Dataset {
    Dataset::generate(Shape::Overlapping, 150, 4, 3, 1.0, 1)
}

#[test]
fn the_model_is_a_plain_fit_of_the_best_cell_for_any_number_of_threads() {
    let (data, svc) =
        (overlapping(), Svc::new().scale(Scale::Standard).probabilities(true).seed(3));
    let grid = Grid::new().c([8.0, 0.5, 2.0]).sigma([1.0, 4.0]);
    let [one, many] = [1, 5].map(|threads| {
        on_threads(threads, || svc.tune(&data.x, &data.classes, &grid, FitOptions::new())).unwrap()
    });
    assert_eq!(format!("{:?}", one.scores()), format!("{:?}", many.scores()));
    assert_eq!(*one.scores().folds(), Folds::stratified(&data.classes, 5, 3).unwrap());

    let best = one.best();
    assert!(
        one.scores()
            .cells()
            .iter()
            .all(|cell| cell.mean().unwrap() <= best.mean().unwrap() + 1e-12)
    );
    let scores: Vec<f64> = best.scores().iter().flatten().copied().collect();
    let mean = scores.iter().sum::<f64>() / 5.0;
    assert_close(best.mean().unwrap(), mean, 1e-15);
    assert_close(
        best.spread().unwrap().powi(2),
        scores.iter().map(|score| score * score).sum::<f64>() / 5.0 - mean * mean,
        1e-15,
    );
    let plain = svc.kernel(best.kernel().clone()).c(best.c().unwrap()).fit(&data.x, &data.classes);
    assert_eq!(many.model().to_bytes().unwrap(), plain.unwrap().to_bytes().unwrap());
}

#[test]
fn ties_go_to_the_simpler_model() {
    let x: Vec<[f64; 1]> =
        (0..40).map(|i| [f64::from(i / 20 * 2 - 1) + f64::from(i) / 1000.0]).collect();
    let y: Vec<i32> = (0..40).map(|i| i / 20).collect();
    let best = |grid: Grid| {
        let scores = Svc::new().cross_validate(&view(&x), &y, &grid, FitOptions::new()).unwrap();
        assert!(scores.cells().iter().all(|cell| cell.mean() == Some(1.0)));
        let best = scores.best().unwrap();
        (best.kernel().to_string(), best.c().or(best.nu()).unwrap())
    };
    let (rbf, poly) = (Kernel::default(), Kernel::polynomial(9, 1.0, 1.0));
    let grid = Grid::new().c([10.0, 1.0]).gamma([2.0, 0.5]);
    assert_eq!(best(grid.clone()), ("rbf, gamma 0.5".into(), 1.0));
    let mixed = grid.clone().kernels([rbf.clone(), poly]).degree([3, 2]);
    assert_eq!(best(mixed), ("poly, degree 2, gamma 0.5, coef0 1.0".into(), 1.0));
    assert_eq!(best(grid.kernels([rbf, Kernel::linear()])), ("linear".into(), 1.0));
    assert_eq!(best(Grid::new().nu([0.2, 0.6])).1, 0.6);
}

#[test]
fn a_failed_cell_is_marked_and_the_search_goes_on() {
    let data = Dataset::generate(Shape::Overlapping, 200, 2, 2, 1.0, 1);
    let failures = |svc: Svc, grid: Grid| {
        let tuned = svc.tune(&data.x, &data.classes, &grid, FitOptions::new())?;
        let cells = tuned.scores().cells();
        assert!(cells.iter().all(|cell| cell.failure().is_some() == cell.mean().is_none()));
        Ok::<_, Error>(cells.iter().map(Cell::failure).collect::<Vec<_>>())
    };
    let limit = Some(Failure::Unfinished(Stop::IterationLimit));
    let (limited, grid) = (Svc::new().max_iterations(200), || Grid::new().c([0.1, 1e6]));
    assert_eq!(failures(limited.clone(), grid()).unwrap(), [None, limit]);
    let accepted = limited.accept_unfinished(true).cross_validate(
        &data.x,
        &data.classes,
        &grid(),
        FitOptions::new(),
    );
    assert!(
        accepted
            .unwrap()
            .cells()
            .iter()
            .any(|cell| cell.failure() == limit && cell.mean().is_some())
    );

    let by_nu = failures(linear(), Grid::new().nu([0.01, 0.85, 1.0])).unwrap();
    assert_eq!(by_nu, [Some(Failure::MarginCollapsed), None, Some(Failure::NuTooLarge)]);
    assert_eq!(
        failures(linear(), Grid::new().c([1.0, f64::INFINITY])).unwrap(),
        [None, Some(Failure::NotSeparable)]
    );
    let powers = Grid::new().kernels([Kernel::polynomial(1, 10.0, 1.0)]).degree([1, 1000]);
    assert_eq!(failures(Svc::new(), powers).unwrap(), [None, Some(Failure::Overflow)]);
    let hopeless = failures(Svc::new().time_limit(Duration::ZERO), grid());
    assert!(matches!(hopeless, Err(Error::NoCell(Failure::Unfinished(Stop::TimeLimit)))));
}

#[test]
fn a_cell_that_fails_only_on_all_rows_gives_way_to_the_next() {
    // The last row is in no fold, and contradicts the first.
    let (x, y) = ([[0.0], [0.1], [1.0], [1.1], [0.0]], [0, 0, 1, 1, 1]);
    let folds = Folds::new([(vec![0, 1, 2], vec![3])]).unwrap();
    let (svc, grid) = (linear(), Grid::new().c([1e-3, f64::INFINITY]));
    let options = FitOptions::new().folds(&folds);
    assert_eq!(
        svc.cross_validate(&view(&x), &y, &grid, options).unwrap().best().unwrap().c(),
        Some(f64::INFINITY)
    );
    let tuned = svc.tune(&view(&x), &y, &grid, options).unwrap();
    assert_eq!(
        (tuned.model().c(), tuned.scores().cells()[1].failure()),
        (Some(1e-3), Some(Failure::NotSeparable))
    );
}

#[test]
fn the_observer_counts_every_fit_and_can_cancel() {
    let (data, grid, seen) =
        (overlapping(), Grid::new().c([1.0, 2.0]).gamma([0.5, 1.0]), Mutex::new(Vec::new()));
    let tune = |stop_at: usize| {
        let observer = |progress: &Progress| {
            seen.lock().unwrap().push((progress.tasks_done, progress.tasks));
            if progress.tasks_done >= stop_at {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        Svc::new().tune(&data.x, &data.classes, &grid, FitOptions::new().observer(&observer))
    };
    tune(usize::MAX).unwrap();
    assert_eq!(seen.lock().unwrap().iter().max(), Some(&(4 * 5 * 3, 61)));
    for stop_at in [0, 7, 60] {
        assert!(
            matches!(tune(stop_at), Err(Error::Unfinished(report)) if report.stop() == Stop::Cancelled)
        );
    }
}

#[test]
fn a_precomputed_kernel_scores_as_its_formula_does() {
    let data = overlapping();
    let gram = |i: usize, j: usize| kernels::rbf(&data.x[i], &data.x[j], 0.5);
    let (svc, grid) =
        (Svc::new().tolerance(TIGHT), Grid::new().c([0.5, 4.0]).metric(Metric::RocAuc));
    let [given, computed] = [
        svc.clone().kernel(Kernel::precomputed()).cross_validate(
            &Features::from_fn(150, 150, &gram).unwrap(),
            &data.classes,
            &grid,
            FitOptions::new(),
        ),
        svc.kernel(Kernel::rbf(0.5)).cross_validate(
            &data.x,
            &data.classes,
            &grid,
            FitOptions::new(),
        ),
    ]
    .map(|scores| {
        scores.unwrap().cells().iter().map(|cell| cell.scores().to_vec()).collect::<Vec<_>>()
    });
    assert_eq!(given, computed);
}

#[test]
fn a_grid_that_makes_no_sense_is_refused() {
    let data = overlapping();
    for (grid, expected) in [
        (Grid::new().c([]), "empty"),
        (Grid::new().c([1.0, -1.0]), "C must be positive"),
        (Grid::new().gamma([f64::NAN]), "gamma must be"),
        (Grid::new().gamma([1.0]).sigma([1.0]), "not both"),
        (Grid::new().degree([2]), "no polynomial"),
        (Grid::new().kernels([Kernel::linear()]).gamma([1.0]), "no kernel that takes"),
        (Grid::new().epsilon([0.1]), "only a regression"),
        (Grid::new().c([1.0]).nu([0.5]), "C or nu"),
        (Grid::new().metric(Metric::R2), "metrics of a regression"),
        (Grid::new().folds(151), "a row for each"),
        (
            Grid::new().c((1..1000).map(f64::from)).gamma((1..1000).map(f64::from)),
            "limit of 100,000",
        ),
    ] {
        let error = Svc::new()
            .tune(&data.x, &data.classes, &grid, FitOptions::new())
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
    let single_class_fold = Svc::new().tune(
        &view(&[[0.0], [1.0], [2.0]]),
        &[0, 0, 1],
        &Grid::new().folds(3),
        FitOptions::new(),
    );
    assert!(single_class_fold.unwrap_err().to_string().contains("at least two classes"));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_group_lies_in_one_fold_and_classes_are_spread(sizes in prop::collection::vec(1..=4_usize, 30..60), count in 2..=5_usize, seed: u64) {
        let groups: Vec<usize> = sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size]).collect();
        let y: Vec<usize> = groups.iter().map(|group| group % 3).collect();
        let folds = Folds::grouped(&groups, &y, count, seed).unwrap();
        prop_assert_eq!(folds.iter().map(|(_, test)| test.len()).sum::<usize>(), groups.len());
        for (training, test) in folds.iter() {
            prop_assert!(test.iter().all(|&row| !pick(&groups, &training).contains(&groups[row])));
            for class in 0..3 {
                let among = |labels: &[usize]| labels.iter().filter(|&&label| label == class).count() as f64;
                prop_assert!((among(&pick(&y, &test)) - among(&y) / count as f64).abs() <= 4.0);
            }
        }
    }
}
