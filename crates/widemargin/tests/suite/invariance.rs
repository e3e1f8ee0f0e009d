//! What must not change a model, and what may change it only one way.

use proptest::prelude::*;
use widemargin::{Features, FitOptions, Kernel, Multiclass, Svc};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, log_uniform, seeded};

use crate::support::checks::{
    Fitted, alphas, any_c, any_kernel, any_layout, assert_close, budgets, convex_kernels,
};

/// Settings with a gap small enough that two different machines cannot pass for one.
fn tight() -> impl Strategy<Value = Svc> {
    (convex_kernels(), any_c(), budgets())
        .prop_map(|(kernel, c, memory)| Svc::new().kernel(kernel).c(c).gap(1e-5).memory(memory))
}

fn bytes_on(threads: usize, svc: &Svc, data: &Dataset) -> (Vec<u8>, Vec<u64>) {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        let model = svc.fit(&data.x, &data.classes).unwrap();
        (
            model.to_bytes().unwrap(),
            model.scores(&data.x).unwrap().into_iter().map(f64::to_bits).collect(),
        )
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn removing_rows_that_are_no_support_vectors_changes_nothing(data in any_layout(2), svc in tight()) {
        let full = Fitted::plain(&svc, &data);
        // A row just inside the margin, within the tolerance, may be needed by the exact optimum.
        let (values, y) = (full.model.decision_values(&data.x).unwrap(), data.signs());
        let alpha = alphas(&full.model.machine(0), y.len());
        let kept = (0..y.len()).filter(|&i| alpha[i] > 0.0 || y[i] * values[i] < 1.0).map(|i| (i, 1.0));
        full.assert_same_machine(&Fitted::new(&svc, &data, kept));
    }

    #[test]
    fn the_margin_does_not_widen_as_c_grows(data in any_layout(2), svc in tight(), c in log_uniform(1e-3..=1e3), factor in log_uniform(1.5..=100.0)) {
        let [soft, hard] = [c, c * factor].map(|c| Fitted::plain(&svc.clone().c(c), &data));
        let norm = |fitted: &Fitted| fitted.model.machine(0).margin().map_or(0.0, |margin| 2.0 / margin);
        prop_assert!(norm(&soft) - soft.radius() <= (norm(&hard) + hard.radius()) * (1.0 + 1e-9));
    }

    #[test]
    fn weight_k_equals_k_copies(data in any_layout(2), svc in tight()) {
        let counts = (0..data.x.len()).map(|i| (i, (i + 1) % 4));
        let weighted = Fitted::new(&svc, &data, counts.clone().map(|(i, k)| (i, k as f64)));
        weighted.assert_same_machine(&Fitted::new(&svc, &data, counts.flat_map(|(i, k)| std::iter::repeat_n((i, 1.0), k))));
    }

    #[test]
    fn row_order_does_not_matter(data in any_layout(2), svc in tight()) {
        let reversed = Fitted::new(&svc, &data, (0..data.x.len()).rev().map(|i| (i, 1.0)));
        Fitted::plain(&svc, &data).assert_same_machine(&reversed);
    }

    #[test]
    fn dense_equals_sparse(data in any_layout(2), svc in tight(), empty_columns in prop::sample::select(&[0, 5000][..])) {
        // Empty columns send dense values down the sparse path.
        let (offsets, indices, values) = data.csr();
        let csr = Features::csr(&offsets, &indices, &values, data.x[0].len() + empty_columns).unwrap();
        let dense = Fitted::plain(&svc, &data);
        let sparse = Fitted { model: svc.fit(&csr, &data.classes).unwrap(), x: data.x.clone(), penalties: dense.penalties.clone() };
        dense.assert_same_machine(&sparse);
    }

    #[test]
    fn threads_change_no_bit(
        data in prop_oneof![any_layout(2), any_layout(7)], kernel in any_kernel(), c in log_uniform(1e-3..=1e3),
        memory in prop::sample::select(&[1, 60_000, 3 << 20, 1 << 30][..]), is_ovr: bool,
    ) {
        let scheme = if is_ovr { Multiclass::OneVsRest } else { Multiclass::OneVsOne };
        let svc = Svc::new().kernel(kernel).c(c).memory(memory).multiclass(scheme);
        let alone = bytes_on(1, &svc, &data);
        prop_assert!(alone == bytes_on(2, &svc, &data) && alone == bytes_on(7, &svc, &data));
    }

    #[test]
    fn the_automatic_gamma_ignores_units(data in datasets(80..=200, 1..=8, 2, 1.0), unit in prop::sample::select(&[10.0, 1e-30, 1e30][..])) {
        let scaled: Vec<Vec<f64>> = data.x.iter().map(|row| row.iter().map(|x| unit * x).collect()).collect();
        let [(plain, r), (scaled, s)] = [&data.x, &scaled].map(|x| {
            let model = Svc::new().tolerance(1e-10).fit(x, &data.classes).unwrap();
            (model.decision_values(x).unwrap(), (2.0 * model.machine(0).certificate().gap().unwrap()).sqrt())
        });
        // Each w is within its radius of the optimum, and the bias follows w.
        plain.into_iter().zip(scaled).for_each(|(a, b)| assert_close(a, b, 2.0 * (r + s) + 1e-9));
    }
}

#[test]
fn threads_change_no_bit_when_each_product_is_split_and_caches_overflow() {
    for (rows, columns, classes, density, memory) in [
        (6000, 6, 2, 1.0, 1 << 30),
        (3000, 120, 2, 1.0, 8 << 20),
        (5000, 600, 2, 0.04, 1 << 30),
        (3000, 100, 4, 1.0, 12 << 20),
    ] {
        let data = Dataset::generate(Shape::Overlapping, rows, columns, classes, density, 1);
        let svc = Svc::new().memory(memory);
        assert!(bytes_on(1, &svc, &data) == bytes_on(5, &svc, &data), "{data:?}");
    }
}

#[test]
fn weights_count_as_copies_in_the_automatic_gamma_and_in_balancing() {
    let data = Dataset::generate(Shape::Unbalanced, 120, 3, 3, 1.0, 1);
    let weights: Vec<f64> = (0..120).map(|i| f64::from((i + 1) % 4)).collect();
    let copies = (0..120).flat_map(|i| {
        std::iter::repeat_n((data.x[i].clone(), data.classes[i]), weights[i] as usize)
    });
    let (x, y): (Vec<_>, Vec<_>) = copies.unzip();

    let (svc, balanced) = (Svc::new().tolerance(1e-10), FitOptions::new().balanced());
    let weighted = svc.fit_with(&data.x, &data.classes, balanced.sample_weights(&weights)).unwrap();
    let copied = svc.fit_with(&x, &y, balanced).unwrap();
    let [a, b] = [weighted, copied].map(|model| model.decision_values(&data.x).unwrap());
    a.into_iter().zip(b).for_each(|(a, b)| assert_close(a, b, 1e-7));
}

#[test]
fn a_tiny_c_or_tiny_weights_get_as_good_an_answer() {
    // As C → 0, w/C tends to a limit that depends on which rows of the larger class are chosen.
    let data = Dataset::generate(Shape::Unbalanced, 300, 4, 2, 1.0, 2);
    let direction = |c: f64, weight: f64, tolerance: f64| {
        let svc = Svc::new().kernel(Kernel::rbf(1.0)).c(c).tolerance(tolerance);
        let model = Fitted::new(&svc, &data, (0..300).map(|i| (i, weight))).model;
        let values = model.decision_values(&data.x).unwrap();
        values.into_iter().map(|f| (f - model.machine(0).bias()) / (c * weight)).collect::<Vec<_>>()
    };
    let exact = direction(1e-3, 1.0, 1e-9);
    let spread = exact.iter().fold(0.0_f64, |most, f| most.max(f.abs()));
    for (c, weight) in [(1e-5, 1.0), (1e-10, 1.0), (1.0, 1e-8)] {
        direction(c, weight, 1e-3)
            .into_iter()
            .zip(&exact)
            .for_each(|(found, &exact)| assert_close(found, exact, 0.01 * spread));
    }
}
