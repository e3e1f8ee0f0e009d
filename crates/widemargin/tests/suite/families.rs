//! Every family of kernels trains, certifies, scales, searches and predicts, and so does a user's block function.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use proptest::prelude::*;
use widemargin::{
    Classifier, Error, Family, FitOptions, Folds, Gamma, Grid, Kernel, KernelError, Label, Model,
    Scale, Svc,
};
use widemargin_testkit::kernels;
use widemargin_testkit::strategies::{Dataset, Shape, log_uniform, seeded};

use crate::support::checks::{assert_all_close, assert_certified, assert_close};
use crate::support::inputs::{
    any_layout, memory_budgets, pick, scaled, simd_levels, view, weights_if,
};
use crate::support::reference::{kernel_on, magnitude, reference};

fn counts(mut data: Dataset) -> Dataset {
    data.x.iter_mut().flatten().for_each(|value| *value = value.abs());
    data
}

fn histograms() -> Dataset {
    counts(Dataset::generate(Shape::Overlapping, 150, 20, 2, 0.5, 1))
}

fn format_version(bytes: &[u8]) -> char {
    let text = String::from_utf8_lossy(bytes);
    text.split("format_version\\\":").nth(1).unwrap().chars().next().unwrap()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_family_is_optimal_and_predicts_by_its_definition_after_loading(
        data in any_layout(2).prop_map(counts), family in prop::sample::select(Family::BUILT_IN), c in log_uniform(1e-2..=1e3),
        memory in memory_budgets(), level in simd_levels(), is_weighted: bool,
    ) {
        let (kernel, weights) = (Kernel::from_family(family, Gamma::Auto, 2, 0.5), weights_if(&data, is_weighted));
        let svc = Svc::new().kernel(kernel).c(c).solver(widemargin::Solver::Smo).memory(memory).simd(level);
        let bytes = svc.fit_with(&data.x, &data.classes, FitOptions::new().sample_weights(&weights)).unwrap().to_bytes().unwrap();
        let is_new = [Family::Laplacian, Family::Chi2, Family::Tanimoto].contains(&family);
        prop_assert_eq!(format_version(&bytes), if is_new { '2' } else { '1' });

        let model = Classifier::<usize>::from_bytes(&bytes).unwrap();
        let (kernel, machine, size) = (model.kernel(), model.machine(0), magnitude(model.kernel(), &data.x));
        assert_certified((&model, 0), &kernel_on(kernel, &data.x), size, &data.classes, &scaled(&weights, c), 1e-3);
        prop_assert_eq!(machine.certificate().gap().is_some(), family != Family::Sigmoid);

        let rounding = 1e-14 * size * (1.0 + machine.support_vectors().map(|it| it.alpha()).sum::<f64>());
        let (values, labels) = (model.decision_values(&data.x).unwrap(), model.predict(&data.x).unwrap());
        for (i, x) in data.x.iter().enumerate().take(20) {
            let terms = machine.support_vectors().map(|it| it.coefficient() * reference(kernel, &data.x[it.row()], x));
            let exact = terms.sum::<f64>() + machine.bias();
            assert_all_close(&[values[i], model.decision_values_one(x).unwrap()[0]], &[exact; 2], rounding);
            prop_assert_eq!(labels[i], usize::from(values[i] >= 0.0));
        }
    }
}

#[test]
fn an_automatic_scale_keeps_counts_and_unseen_bits() {
    let (x, y) = ([[1.0, 1.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0]], [0, 1]);
    for kernel in [Kernel::tanimoto(), Kernel::chi2(0.5)] {
        let svc = Svc::new().kernel(kernel);
        let [plain, scaled] =
            [Scale::None, Scale::Auto].map(|it| svc.clone().scale(it).fit(&view(&x), &y).unwrap());
        assert_eq!(scaled.scaling().unwrap().scale(), Scale::MaxAbs);
        let row = [0.0, 1.0, 0.0, 1.0];
        assert_eq!(
            scaled.decision_values_one(&row).unwrap(),
            plain.decision_values_one(&row).unwrap()
        );
    }
    let refusal = Svc::new().kernel(Kernel::chi2(0.5)).scale(Scale::MinMax).check().unwrap_err();
    assert!(refusal.to_string().contains("max-abs"));
}

#[test]
fn a_negative_value_is_named_in_a_fit_a_search_and_a_prediction() {
    let (mut data, svc) =
        (histograms(), Svc::new().kernel(Kernel::chi2(Gamma::Auto)).scale(Scale::Auto));
    let model = svc.fit(&data.x, &data.classes).unwrap();
    data.x[40][7] = -2.0;
    for (error, expected) in [
        (svc.fit(&data.x, &data.classes).err(), 40),
        (svc.cross_validate(&data.x, &data.classes, &Grid::new(), FitOptions::new()).err(), 40),
        (model.predict(&data.x).err(), 40),
        (model.predict_one(&data.x[40]).err(), 0),
    ] {
        let Some(Error::Kernel(KernelError::Negative { row, column, value, .. })) = error else {
            panic!("{error:?}")
        };
        assert_eq!((row, column, value), (expected, 7, -2.0));
    }
}

#[test]
fn the_usual_gammas_follow_the_units_of_a_kernels_own_distance() {
    let x = histograms().x;
    let larger = Vec::from_iter(x.iter().map(|row| scaled(row, 1024.0)));
    for kernel in [Kernel::laplacian(Gamma::Auto), Kernel::chi2(Gamma::Auto)] {
        let [gammas, smaller] =
            [&x, &larger].map(|x| Grid::usual_gamma(&kernel, x, Scale::None).unwrap());
        assert_eq!(scaled(&smaller, 1024.0), gammas);
        assert!(
            (gammas[5] / kernel.fitted(&x, None).unwrap().gamma().unwrap()).log2().abs() <= 0.5
        );
    }
    assert_eq!(
        Grid::usual_gamma(&Kernel::default(), &larger, Scale::None).unwrap(),
        Grid::USUAL_GAMMA
    );
}

#[test]
fn a_search_over_families_scores_each_as_its_own_fit_would() {
    let Dataset { x, classes: y, .. } = histograms();
    let (training, test): (Vec<usize>, Vec<usize>) = (0..y.len()).partition(|i| i % 3 > 0);
    let folds = Folds::new([(training.clone(), test.clone())]).unwrap();
    let kernels = Family::BUILT_IN.iter().map(|&family| Kernel::from_family(family, 0.1, 2, 0.0));
    let grid =
        Grid::new().kernels(kernels).gamma([0.02, 0.2]).c([0.5, 4.0]).keep_decision_values(true);
    let svc = Svc::new().tolerance(1e-8).scale(Scale::Auto);
    let scores = svc.cross_validate(&x, &y, &grid, FitOptions::new().folds(&folds)).unwrap();
    assert_eq!(scores.cells().len(), 24);
    for cell in scores.cells().iter().filter(|cell| cell.kernel().is_positive_semidefinite()) {
        let own =
            svc.clone().kernel(cell.kernel().clone()).c(cell.c().unwrap()).scale(Scale::MaxAbs);
        let model = own.fit(&pick(&x, &training), &pick(&y, &training)).unwrap();
        assert_all_close(
            cell.decision_values(0).unwrap(),
            &model.decision_values(&pick(&x, &test)).unwrap(),
            1e-5,
        );
    }
}

#[test]
fn a_block_function_trains_the_machines_of_the_same_built_in_kernel() {
    let Dataset { x, classes: y, .. } =
        counts(Dataset::generate(Shape::Separable, 300, 5, 2, 1.0, 1));
    let blocks = Kernel::custom_block(|x, z, out| {
        let pairs = x.iter().flat_map(|x| z.iter().map(move |z| (x.to_vec(), z.to_vec())));
        out.iter_mut().zip(pairs).for_each(|(out, (x, z))| *out = kernels::laplacian(&x, &z, 0.5));
    });
    for svc in [Svc::new().probabilities(true), Svc::new().nu(0.3), Svc::new().hard_margin()] {
        let both = [blocks.clone().assume_positive_semidefinite(), Kernel::laplacian(0.5)];
        let [own, built_in] =
            both.map(|it| svc.clone().kernel(it).tolerance(1e-8).fit(&x, &y).unwrap());
        assert!(own.report().relative_gap().unwrap() < 1e-6);
        let expected = built_in.decision_values(&x).unwrap();
        assert_all_close(&own.decision_values(&x).unwrap(), &expected, 1e-5);
        assert_close(own.decision_values_one(&x[9]).unwrap()[0], expected[9], 1e-5);
    }
    let silent = Svc::new().kernel(Kernel::custom_block(|_, _, _| {})).fit(&x, &y);
    assert!(matches!(silent, Err(Error::NotFinite)), "{silent:?}");
}

#[test]
fn a_cancelled_prediction_gives_no_values() {
    let data = histograms();
    let labels: Vec<_> = data.classes.iter().map(|&class| Label::Integer(class as i64)).collect();
    for kernel in [Kernel::rbf(1.0), Kernel::laplacian(1.0), Kernel::linear()] {
        let (model, flag) = (
            Svc::new().kernel(kernel).fit(&data.x, &labels).unwrap(),
            Arc::<AtomicBool>::default(),
        );
        let Model::Classifier(model) = Model::Classifier(model).cancelled_by(flag.clone()) else {
            unreachable!()
        };
        assert!(model.predict(&data.x).is_ok());
        flag.store(true, Ordering::Relaxed);
        assert!(model.predict(&data.x).is_err());
    }
}
