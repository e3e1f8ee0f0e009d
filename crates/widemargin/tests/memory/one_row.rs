//! Predicting one row allocates nothing.

use std::hint::black_box;

use widemargin::{Features, Kernel, Multiclass, OneClass, Scale, Svc, Svr};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::{peak_growth, take_turn};

/// Other threads may allocate or free meanwhile, so this takes the majority of several tries.
fn allocates<T>(call: impl Fn() -> T) -> bool {
    let grows = |_: &usize| peak_growth(|| drop(black_box(call()))) > 0;
    (0..21).filter(grows).count() > 10
}

#[test]
fn predicting_one_row_allocates_nothing() {
    let _turn = take_turn();
    assert!(allocates(|| vec![1_u8]));
    for (columns, classes, density, scale) in [
        (5, 2, 1.0, Scale::None),
        (5, 20, 1.0, Scale::Standard),
        (300, 3, 0.03, Scale::MaxAbs),
        (5000, 3, 0.002, Scale::MinMax),
    ] {
        let data = Dataset::generate(Shape::Overlapping, 100, columns, classes, density, 1);
        let (offsets, indices, values) = data.csr();
        let x = Features::csr(&offsets, &indices, &values, columns).unwrap();
        let row = x.row(3);
        let svc = Svc::new().scale(scale);
        for svc in [
            svc.clone().probabilities(true),
            svc.clone().multiclass(Multiclass::OneVsRest),
            svc.clone().kernel(Kernel::linear()),
            svc,
        ] {
            let model = svc.fit(&x, &data.classes).unwrap();
            assert!(!allocates(|| model.predict_one(&row).unwrap()), "{svc:?}");
        }
        let regressor = Svr::new().scale(scale).fit(&x, &data.signs()).unwrap();
        let without_vectors = Svr::new().scale(scale).epsilon(9.0).fit(&x, &data.signs()).unwrap();
        let detector = OneClass::new().scale(scale).fit(&x).unwrap();
        assert!(!allocates(|| (
            regressor.predict_one(&row).unwrap(),
            without_vectors.predict_one(&row).unwrap(),
            detector.predict_one(&row).unwrap()
        )));
    }
}
