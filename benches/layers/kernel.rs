//! widemargin-kernel: RBF values a second, for each path, instruction set and precision.

use criterion::{Bencher, BenchmarkId, Criterion, Throughput};
use widemargin_kernel::{Element, Kernel, KernelMatrix, SimdLevel};

const ROWS: usize = 4096;
const COLUMNS: usize = 256;

fn product<T: Element>(bench: &mut Bencher<'_>, matrix: &KernelMatrix<'_>) {
    let rows: Vec<usize> = (0..ROWS).collect();
    let (mut packed, mut out) = (matrix.pack::<T>(&rows), vec![0.0; ROWS]);
    bench.iter(|| packed.add_product(&rows[..COLUMNS], &[0.5; COLUMNS], &mut out));
}

pub fn products(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("kernel");
    group.throughput(Throughput::Elements((ROWS * COLUMNS) as u64));
    for (name, data) in crate::data::layouts(ROWS) {
        for level in SimdLevel::available() {
            let matrix = KernelMatrix::new(&Kernel::default(), &data.x).unwrap().simd(level);
            let id = |precision| BenchmarkId::new(name, format!("{level:?}/{precision}"));
            group.bench_with_input(id("f32"), &matrix, product::<f32>);
            group.bench_with_input(id("f64"), &matrix, product::<f64>);
        }
    }
}
