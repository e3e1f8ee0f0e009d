//! Distances from integers and matches from bits: their values against the definition, and their counted cost.

use fastrand::Rng;
use proptest::prelude::*;
use widemargin_kernel::{Features, Gamma, Kernel, KernelMatrix, Shortcuts, SimdLevel};
use widemargin_testkit::kernels;
use widemargin_testkit::strategies::seeded;

const ROWS: usize = 300;
/// What a value costs apart from its features.
const FORMULA: usize = 12;

fn generate(seed: u64, width: usize, value: impl Fn(&mut Rng) -> f64) -> Vec<f64> {
    let mut random = Rng::with_seed(seed);
    (0..ROWS * width).map(|_| value(&mut random)).collect()
}

fn rbf_matrix(x: &[f64], gamma: f64, extra_error: f64, level: SimdLevel) -> KernelMatrix<'_> {
    let shortcuts = Shortcuts { extra_f32_error: Some(extra_error), level, ..Shortcuts::default() };
    let view = Features::dense(x, ROWS, x.len() / ROWS).unwrap();
    KernelMatrix::with_shortcuts(&Kernel::rbf(gamma), view, None, shortcuts).unwrap()
}

fn automatic_gamma(x: &[f64]) -> f64 {
    let view = Features::dense(x, ROWS, x.len() / ROWS).unwrap();
    Kernel::rbf(Gamma::Auto).fitted(&view, None).unwrap().gamma().unwrap()
}

/// The features that one instruction lane multiplies at once: of bytes that are small or not, and of wider integers.
fn features_per_lane(level: SimdLevel) -> [usize; 3] {
    match level.name() {
        "avx2" => [4, 2, 2],
        // The integers need all that Ice Lake has, of which this came last.
        #[cfg(target_arch = "x86_64")]
        "avx512" if is_x86_feature_detected!("avx512vbmi2") => [4, 4, 2],
        _ => [1; 3],
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    /// The grid is guessed from a few rows. Any other may have a value off it, or far beyond its ends.
    #[test]
    fn values_on_near_or_off_a_grid_keep_their_bounds(
        seed: u64, width in 32..200_usize, levels in prop::sample::select(&[2, 3, 17, 128, 256, 257, 3000, 70_000][..]),
        step in prop::sample::select(&[1.0, 0.1, 1.0 / 255.0, 1e-5, 3e4][..]), first in prop::sample::select(&[0, -1, -128, 1000][..]),
        is_rounded: bool, stray in prop::option::of(prop::sample::select(&[0.5, 1e-9, -1.0, -300.0, 300.0, 4e4, 3e9][..])),
        sharpness in prop::sample::select(&[0.01, 1.0, 8.0][..]), extra_error in prop::sample::select(&[0.0, 1e-2][..]),
    ) {
        let mut x = generate(seed, width, |random| step * f64::from(first + random.i32(0..levels)));
        x.iter_mut().filter(|_| is_rounded).for_each(|x| *x = f64::from(*x as f32));
        let gamma = sharpness * automatic_gamma(&x);
        // Row 2 is nearly row 1, so that its error is not hidden by a tiny kernel value.
        x.copy_within(width..2 * width, 2 * width);
        x[2 * width] += step * stray.unwrap_or(1.0);

        let (rows, row) = (Vec::from_iter(0..ROWS), |i: usize| &x[i * width..][..width]);
        for level in SimdLevel::available() {
            let matrix = rbf_matrix(&x, gamma, extra_error, level);
            let error = |i| matrix.f32_error(i).unwrap_or(f32::EPSILON.into());
            for columns in [&rows[2..3], &rows[..9]] {
                let (mut rough, mut exact) = (vec![0.0_f32; ROWS * columns.len()], vec![0.0_f64; ROWS * columns.len()]);
                matrix.pack(&rows).fill(columns, &mut rough);
                matrix.pack(&rows).fill(columns, &mut exact);
                for (k, (rough, exact)) in rough.into_iter().zip(exact).enumerate() {
                    let (i, j) = (k % ROWS, columns[k / ROWS]);
                    let truth = kernels::rbf(row(i), row(j), gamma);
                    prop_assert!((f64::from(rough) - truth).abs() <= error(i) + error(j), "{level:?}: {rough} for {truth}");
                    // A stray value moves the centre, and so lengthens every row.
                    let allowed = if stray.is_some_and(|it| it.abs() > 1.0) { 1e-10 } else { 1e-13 };
                    prop_assert!((exact - truth).abs() <= allowed, "{level:?}: {exact} for {truth}");
                }
            }
        }
    }
}

#[test]
fn integers_cost_a_half_or_a_quarter_of_floats() {
    const WIDTH: usize = 128;
    let pixel = |random: &mut Rng| f64::from(random.u8(..)) / 255.0;
    let signs = generate(1, WIDTH, |random| if random.bool() { 1.0 } else { -1.0 });
    let rounded = generate(1, WIDTH, |random| f64::from(pixel(random) as f32));
    let counts = generate(1, WIDTH, |random| f64::from(random.u16(..1000)));
    let (pixels, anywhere) = (generate(1, WIDTH, pixel), generate(1, WIDTH, Rng::f64));
    // Most of this row's length is in one value.
    let mut spiked = anywhere.clone();
    spiked[2 * WIDTH] = 8.0;
    for level in SimdLevel::available() {
        let [small_bytes, bytes, halves] = features_per_lane(level);
        for (name, x, extra_error, in_f32, is_exact) in [
            ("signs", &signs, 0.0, small_bytes, true),
            ("pixels", &pixels, 0.0, bytes, true),
            ("pixels in f32", &rounded, 0.0, bytes, false),
            ("counts", &counts, 0.0, halves, true),
            ("no grid, with room for error", &anywhere, 1e-3, halves, false),
            ("no grid, with a spike", &spiked, 1e-3, halves, false),
            ("no grid", &anywhere, 0.0, 1, false),
        ] {
            let matrix = rbf_matrix(x, automatic_gamma(x), extra_error, level);
            assert_eq!(matrix.cost(), Some(FORMULA + WIDTH / in_f32), "{name} at {level:?}");
            let in_f64 = if is_exact && in_f32 > 1 { 4 * WIDTH / in_f32 } else { 8 * WIDTH };
            assert_eq!(matrix.packed_bytes::<f64>(), in_f64, "{name} at {level:?}");
            let bound = if extra_error > 0.0 { extra_error } else { 2e-5 };
            assert!((0..ROWS).all(|i| matrix.f32_error(i).unwrap() < bound), "{name} at {level:?}");
        }
    }
}

#[test]
fn matches_of_ones_cost_a_quarter_of_other_values() {
    let ones = generate(1, 200, |random| f64::from(random.f64() < 0.2));
    let halves = Vec::from_iter(ones.iter().map(|x| x / 2.0));
    for level in SimdLevel::available() {
        let [bits, floats] = [&ones, &halves].map(|x| {
            let view = Features::dense(x, ROWS, 200).unwrap();
            KernelMatrix::new(&Kernel::tanimoto(), &view).unwrap().simd(level).cost().unwrap()
                - FORMULA
        });
        assert!(bits <= 21 && floats >= 3 * bits, "{bits} and {floats} at {level:?}");
    }
}
