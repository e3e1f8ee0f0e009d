//! Data, settings and proptest strategies.

use proptest::prelude::*;
use widemargin::{AsFeatures, Features, Gamma, Kernel, Multiclass, SimdLevel, Svc};
use widemargin_testkit::strategies::{Dataset, datasets, log_uniform};

/// `fit` is compiled once for each pair of a container and a label type. Passing arrays and other containers
/// through this keeps those pairs few, which shortens the build.
pub fn view(x: &(impl AsFeatures + ?Sized)) -> Features<'_> {
    x.as_features().unwrap()
}

/// The smallest two-class problem. Its widest margin has `w = 1` and `b = 0`.
pub fn two_rows() -> Features<'static> {
    view(&[[-1.0], [1.0]])
}

pub const TWO_LABELS: [i32; 2] = [-1, 1];

pub fn linear() -> Svc {
    Svc::new().kernel(Kernel::linear())
}

pub fn multiclass(is_one_vs_rest: bool) -> Multiclass {
    if is_one_vs_rest { Multiclass::OneVsRest } else { Multiclass::OneVsOne }
}

/// Narrow and wide, dense and sparse: one for each of the kernel crate's paths.
pub fn any_layout(classes: usize) -> BoxedStrategy<Dataset> {
    prop_oneof![
        datasets(80..=400, 1..=12, classes, 1.0),
        datasets(80..=250, 90..=140, classes, 1.0),
        datasets(80..=400, 30..=60, classes, 0.12),
        datasets(80..=250, 300..=400, classes, 0.04),
    ]
    .boxed()
}

/// Kernels with all parameters fixed, so that they do not change with the data.
pub fn convex_kernels() -> BoxedStrategy<Kernel> {
    prop_oneof![
        Just(Kernel::linear()),
        log_uniform(0.03..=10.0).prop_map(Kernel::rbf),
        (2..=3_u32, 0.0..1.0).prop_map(|(degree, coef0)| Kernel::polynomial(degree, 0.03, coef0)),
    ]
    .boxed()
}

pub fn any_kernel() -> BoxedStrategy<Kernel> {
    prop_oneof![
        6 => convex_kernels(),
        1 => Just(Kernel::default()),
        1 => Just(Kernel::laplacian(Gamma::Auto)),
        1 => Just(Kernel::tanimoto()),
        1 => Just(Kernel::sigmoid(Gamma::Auto, -0.5)),
        1 => Just(Kernel::polynomial(2, Gamma::Auto, -1.0)),
    ]
    .boxed()
}

pub fn any_c() -> BoxedStrategy<f64> {
    prop_oneof![6 => log_uniform(1e-3..=1e5), 1 => Just(1e-3), 1 => Just(1e5)].boxed()
}

/// The small budgets force small working sets and, on wide data, no cache or one that overflows.
pub fn memory_budgets() -> impl Strategy<Value = usize> {
    prop::sample::select(&[24_000, 150_000, 1 << 30][..])
}

pub fn simd_levels() -> impl Strategy<Value = SimdLevel> {
    prop::sample::select(SimdLevel::available().collect::<Vec<_>>())
}

/// Weights from 0 to 3. The first eight rows include one of each class, and none of them gets 0.
pub fn uneven_weights(data: &Dataset) -> Vec<f64> {
    (0..data.x.len())
        .map(|i| if i % 9 == 8 { 0.0 } else { 0.25 * (1 + i * 7 % 12) as f64 })
        .collect()
}

/// Regression targets: a smooth function of each row, a step for each class, and some noise.
pub fn targets(data: &Dataset) -> Vec<f64> {
    let target = |(i, x): (usize, &Vec<f64>)| {
        x[0].sin() + data.classes[i] as f64 + (i * 37 % 11) as f64 / 30.0
    };
    data.x.iter().enumerate().map(target).collect()
}

/// [`uneven_weights`], or 1 for every row.
pub fn weights_if(data: &Dataset, is_weighted: bool) -> Vec<f64> {
    if is_weighted { uneven_weights(data) } else { vec![1.0; data.x.len()] }
}

/// The weights 1, 2, 3 and 0 in turn, which can be compared with copies of the rows.
pub fn whole_weights(rows: usize) -> Vec<f64> {
    (0..rows).map(|i| ((i + 1) % 4) as f64).collect()
}

/// Each row's number, as many times as its weight.
pub fn repeated_rows(weights: &[f64]) -> Vec<usize> {
    (0..weights.len()).flat_map(|i| std::iter::repeat_n(i, weights[i] as usize)).collect()
}

pub fn pick<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row].clone()).collect()
}

pub fn scaled(values: &[f64], factor: f64) -> Vec<f64> {
    values.iter().map(|value| factor * value).collect()
}

/// Runs `work` in a rayon pool of its own.
pub fn on_threads<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> T {
    // Behind `dyn`, rayon's code is compiled once and not for each caller.
    fn install(threads: usize, work: &mut (dyn FnMut() + Send)) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work);
    }
    let mut result = None;
    install(threads, &mut || result = Some(work()));
    result.unwrap()
}
