//! widemargin-core and widemargin-io.

use criterion::{Criterion, Throughput};
use widemargin_core::Features;
use widemargin_io::{Reader, write_libsvm};
use widemargin_testkit::strategies::{Dataset, Shape};

fn data() -> Dataset {
    Dataset::generate(Shape::Overlapping, 10_000, 200, 2, 0.1, 1)
}

pub fn views(criterion: &mut Criterion) {
    let (offsets, indices, values) = data().csr();
    let view = || Features::csr(&offsets, &indices, &values, 200).unwrap();
    let (x, mut group) = (view(), criterion.benchmark_group("core"));
    group.throughput(Throughput::Elements(values.len() as u64));
    group.bench_function("check-csr", |bench| bench.iter(|| view().check_finite()));
    group.bench_function("distances", |bench| {
        bench.iter(|| x.iter().map(|row| row.squared_distance(x.row(0))).sum::<f64>())
    });
}

pub fn text(criterion: &mut Criterion) {
    let (data, mut text) = (data(), Vec::new());
    let labels = data.signs();
    write_libsvm(&mut text, &data.x, &labels).unwrap();
    let mut group = criterion.benchmark_group("io");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("read", |bench| {
        bench.iter(|| Reader::new().read(&text[..], "text").unwrap())
    });
    group.bench_function("write", |bench| {
        bench.iter(|| write_libsvm(std::io::sink(), &data.x, &labels).unwrap())
    });
}
