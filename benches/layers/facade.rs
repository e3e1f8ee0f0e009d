//! widemargin: whole fits, prediction and model files.

use criterion::Criterion;
use widemargin::{Classifier, Svc};

pub fn fit_and_predict(criterion: &mut Criterion) {
    for (name, data) in crate::data::layouts(3000) {
        let fit = || Svc::new().fit(&data.x, &data.classes).unwrap();
        let (model, mut group) = (fit(), criterion.benchmark_group(format!("svc/{name}")));
        group.bench_function("fit", |bench| bench.iter(fit));
        group.bench_function("predict", |bench| bench.iter(|| model.predict(&data.x).unwrap()));
        group.bench_function("predict-one", |bench| {
            bench.iter(|| model.predict_one(&data.x[0]).unwrap())
        });
        group.bench_function("save-and-load", |bench| {
            bench.iter(|| Classifier::<usize>::from_bytes(&model.to_bytes().unwrap()).unwrap())
        });
    }
}
