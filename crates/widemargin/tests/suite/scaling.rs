//! A fit with scaling equals a plain fit on scaled rows. The model keeps its scaling and its schema.

use proptest::prelude::*;
use widemargin::{
    Column, Detector, Error, Features, FitOptions, IndexBase, Kernel, Missing, Model, OneClass,
    Scale, Scaling, Schema, Svc, Svr,
};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, seeded};

use crate::file_editing::rewritten;
use crate::support::checks::assert_close;
use crate::support::inputs::{pick, repeated_rows, targets, view, whole_weights};
use crate::support::reference::scaled_by_hand;

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_scaled_model_is_the_model_of_the_scaled_rows(
        data in prop_oneof![datasets(20..=60, 1..=8, 2, 1.0), datasets(20..=60, 30..=60, 2, 0.03)],
        scale in prop::sample::select(&[Scale::Standard, Scale::MinMax, Scale::MaxAbs][..]), is_linear: bool,
    ) {
        let weights = whole_weights(data.x.len());
        let copies = pick(&data.x, &repeated_rows(&weights));
        let queries: Vec<Vec<f64>> = data.x.iter().map(|row| row.iter().map(|x| 1.5 * x + 0.001).collect()).collect();
        let [scaled, scaled_queries] = [&data.x, &queries].map(|rows| scaled_by_hand(scale, &copies, rows));
        let (y, options) = (targets(&data), FitOptions::new().sample_weights(&weights));
        let svr = Svr::new().kernel(if is_linear { Kernel::linear() } else { Kernel::default() }).tolerance(1e-10);
        let expected = svr.fit_with(&scaled, &y, options).unwrap().predict(&scaled_queries).unwrap();

        let (offsets, indices, values) = data.csr();
        let sparse = Features::csr(&offsets, &indices, &values, data.x[0].len()).unwrap();
        let model = svr.scale(scale).fit_with(&sparse, &y, options).unwrap();
        let found = model.predict(&queries).unwrap();
        for ((query, &found), expected) in queries.iter().zip(&found).zip(expected) {
            assert_close(found, expected, 1e-6 * (1.0 + expected.abs()));
            assert_close(model.predict_one(query).unwrap(), found, 1e-9 * (1.0 + expected.abs()));
        }
        let reloaded = widemargin::Regressor::from_bytes(&model.to_bytes().unwrap()).unwrap();
        prop_assert_eq!((reloaded.predict(&queries).unwrap(), reloaded.scaling()), (found, model.scaling()));
    }
}

#[test]
fn sparse_data_stays_sparse_or_is_refused() {
    let (offsets, indices): (Vec<u32>, Vec<u32>) =
        ((0..=2000).collect(), (0..2000).map(|i| i * 1_000_000).collect());
    let x = Features::csr(&offsets, &indices, &[-4.0; 2000], 1 << 31).unwrap();
    let model = OneClass::new().scale(Scale::Auto).fit(&x).unwrap();
    assert_eq!(model.scaling().unwrap().scale(), Scale::MaxAbs);
    assert!(
        model.support_vectors().unwrap().iter().all(|row| row.iter().map(|(_, x)| x).eq([-1.0]))
    );
    let refusal = OneClass::new().scale(Scale::Standard).memory(1 << 20).fit(&x).unwrap_err();
    assert!(refusal.to_string().contains("max-abs"), "{refusal}");
}

#[test]
fn extreme_and_unseen_values_do_no_harm() {
    for scale in [Scale::Standard, Scale::MinMax, Scale::MaxAbs] {
        let scaling =
            Scaling::new(scale, &[[-1e308, -1e-310], [1e308, 1e-310]], None).unwrap().unwrap();
        assert_eq!(scaling.columns().collect::<Vec<_>>(), [(0, 0.0, 1e308), (1, 0.0, 1e-310)]);
        let model = Svc::new().scale(scale).fit(&view(&[[-1e-300], [1e-300]]), &[0, 1]).unwrap();
        let wider = Features::dense(&[1e-300, 5.0], 1, 2).unwrap().indexed_from(IndexBase::One);
        assert_eq!(
            model.decision_values(&wider).unwrap(),
            model.decision_values(&[[1e-300]]).unwrap()
        );
        assert!(matches!(model.predict(&[[1e300]]), Err(Error::NotFinite)));
        assert!(matches!(model.predict_one(&[1e300]), Err(Error::NotFinite)));
        assert!(matches!(model.to_libsvm(), Err(Error::Export(_))));
    }
    assert!(Svc::new().scale(Scale::Auto).kernel(Kernel::precomputed()).check().is_err());
}

/// The decision value of a row from a sparse file. Also checks that a reloaded model gives the same in a batch.
fn value_of(model: &Detector, entries: &[(u32, f64)]) -> f64 {
    let (indices, values): (Vec<u32>, Vec<f64>) = entries.iter().copied().unzip();
    let (offsets, width) = ([0, indices.len()], indices[indices.len() - 1] as usize + 1);
    let x = Features::csr(&offsets, &indices, &values, width).unwrap().indexed_from(IndexBase::One);
    let value = model.decision_value_one(&x.row(0)).unwrap();
    let reloaded = Detector::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_close(reloaded.decision_values(&x.select(&[0; 20])).unwrap()[19], value, 1e-12);
    value
}

#[test]
fn a_one_class_model_sees_a_change_in_a_column_that_was_constant() {
    for (scale, last) in [Scale::Standard, Scale::MinMax, Scale::MaxAbs]
        .into_iter()
        .flat_map(|scale| [(scale, 4), (scale, 2_000_000_000)])
    {
        // Column 1 is absent, column 2 is stored as 0, and column 3 is always 1.
        let row = |x: f64| vec![(0, x), (2, 0.0), (3, 1.0), (last, x * x)];
        let (indices, values): (Vec<u32>, Vec<f64>) = (0..20).flat_map(|i| row(i.into())).unzip();
        let offsets: Vec<usize> = (0..=20).map(|i| 4 * i).collect();
        let x = Features::csr(&offsets, &indices, &values, last as usize + 1).unwrap();
        let model = OneClass::new().nu(0.2).kernel(Kernel::rbf(0.5)).scale(scale).fit(&x).unwrap();
        assert_eq!(model.scaling().unwrap().columns().len(), if last == 4 { 5 } else { 3 });

        let (usual, bias) = (value_of(&model, &row(10.0)), model.machine(0).bias());
        assert!(usual > 0.0);
        // A file without this key, as the first release wrote it, ignores the columns that it does not list.
        let old = rewritten(&model.to_bytes().unwrap(), &|json, _| {
            json.as_object_mut().unwrap().remove("keeps_unlisted").unwrap();
        });
        let old = Detector::from_bytes(&old).unwrap();
        for column in [1, 2, 3, last + 7] {
            let mut changed = std::collections::BTreeMap::from_iter(row(10.0));
            *changed.entry(column).or_default() += 2.0;
            let changed = Vec::from_iter(changed);
            // With a unit of 1, every squared distance grows by 4.
            let expected = (usual - bias) * (-0.5 * 4.0_f64).exp() + bias;
            assert!(expected < 0.0);
            assert_close(value_of(&model, &changed), expected, 1e-12);
            let is_listed = column == 3 || last == 4 && column < last;
            assert_close(value_of(&old, &changed), if is_listed { expected } else { usual }, 1e-12);
        }
    }

    // A row of zero weight does not count in deciding which columns are constant.
    let (x, weights) = ([[0.0, 9.0], [1.0, 5.0], [3.0, 5.0]], [0.0, 1.0, 1.0]);
    let options = FitOptions::new().sample_weights(&weights);
    let model = OneClass::new().scale(Scale::Standard).fit_with(&view(&x), options).unwrap();
    assert!(model.scaling().unwrap().columns().eq([(0, 2.0, 1.0), (1, 5.0, 1.0)]));
    assert_eq!(model.decision_values(&[[1.0, 1e6]]).unwrap(), [model.machine(0).bias()]);
}

#[test]
fn a_model_carries_its_schema_and_refuses_another() {
    let schema = |value: &str| {
        let text = Column::text("kind", [("a".to_owned(), 0.5), (value.to_owned(), 0.5)]);
        Schema::new([Column::numeric("size", 0.1), text], Some("y".into()), Missing::Drop)
    };
    let (data, own, other) =
        (Dataset::generate(Shape::Separable, 20, 3, 2, 1.0, 1), schema("b"), schema("c"));
    let values = data.x.concat();
    let x = Features::dense(&values, 20, 3).unwrap();
    let model = Svc::new().scale(Scale::MinMax).fit(&x.described_by(&own), &data.classes).unwrap();
    assert!(
        model.predict(&x).is_ok()
            && matches!(model.predict(&x.described_by(&other)), Err(Error::Schema))
    );

    let bytes = model.to_bytes().unwrap();
    assert_eq!(Model::from_bytes(&bytes).unwrap().schema(), Some(&own));
    for (pointer, value) in [
        ("/scale", serde_json::json!("max_abs")),
        ("/scale", "auto".into()),
        ("/schema/missing", "guess".into()),
        ("/schema/columns/1/values", ["b", "a"].into()),
        ("/schema/columns/1/values", ().into()),
        ("/schema/columns", serde_json::json!([])),
    ] {
        let damaged =
            rewritten(&bytes, &|json, _| *json.pointer_mut(pointer).unwrap() = value.clone());
        assert!(matches!(Model::from_bytes(&damaged), Err(Error::Corrupt(_))), "{pointer}");
    }
    for name in ["scaling.columns", "scaling.units"] {
        let damaged = rewritten(&bytes, &|_, tensors| tensors.get_mut(name).unwrap().1.fill(0));
        assert!(matches!(Model::from_bytes(&damaged), Err(Error::Corrupt(_))), "{name}");
    }
}
