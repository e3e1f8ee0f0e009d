//! Linear and hard-margin results on [public data](crate::real_data).

use std::collections::HashSet;

use widemargin::{Classifier, Error, Features, FitOptions, Solver, Spool};
use widemargin_testkit::kernels;

use crate::real_data::{dense, fashion, read};
use crate::support::checks::{alphas, assert_close, assert_widest, assert_witness};
use crate::support::inputs::{linear, view};
use crate::support::refusals::SMALLEST_MARGIN;

/// The primal and the dual objective, from the rows themselves.
fn objectives(model: &Classifier<bool>, x: &Features<'_>, y: &[bool]) -> (f64, f64) {
    let (machine, c) = (model.machine(0), model.c().unwrap());
    let (w, alpha) = (machine.weights().unwrap(), alphas(&machine, y.len()));
    let (mut losses, mut balance, mut u) = (0.0, 0.0, vec![0.0; w.len()]);
    for ((row, &y), alpha) in x.iter().zip(y).zip(&alpha) {
        let y = if y { 1.0 } else { -1.0 };
        losses +=
            (1.0 - y * (row.iter().map(|(j, x)| w[j] * x).sum::<f64>() + machine.bias())).max(0.0);
        row.iter().for_each(|(j, x)| u[j] += alpha * y * x);
        balance += alpha * y;
    }
    assert!(balance.abs() < 1e-8 && alpha.iter().all(|&alpha| alpha <= c));
    (
        kernels::linear(&w, &w) / 2.0 + c * losses,
        alpha.iter().sum::<f64>() - kernels::linear(&u, &u) / 2.0,
    )
}

/// `optimum` is known to six digits or more.
fn assert_optimum(x: &Features<'_>, y: &[bool], c: f64, optimum: f64) {
    let (primal, dual) = objectives(&linear().c(c).fit(x, y).unwrap(), x, y);
    assert!(primal - dual <= 1e-5 * primal, "{dual} to {primal}");
    assert!(
        dual <= optimum * (1.0 + 5e-6) && optimum * (1.0 - 5e-6) <= primal,
        "{dual} to {primal}"
    );
}

fn signs(labels: &[i64], is_positive: fn(i64) -> bool) -> Vec<bool> {
    labels.iter().copied().map(is_positive).collect()
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn auto_proves_the_known_optima() {
    for (name, c, optimum) in
        [("a9a", 1.0, 11433.387), ("w8a", 1.0, 1486.821), ("ijcnn1.val", 32.0, 37370.74)]
    {
        let (x, y) = read(name);
        assert_optimum(&view(&x), &signs(&y, |label| label > 0), c, optimum);
    }
    let (x, y) = read("news20.unit");
    assert_optimum(&view(&x), &signs(&y, |label| label > 10), 1.0, 1806.28);
}

#[test]
#[ignore = "needs Fashion-MNIST, in FASHION_MNIST or where Debian puts it"]
fn fashion_mnist_even_against_odd_classes() {
    let [(x, y), _] = fashion();
    assert_optimum(
        &view(&x[..20_000]),
        &signs(&y[..20_000], |label| label % 2 == 0),
        1.0,
        1443.273,
    );
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn a_hundred_epochs_come_within_half_a_percent() {
    let (data, y) = read("a9a");
    let x = view(&data);
    let (y, svc) = (signs(&y, |label| label > 0), linear().solver(Solver::Subgradient).epochs(100));
    let mut spool = Spool::new().unwrap();
    spool.push(&x, &y, None).unwrap();
    for model in [svc.fit(&x, &y), svc.fit_spool(&mut spool, FitOptions::new())] {
        assert_close(objectives(&model.unwrap(), &x, &y).0 / 11433.387, 1.0, 0.005);
    }
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn mushrooms_are_separable() {
    let (data, y) = read("mushrooms");
    let model = linear().hard_margin().fit(&view(&data), &y).unwrap();
    let x = dense(&data, model.features());
    let y: Vec<f64> =
        y.iter().map(|label| if label == model.sides(0).1 { 1.0 } else { -1.0 }).collect();
    assert_widest(&model, &|i, j| kernels::linear(&x[i], &x[j]), &y);
    let tight =
        linear().hard_margin().gap(1e-7).fit(&view(&data), &data.class_labels().unwrap()).unwrap();
    assert_close(tight.machine(0).margin().unwrap(), 0.51392, 1e-5);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn heart_scale_and_a9a_are_not_separable() {
    for (name, drops_contradictions) in [("heart_scale", false), ("a9a", false), ("a9a", true)] {
        let (data, y) = read(name);
        let x = dense(&data, data.features().columns());
        let key = |row: &[f64], y: i64| (row.iter().map(|x| x.to_bits()).collect::<Vec<_>>(), y);
        let labelled: HashSet<_> = x.iter().zip(&y).map(|(row, &y)| key(row, y)).collect();
        let is_kept = |(row, y): &(Vec<f64>, i64)| {
            !(drops_contradictions && labelled.contains(&key(row, -y)))
        };
        let (x, y): (Vec<_>, Vec<_>) = x.into_iter().zip(y).filter(is_kept).unzip();

        let Err(Error::NotSeparable(witness)) = linear().hard_margin().fit(&view(&x), &y) else {
            panic!("{name} is not refused")
        };
        let y: Vec<f64> = y.into_iter().map(|y| y as f64).collect();
        assert_witness(&witness, &|i, j| kernels::linear(&x[i], &x[j]), &y, SMALLEST_MARGIN);
    }
}
