//! Every layout, SIMD level and precision against a scalar reference written from the definitions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use widemargin_core::Csr;
use widemargin_kernel::{
    Element, Family, Features, Gamma, Kernel, KernelMatrix, Panels, Row, SimdLevel,
};
use widemargin_testkit::kernels;

/// `rows × columns` values around `offset`, column `j` non-zero with probability `density(j)`.
fn data(rows: usize, columns: usize, offset: f64, density: impl Fn(usize) -> f64) -> Vec<Vec<f64>> {
    let mut random = fastrand::Rng::with_seed(columns as u64);
    let mut value =
        |j| if random.f64() < density(j) { offset + 2.0 * random.f64() - 1.0 } else { 0.0 };
    let mut x: Vec<Vec<f64>> = (0..rows).map(|_| (0..columns).map(&mut value).collect()).collect();
    x[7] = x[3].clone();
    x
}

fn rounded(x: Vec<Vec<f64>>, round: fn(f64) -> f64) -> Vec<Vec<f64>> {
    x.into_iter().map(|row| row.into_iter().map(round).collect()).collect()
}

fn corpus() -> Vec<(&'static str, Vec<Vec<f64>>)> {
    vec![
        ("one column", data(150, 1, 0.0, |_| 1.0)),
        ("narrow", data(300, 13, 3.0, |_| 1.0)),
        ("wide", data(200, 300, 0.5, |_| 0.7)),
        ("sparse narrow", data(600, 60, 0.5, |_| 0.12)),
        ("sparse wide", data(600, 900, 0.5, |j| 2.0 / (j + 3) as f64)),
        ("counts", data(100, 150, 1.0, |_| 0.5)),
        ("sparse counts", data(600, 700, 1.0, |j| 1.0 / (j + 3) as f64)),
        ("pixels", rounded(data(300, 70, 1.0, |_| 0.7), |x| (x * 127.5).round() / 255.0)),
        (
            "pixels in f32",
            rounded(data(300, 70, 1.0, |_| 0.7), |x| ((x * 127.5).round() as f32 / 255.0).into()),
        ),
        ("signs", rounded(data(300, 45, 0.0, |_| 1.0), f64::signum)),
        ("ones", rounded(data(600, 61, 1.0, |_| 0.15), |x| f64::from(x > 0.0))),
        (
            "rare ones",
            rounded(data(1100, 900, 1.0, |j| 2.0 / (j + 3) as f64), |x| f64::from(x > 0.0)),
        ),
        (
            "more ones than a byte counts",
            rounded(data(100, 1300, 1.0, |_| 0.2), |x| f64::from(x > 0.0)),
        ),
        ("mostly empty columns", data(70, 3000, 1.0, |j| if j % 100 == 0 { 0.1 } else { 0.0 })),
    ]
}

/// Every built-in family that is defined on these rows, and another polynomial.
fn kernels(x: &[Vec<f64>]) -> Vec<Kernel> {
    let is_signed = x.iter().flatten().any(|&value| value < 0.0);
    let families = Family::BUILT_IN.iter().filter(|&&it| !is_signed || it != Family::Chi2);
    let kernels = families.map(|&family| Kernel::from_family(family, Gamma::Auto, 2, -0.2));
    let kernels = kernels.chain([Kernel::polynomial(5, Gamma::Auto, 1.0)]);
    kernels.map(|kernel| kernel.fitted(x, None).unwrap()).collect()
}

fn reference(kernel: &Kernel, x: &[f64], z: &[f64]) -> f64 {
    let (gamma, coef0) = (kernel.gamma().unwrap_or(1.0), kernel.coef0().unwrap_or(0.0));
    match kernel.family() {
        Family::Linear => kernels::linear(x, z),
        Family::Polynomial => kernels::polynomial(x, z, kernel.degree().unwrap(), gamma, coef0),
        Family::Rbf => kernels::rbf(x, z, gamma),
        Family::Sigmoid => kernels::sigmoid(x, z, gamma, coef0),
        Family::Laplacian => kernels::laplacian(x, z, gamma),
        Family::Chi2 => kernels::chi2(x, z, gamma),
        Family::Tanimoto => kernels::tanimoto(x, z),
        other => panic!("{other:?} has no reference"),
    }
}

/// Checks a block and a product, given the error that is allowed in value `(i, j)`.
fn check<T: Element + Into<f64> + Default>(
    case: &str,
    matrix: &KernelMatrix<'_>,
    truth: &[Vec<f64>],
    allowed: impl Fn(usize, usize) -> f64,
) {
    let rows: Vec<usize> = (0..matrix.rows()).rev().filter(|i| i % 11 != 5).collect();
    let mut packed = matrix.pack::<T>(&rows);
    for count in [1, 7, 39] {
        let columns: Vec<usize> = (3..3 + count).collect();
        let weights: Vec<f64> = columns.iter().map(|&j| 1e50 * (j as f64).sin()).collect();
        let (mut block, mut product) =
            (vec![T::default(); rows.len() * count], vec![0.0; rows.len()]);
        packed.fill(&columns, &mut block);
        packed.add_product(&columns, &weights, &mut product);
        for (r, &i) in rows.iter().enumerate() {
            let (mut sum, mut bound) = (0.0, 0.0);
            for (c, &j) in columns.iter().enumerate() {
                let value: f64 = block[c * rows.len() + r].into();
                assert!(
                    (value - truth[i][j]).abs() <= allowed(i, j),
                    "{case}: K[{i},{j}] = {value}, not {}",
                    truth[i][j]
                );
                sum += weights[c] * truth[i][j];
                bound += weights[c].abs() * allowed(i, j);
            }
            assert!(
                (product[r] - sum).abs() <= bound,
                "{case}: product {i} = {}, not {sum}",
                product[r]
            );
        }
    }
}

fn truth(kernel: &Kernel, x: &[Vec<f64>]) -> Vec<Vec<f64>> {
    x.iter().map(|row| x[..42].iter().map(|z| reference(kernel, row, z)).collect()).collect()
}

#[test]
fn every_path_is_exact_in_f64_and_within_its_bound_in_f32() {
    for (name, x) in corpus() {
        for kernel in kernels(&x) {
            let truth = truth(&kernel, &x);
            let scale = x.iter().map(|row| reference(&kernel, row, row).abs()).fold(1.0, f64::max);
            for level in SimdLevel::available() {
                let case = format!("{name}, {kernel}, {level:?}");
                let matrix = KernelMatrix::new(&kernel, &x).unwrap().simd(level);
                let error = |i| matrix.f32_error(i).unwrap();
                assert!((0..x.len()).all(|i| error(i) < 1e-4 * scale), "{case}: a useless bound");
                check::<f64>(&case, &matrix, &truth, |_, _| 2e-14 * scale);
                check::<f32>(&case, &matrix, &truth, |i, j| error(i) + error(j));
            }
        }
    }
}

#[test]
fn an_f32_value_is_the_same_in_every_block_and_product() {
    for (name, x) in corpus() {
        let (rows, columns): (Vec<usize>, Vec<usize>) = ((0..x.len()).collect(), (0..41).collect());
        let weights: Vec<f64> = columns.iter().map(|&j| (j as f64).sin()).collect();
        for (kernel, level) in kernels(&x)
            .iter()
            .flat_map(|kernel| SimdLevel::available().map(move |level| (kernel, level)))
        {
            let matrix = KernelMatrix::new(kernel, &x).unwrap().simd(level);
            let (mut block, mut product) =
                (vec![0.0_f32; x.len() * columns.len()], vec![0.0; x.len()]);
            matrix.pack(&rows).fill(&columns, &mut block);
            matrix.pack::<f32>(&rows).add_product(&columns, &weights, &mut product);
            let summing = |i| matrix.f32_summing_error(i).unwrap();
            for i in [3, 66, x.len() - 1] {
                let (mut one_row, mut sum, mut bound) = (matrix.pack(&[i]), 0.0, 0.0);
                for (j, weight) in weights.iter().enumerate() {
                    let mut value = [0.0_f32];
                    one_row.fill(&[j], &mut value);
                    assert_eq!(value[0], block[j * x.len() + i], "{name}, {kernel}, {level:?}");
                    sum += weight * f64::from(value[0]);
                    bound += weight.abs() * (summing(i) + summing(j));
                }
                assert!((product[i] - sum).abs() <= bound, "{name}, {kernel}, {level:?}");
            }
        }
    }
}

#[test]
fn distances_stay_accurate_in_clusters_far_from_the_origin_and_from_each_other() {
    for (name, mut x) in corpus() {
        x.iter_mut().step_by(2).for_each(|row| row[0] += 1e9);
        for kernel in [Kernel::rbf(0.05), Kernel::laplacian(0.05)] {
            let (matrix, truth) = (KernelMatrix::new(&kernel, &x).unwrap(), truth(&kernel, &x));
            assert_eq!(matrix.f32_error(0), None, "{name}");
            check::<f64>(name, &matrix, &truth, |_, _| 1e-14);
            check::<f32>(name, &matrix, &truth, |_, _| 1e-6);
        }
    }
}

/// The bounds' terms for rounded inputs and for cancellation matter only for near rows under a narrow kernel.
#[test]
fn the_f32_bound_holds_for_near_copies_at_any_gamma() {
    for (name, mut x) in corpus() {
        x.iter_mut().flatten().for_each(|value| *value = value.abs());
        for i in (1..42).step_by(2) {
            let nudged = |(j, value)| value * (1.0 + 0.6_f64.powi(i as i32) * (j as f64).cos());
            x[i] = x[i - 1].iter().enumerate().map(nudged).collect();
        }
        for kernel in
            [Kernel::laplacian(Gamma::Auto), Kernel::chi2(Gamma::Auto), Kernel::tanimoto()]
        {
            let gamma = kernel.fitted(&x, None).unwrap().gamma().unwrap_or(1.0);
            for kernel in [1e-3, 5.0, 100.0].map(|factor| kernel.clone().with_gamma(factor * gamma))
            {
                let (matrix, truth) = (KernelMatrix::new(&kernel, &x).unwrap(), truth(&kernel, &x));
                let error = |i| matrix.f32_error(i).unwrap();
                check::<f32>(&format!("{name}, {kernel}"), &matrix, &truth, |i, j| {
                    error(i) + error(j)
                });
            }
        }
    }
}

#[test]
fn tanimoto_keeps_its_digits_on_rows_of_any_length() {
    let x = Vec::from_iter(
        (0..60).map(|i| [3.0, -1.0 + f64::from(i % 3)].map(|v| v * 1e-3_f64.powi(i / 4)).to_vec()),
    );
    let kernel = Kernel::tanimoto();
    let (matrix, truth) = (KernelMatrix::new(&kernel, &x).unwrap(), truth(&kernel, &x));
    assert_eq!(matrix.f32_error(0), None);
    check::<f64>("short rows", &matrix, &truth, |i, j| 1e-15 * truth[i][j].abs());
    let values = [[0.0, 0.0], [2.0, 0.0]].map(|z| kernel.evaluate(&[0.0, 0.0], &z).unwrap());
    assert_eq!(values, [1.0, 0.0]);
}

#[test]
fn one_row_against_many_is_exact_with_or_without_panels() {
    for (name, z) in corpus() {
        let csr = Csr::from_rows(
            z.iter().map(|z| z.iter().copied().enumerate().filter(|it| it.1 != 0.0)),
        );
        let view = csr.view(z[0].len());
        // The row has one column more than the others.
        let x = [&z[3][..], &[0.5]].concat();
        for (kernel, panels) in
            kernels(&z).iter().flat_map(|it| [(it, None), (it, Panels::new(view))])
        {
            let mut count = 0;
            let check = |k: usize, value: f64| {
                let exact = reference(kernel, &x, &[&z[k][..], &[0.0]].concat());
                assert!((value - exact).abs() <= 1e-13 * exact.abs().max(1.0), "{name}, {kernel}");
                count += 1;
            };
            kernel.evaluate_each(Row::dense(&x), (view, panels.as_ref()), check).unwrap();
            assert_eq!(count, z.len());
        }
    }
}

#[test]
fn a_block_function_gets_few_calls_and_gives_the_same_values() {
    let (x, calls) = (data(1500, 3, 0.0, |_| 1.0), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    let kernel = Kernel::custom_block(move |x, z, out| {
        counter.fetch_add(1, Relaxed);
        let pairs = x.iter().flat_map(|x| z.iter().map(move |z| x.dot(z)));
        out.iter_mut().zip(pairs).for_each(|(out, value)| *out = value);
    });
    let matrix = KernelMatrix::new(&kernel, &x).unwrap();
    check::<f64>("blocks", &matrix, &truth(&Kernel::linear(), &x), |_, _| 1e-14);
    assert!(
        (0..x.len()).all(|i| (matrix.entry(i, i) - kernels::linear(&x[i], &x[i])).abs() < 1e-15)
    );
    assert!(calls.load(Relaxed) < 40, "{calls:?}");
}

#[test]
fn exp_and_tanh_keep_their_relative_accuracy_over_the_whole_range() {
    let x: Vec<[f64; 1]> = (0..4000).map(|k| [1e-9 * 1.007_f64.powi(k)]).collect();
    for level in SimdLevel::available() {
        for (kernel, z) in [(Kernel::rbf(1.0), 0.0), (Kernel::sigmoid(1.0, 0.0), -1.0)] {
            let mut values = vec![0.0; x.len()];
            KernelMatrix::between(&kernel, &x, &[[z]])
                .unwrap()
                .simd(level)
                .fill::<f64>(&mut values);
            for (x, value) in x.iter().zip(values) {
                let exact = reference(&kernel, x, &[z]);
                // The argument's own rounding is magnified by its size.
                let allowed = 4.0 * f64::EPSILON * (1.0 + x[0] * x[0]) * exact.abs() + 1e-307;
                assert!(
                    (value - exact).abs() <= allowed,
                    "{kernel} at {x:?}: {value}, not {exact}"
                );
                assert!(exact != 0.0 || value == 0.0);
            }
        }
    }
}

#[test]
fn a_gram_matrix_is_symmetric_and_the_same_for_any_threads_or_container() {
    for (name, x) in corpus() {
        let (mut offsets, mut indices, mut values) = (vec![0], vec![], vec![]);
        for row in &x {
            indices.extend((0..row.len()).filter(|&j| row[j] != 0.0));
            values.extend(row.iter().filter(|&&value| value != 0.0));
            offsets.push(indices.len());
        }
        let csr =
            Features::csr::<usize, usize, f64>(&offsets, &indices, &values, x[0].len()).unwrap();
        let n = x.len();
        let (kernel, mut dense, mut sparse) =
            (Kernel::default(), vec![0.0_f32; n * n], vec![0.0; n * n]);
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool(1).install(|| KernelMatrix::new(&kernel, &x).unwrap().fill(&mut dense));
        let matrix = KernelMatrix::new(&kernel, &csr).unwrap();
        pool(5).install(|| matrix.fill(&mut sparse));
        assert!(dense == sparse, "{name}");
        for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            assert_eq!(dense[i * n + j], dense[j * n + i], "{name}");
            assert!((f64::from(dense[i * n + j]) - matrix.entry(i, j)).abs() < 1e-5, "{name}");
        }
    }
}

#[test]
fn multiply_equals_one_sum_for_each_output() {
    for (name, z) in corpus() {
        let x: Vec<Vec<f64>> =
            z[..69].iter().map(|row| row.iter().rev().copied().collect()).collect();
        let weights: Vec<[f64; 2]> =
            (0..z.len()).map(|j| [(j as f64).cos(), (j % 3) as f64]).collect();
        let kernel = Kernel::default().fitted(&z, None).unwrap();
        let matrix = KernelMatrix::between(&kernel, &x, &z).unwrap();
        let mut out = [0.0; 2 * 69];
        let view = Features::dense(weights.as_flattened(), z.len(), 2).unwrap();
        matrix.pack::<f64>(&(0..69).collect::<Vec<_>>()).multiply(view, &mut out);
        for (k, value) in out.into_iter().enumerate() {
            let sum: f64 = z
                .iter()
                .zip(&weights)
                .map(|(z, w)| w[k % 2] * reference(&kernel, &x[k / 2], z))
                .sum();
            assert!((value - sum).abs() < 1e-11, "{name}: {value}, not {sum}");
        }
    }
}
