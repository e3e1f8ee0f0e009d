//! The quick search and the timed one: the climb on made-up scores, and then with real fits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::select;
use widemargin::{
    Cell, Error, Evaluation, FitOptions, Folds, Grid, Kernel, Metric, Multiclass, OneClass,
    Parameter, Scale, Scores, Svc, Svr,
};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, seeded};

use crate::support::checks::assert_close;
use crate::support::inputs::{on_threads, pick, targets, view, weights_if};

const TIGHT: f64 = 1e-9;
/// That of every made-up score over its folds.
const SPREAD: f64 = 0.01;

fn usual() -> Grid {
    Grid::new().c(Grid::USUAL_C).gamma(Grid::USUAL_GAMMA)
}

fn extendable() -> Grid {
    usual().quick(true).extendable(Parameter::C).extendable(Parameter::Gamma)
}

/// log₂ C and log₂ γ.
type Place = [i32; 2];

/// Climbs on made-up scores. Returns each tried place's folds, and the winner.
fn climb(
    grid: &Grid,
    score: impl Fn(Place) -> Option<f64>,
) -> (BTreeMap<Place, BTreeSet<usize>>, Option<Place>) {
    climb_with_spreads(grid, score, |_| SPREAD)
}

fn climb_with_spreads(
    grid: &Grid,
    score: impl Fn(Place) -> Option<f64>,
    spread: impl Fn(Place) -> f64,
) -> (BTreeMap<Place, BTreeSet<usize>>, Option<Place>) {
    // The variance is 1, so that it starts beside γ = 1.
    let (x, y): (Vec<[f64; 1]>, Vec<i32>) =
        (0..5000).map(|i| ([f64::from(i % 2 * 2)], i % 2)).unzip();
    let mut climb = Svc::new().climb(view(&x), &y, grid, FitOptions::new()).unwrap();
    let mut tried: BTreeMap<Place, BTreeSet<usize>> = BTreeMap::new();
    while let Some(round) = climb.propose() {
        for cell in round.cells {
            let (kernel, point) = climb.settings(cell);
            let place = [point.c, kernel.gamma()].map(|it| it.unwrap().log2() as i32);
            let had = tried.entry(place).or_default();
            assert!(round.folds.iter().all(|&fold| had.insert(fold)), "a fit is repeated");
            climb.record(cell, score(place), spread(place));
        }
    }
    let complete = tried.iter().filter(|(_, folds)| folds.len() == 5);
    let scored = complete.filter_map(|(&place, _)| Some((place, score(place)?)));
    let winner = scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place);
    (tried, winner)
}

/// A hill that is long in the direction where C·γ is constant.
fn ridge([c, gamma]: Place, top: Place) -> f64 {
    let (along, across) = (gamma - top[1], c + gamma - top[0] - top[1]);
    -f64::from(along * along + 20 * across * across)
}

#[test]
fn the_top_of_any_ridge_is_reached_even_three_steps_past_the_lists() {
    let mut most_fits = 0;
    for c in (-11..=21).step_by(2) {
        for gamma in (-21..=9).step_by(2) {
            let (tried, winner) = climb(&extendable(), |place| Some(ridge(place, [c, gamma])));
            assert_eq!(winner, Some([c, gamma]));
            most_fits = most_fits.max(tried.values().map(BTreeSet::len).sum());
        }
    }
    // The scores are made up, so this count is exact. The far corners take the most.
    assert_eq!(most_fits, 77);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_scores_end_in_a_complete_cell_unless_all_fail(seed: u64, failures in 0.0..1.2, levels in 1..50_u32) {
        let score = |[c, gamma]: Place| {
            let mut random = fastrand::Rng::with_seed(seed ^ (100 * c + gamma) as u64);
            (random.f64() >= failures).then(|| f64::from(random.u32(..=levels)) / f64::from(levels))
        };
        let (tried, winner) = climb(&usual().quick(true), score);
        prop_assert_eq!(winner.and_then(score), tried.keys().filter_map(|&place| score(place)).reduce(f64::max));
        prop_assert!(winner.is_some() || tried.len() == 110);
    }
}

#[test]
fn only_an_extendable_list_grows_and_by_three_steps() {
    let rising = |[c, gamma]: Place| Some(f64::from(c - gamma - 100));
    let quick = || usual().quick(true);
    assert_eq!(climb(&quick(), rising).1, Some([15, -15]));
    assert_eq!(climb(&quick().extendable(Parameter::C), rising).1, Some([21, -15]));
    assert_eq!(climb(&extendable(), rising).1, Some([21, -21]));
}

#[test]
fn a_gain_within_the_noise_does_not_lead_above_the_list_of_c() {
    let creeping = |[c, gamma]: Place| Some(SPREAD * f64::from(c) / 4.0 - f64::from(gamma.pow(2)));
    let (tried, winner) = climb(&extendable(), creeping);
    assert_eq!((winner.unwrap()[0], tried.keys().last().unwrap()[0]), (15, 15));
}

#[test]
fn a_larger_c_that_changes_nothing_is_not_followed() {
    let saturating = |[c, gamma]: Place| Some(ridge([c.min(5), gamma], [5, -3]));
    let (tried, winner) = climb(&extendable(), saturating);
    assert_eq!(winner, Some([5, -3]));
    assert!(tried.keys().all(|&[c, _]| c <= 9), "{tried:?}");
}

#[test]
fn two_values_of_c_whose_means_tie_by_chance_are_told_apart() {
    let with_a_step = |[c, gamma]: Place| {
        Some(-f64::from(if c == 5 { 6 } else { (c - 9).abs() } + 100 * (gamma + 1).abs()))
    };
    let spread = |[c, _]: Place| SPREAD * (2.0 + f64::from(c) / 100.0);
    assert_eq!(climb_with_spreads(&extendable(), with_a_step, spread).1, Some([9, -1]));
}

#[test]
fn a_plateau_is_not_a_summit() {
    let score = |place: Place| Some(if place[0] < 11 { -1e6 } else { ridge(place, [13, -3]) });
    assert_eq!(climb(&extendable(), score).1, Some([13, -3]));

    // Separable rows give the same model at every large C, and a better one may lie behind a dip.
    let score = |[c, _]: Place| {
        Some(if c == -3 {
            0.9
        } else if c == -1 {
            0.7
        } else {
            0.8
        })
    };
    let by_c = Grid::new().c(Grid::USUAL_C).gamma([1.0]).quick(true).extendable(Parameter::C);
    assert_eq!(climb(&by_c, score).1, Some([-3, 0]));

    let (tried, _) = climb(&extendable(), |_| Some(0.9));
    assert_eq!(tried.values().filter(|folds| folds.len() == 5).count(), 3);

    // Models that only guess differ by noise, which here leads away from the one γ that works.
    let guess =
        |[c, gamma]: Place| 0.5 - SPREAD * f64::from((c + 3).abs() + (gamma + 5).abs()) / 20.0;
    let score = |place: Place| Some(guess(place) + if place[1] == 7 { 0.4 } else { 0.0 });
    assert_eq!(climb(&extendable(), score).1.unwrap()[1], 7);
}

/// Each fit that a search has made must give the values of a cold fit on that fold.
fn assert_equals_cold_fits(scores: &Scores, cold: impl Fn(&Cell, &[usize], &[usize]) -> Vec<f64>) {
    for cell in scores.cells() {
        let mut folds = 0;
        for (fold, (training, test)) in scores.folds().iter().enumerate() {
            let Some(found) = cell.decision_values(fold) else { continue };
            let expected = cold(cell, &training, &test);
            assert_eq!(found.len(), expected.len());
            found
                .iter()
                .zip(expected)
                .for_each(|(&a, b)| assert_close(a, b, 1e-5 * (1.0 + b.abs())));
            folds += 1;
        }
        assert_eq!(cell.folds(), folds);
    }
    assert!(scores.best().unwrap().is_complete());
}

/// Five folds that test enough rows for one to screen a cell, but train on few.
fn wide_tests() -> Folds {
    Folds::new((0..5).map(|fold| (0..700).partition(|row| (row + 7 * fold) % 50 < 9))).unwrap()
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn solutions_that_are_carried_between_rounds_change_no_value(
        data in prop_oneof![datasets(700..=700, 3..=8, 2, 1.0), datasets(700..=700, 3..=8, 3, 1.0)],
        scale in select(&[Scale::None, Scale::Standard][..]),
        multiclass in select(&[Multiclass::OneVsOne, Multiclass::OneVsRest][..]), is_weighted: bool,
    ) {
        let (weights, y, folds) = (weights_if(&data, is_weighted), targets(&data), wide_tests());
        let grid = Grid::new().c([0.03, 0.12, 0.5, 2.0, 8.0]).gamma([0.1, 0.4, 1.6]).quick(true).keep_decision_values(true);

        let svc = Svc::new().scale(scale).multiclass(multiclass).tolerance(TIGHT).gap(100.0 * TIGHT);
        let scores = svc.cross_validate(&data.x, &data.classes, &grid, FitOptions::new().sample_weights(&weights).folds(&folds));
        assert_equals_cold_fits(&scores.unwrap(), |cell, training, test| {
            let (svc, weights) = (svc.clone().kernel(cell.kernel().clone()).c(cell.c().unwrap()), pick(&weights, training));
            let model = svc.fit_with(&pick(&data.x, training), &pick(&data.classes, training), FitOptions::new().sample_weights(&weights));
            model.unwrap().decision_values(&pick(&data.x, test)).unwrap()
        });

        let svr = Svr::new().scale(scale).tolerance(TIGHT).gap(100.0 * TIGHT);
        let scores = svr.cross_validate(&data.x, &y, &grid.epsilon([0.05, 0.2]), FitOptions::new().sample_weights(&weights).folds(&folds));
        assert_equals_cold_fits(&scores.unwrap(), |cell, training, test| {
            let svr = svr.clone().kernel(cell.kernel().clone()).c(cell.c().unwrap()).epsilon(cell.epsilon().unwrap());
            let weights = pick(&weights, training);
            let model = svr.fit_with(&pick(&data.x, training), &pick(&y, training), FitOptions::new().sample_weights(&weights));
            model.unwrap().predict(&pick(&data.x, test)).unwrap()
        });
    }

    #[test]
    fn a_one_class_search_trains_on_the_normal_rows_and_scores_all(data in datasets(90..=160, 2..=6, 3, 1.0), is_quick: bool) {
        let is_outlier = Vec::from_iter(data.classes.iter().map(|&class| class == 2));
        let machine = OneClass::new().scale(Scale::Standard).tolerance(TIGHT).gap(100.0 * TIGHT);
        let grid = Grid::new().nu([0.113, 0.317]).gamma([0.2, 1.0]).folds(3).quick(is_quick).keep_decision_values(true);
        let tuned = machine.tune(&data.x, &is_outlier, &grid, FitOptions::new()).unwrap();
        let fit = |cell: &Cell, rows: &[usize]| {
            let normal = Vec::from_iter(rows.iter().copied().filter(|&row| !is_outlier[row]));
            machine.clone().kernel(cell.kernel().clone()).nu(cell.nu().unwrap()).fit(&pick(&data.x, &normal)).unwrap()
        };
        assert_equals_cold_fits(tuned.scores(), |cell, training, test| fit(cell, training).decision_values(&pick(&data.x, test)).unwrap());

        let (training, test) = tuned.scores().folds().iter().next().unwrap();
        let by_hand = Evaluation::of_detector(&fit(tuned.best(), &training), &pick(&data.x, &test), &pick(&is_outlier, &test));
        prop_assert_eq!(tuned.best().scores()[0], by_hand.unwrap().score(Metric::BalancedAccuracy));
        let plain = fit(tuned.best(), &Vec::from_iter(0..data.x.len())).decision_values(&data.x).unwrap();
        tuned.model().decision_values(&data.x).unwrap().into_iter().zip(plain).for_each(|(a, b)| assert_close(a, b, 1e-5));
    }
}

fn overlapping(rows: usize) -> Dataset {
    Dataset::generate(Shape::Overlapping, rows, 4, 2, 1.0, 1)
}

#[test]
fn a_quick_search_repeats_on_any_threads_and_saves_a_plain_fit() {
    let (data, svc, folds) = (overlapping(700), Svc::new().scale(Scale::Auto), wide_tests());
    let [one, many] = [1, 5].map(|threads| {
        let tune =
            || svc.tune(&data.x, &data.classes, &extendable(), FitOptions::new().folds(&folds));
        on_threads(threads, tune).unwrap()
    });
    assert_eq!(format!("{:?}", one.scores()), format!("{:?}", many.scores()));
    let (cells, best) = (one.scores().cells(), one.best());
    assert!(cells.iter().any(|cell| cell.folds() == 1) && best.folds() == 5);
    assert!(cells.iter().map(Cell::folds).sum::<usize>() < 100);
    let plain = svc.kernel(best.kernel().clone()).c(best.c().unwrap()).fit(&data.x, &data.classes);
    assert_eq!(many.model().to_bytes().unwrap(), plain.unwrap().to_bytes().unwrap());
}

#[test]
fn every_list_metric_and_kind_of_fold_comes_near_the_whole_grid() {
    let (data, svc) = (overlapping(300), Svc::new().scale(Scale::Auto));
    let assert_near = |search: &dyn Fn(&Grid) -> Result<Scores, Error>, grid: Grid| {
        let [whole, quick] = [false, true].map(|it| search(&grid.clone().quick(it)).unwrap());
        let (best, found) = (whole.best().unwrap(), quick.best().unwrap());
        let error = best.spread().unwrap() / (best.folds() as f64 - 1.0).sqrt();
        assert!((best.mean().unwrap() - found.mean().unwrap()).abs() <= error, "{grid:?}");
    };
    let classify =
        |grid: &Grid| svc.cross_validate(&data.x, &data.classes, grid, FitOptions::new());
    let small =
        || Grid::new().c(Grid::USUAL_C[..6].to_vec()).gamma(Grid::USUAL_GAMMA[4..].to_vec());
    let kernels = [Kernel::linear(), Kernel::polynomial(2, 1.0, 1.0), Kernel::rbf(1.0)];
    let by_kernel = Grid::new().kernels(kernels).degree([2, 3]).gamma([0.05, 0.2]).c([0.1, 1.0]);
    assert_near(&classify, by_kernel);
    assert_near(&classify, Grid::new().nu([0.4, 0.6, 0.8, 1.0]).sigma([0.5, 1.0, 2.0, 4.0]));
    for metric in [
        Metric::BalancedAccuracy,
        Metric::MacroF1,
        Metric::BinaryF1,
        Metric::Matthews,
        Metric::RocAuc,
        Metric::AveragePrecision,
    ] {
        assert_near(&classify, small().metric(metric));
    }

    let groups = Vec::from_iter((0..300).map(|row| row / 7));
    let growing =
        Folds::new((1..5).map(|k| ((0..60 * k).collect(), (60 * k..60 * k + 60).collect())));
    for folds in [Folds::grouped(&groups, &data.classes, 4, 0).unwrap(), growing.unwrap()] {
        let options = FitOptions::new().folds(&folds);
        assert_near(&|grid| svc.cross_validate(&data.x, &data.classes, grid, options), small());
    }

    let (svr, y) = (Svr::new().scale(Scale::Auto), targets(&data));
    let regress = |grid: &Grid| svr.cross_validate(&data.x, &y, grid, FitOptions::new());
    assert_near(&regress, small().epsilon([0.02, 0.2, 2.0]).metric(Metric::Mae));
    assert_near(&regress, small().nu([0.2, 0.6]).metric(Metric::R2));
}

#[test]
fn with_time_to_spare_a_search_fills_the_grid_and_with_none_it_fails() {
    let (data, svc) = (overlapping(150), Svc::new().tolerance(TIGHT));
    let grid = Grid::new().c([0.1, 0.5, 2.0, 8.0]).gamma([0.01, 0.04, 0.2, 1.0, 4.0]);
    let tune = |grid: Grid| svc.tune(&data.x, &data.classes, &grid, FitOptions::new());
    let [plain, timed] =
        [grid.clone(), grid.clone().search_time(Duration::MAX)].map(|it| tune(it).unwrap());
    assert_eq!(format!("{:?}", plain.scores()), format!("{:?}", timed.scores()));
    for is_quick in [false, true] {
        let error = tune(grid.clone().quick(is_quick).search_time(Duration::ZERO)).unwrap_err();
        assert!(matches!(error, Error::SearchTime), "{error}");
    }
}

#[test]
fn a_search_whose_time_runs_out_still_fits_its_best_cell() {
    let (data, limit, start) = (overlapping(60), Duration::from_secs(2), Instant::now());
    let shown = Arc::new(Mutex::new(Vec::new()));
    let log = shown.clone();
    // The observer uses up the time, once a cell could win.
    let grid = usual().search_time(limit).on_best(move |cell| {
        log.lock().unwrap().push(cell.mean());
        if cell.is_complete() {
            std::thread::sleep((limit * 6 / 5).saturating_sub(start.elapsed()));
        }
    });
    let tuned = Svc::new().tune(&data.x, &data.classes, &grid, FitOptions::new()).unwrap();
    assert!(tuned.scores().is_cut_short() && tuned.scores().cells().len() == 1);
    assert!(tuned.model().report().stop().is_finished());
    assert_eq!(shown.lock().unwrap().last(), Some(&tuned.best().mean()));
}
