//! A local RBF kernel skips far tiles and constant features. That must change no value, and keep every bound.

use proptest::prelude::*;
use widemargin_kernel::{Element, Features, Kernel, KernelMatrix, Shortcuts, SimdLevel};
use widemargin_testkit::kernels::rbf;
use widemargin_testkit::strategies::seeded;

const ROWS: usize = 4200;
const NEGLIGIBLE: f64 = 1e-18;

/// Rows with some continuous features, in clusters that are told apart by one-hot features or by an offset.
#[derive(Clone, Copy, Debug)]
struct Clusters {
    continuous: usize,
    one_hot: usize,
    offset: f64,
    gamma: f64,
}

/// One for each layout: differences on few, many and mostly constant features, wide dots, and sparse
/// dots in panels and in posting lists.
const LAYOUTS: [Clusters; 7] = [
    Clusters { continuous: 4, one_hot: 0, offset: 2.0, gamma: 60.0 },
    Clusters { continuous: 40, one_hot: 0, offset: 7.0, gamma: 1.0 },
    Clusters { continuous: 5, one_hot: 9, offset: 0.0, gamma: 32.0 },
    Clusters { continuous: 4, one_hot: 70, offset: 0.0, gamma: 16.0 },
    Clusters { continuous: 140, one_hot: 0, offset: 13.0, gamma: 0.25 },
    Clusters { continuous: 6, one_hot: 140, offset: 0.0, gamma: 32.0 },
    Clusters { continuous: 3, one_hot: 600, offset: 0.0, gamma: 32.0 },
];

impl Clusters {
    /// The clusters differ much in size, and the features come in random order.
    fn generate(self, seed: u64) -> Vec<Vec<f64>> {
        let (mut random, width) = (fastrand::Rng::with_seed(seed), self.continuous + self.one_hot);
        let mut features = Vec::from_iter(0..width);
        random.shuffle(&mut features);
        let row = |_| {
            let (cluster, mut row) = ((12.0 * random.f64().powi(2)) as usize, vec![0.0; width]);
            features[..self.continuous].iter().for_each(|&j| row[j] = random.f64());
            for (bit, &j) in features.iter().enumerate().take(4) {
                row[j] += self.offset * f64::from(cluster >> bit & 1 == 1);
            }
            if self.one_hot > 0 {
                row[features[self.continuous + cluster % self.one_hot]] = 1.0;
            }
            // The last layout also has many rare features.
            for _ in 0..3 * usize::from(self.one_hot > 500) {
                row[features[random.usize(self.continuous + 12..width)]] = 0.1;
            }
            row
        };
        (0..ROWS).map(row).collect()
    }
}

fn skipping() -> Shortcuts {
    Shortcuts { negligible: NEGLIGIBLE, may_skip: true, ..Shortcuts::default() }
}

fn view(flat: &[f64]) -> Features<'_> {
    Features::dense(flat, ROWS, flat.len() / ROWS).unwrap()
}

fn by_rank(matrix: &KernelMatrix<'_>) -> Vec<usize> {
    let (ranks, mut rows) = (matrix.ranks().expect("the kernel is local"), Vec::from_iter(0..ROWS));
    rows.sort_by_key(|&i| ranks[i]);
    rows
}

/// The values of these rows, column after column.
fn block<T: Element>(matrix: &KernelMatrix<'_>, rows: &[usize], columns: &[usize]) -> Vec<T> {
    let mut values = vec![T::from_f64(f64::NAN); rows.len() * columns.len()];
    matrix.pack(rows).fill(columns, &mut values);
    values
}

/// Rows in order skip most tiles. In their given order they skip hardly any, and alone they keep no feature.
fn assert_same_in_every_tile<T: Element>(
    matrix: &KernelMatrix<'_>,
    rows: &[usize],
    columns: &[usize],
) {
    let (ordered, given) =
        (block::<T>(matrix, rows, columns), block::<T>(matrix, &Vec::from_iter(0..ROWS), columns));
    for (ordered, given) in ordered.chunks(ROWS).zip(given.chunks(ROWS)) {
        assert!(rows.iter().zip(ordered).all(|(&i, value)| *value == given[i]));
    }
    for i in [columns[0], 77] {
        assert!(
            block::<T>(matrix, &[i], columns)
                .into_iter()
                .eq(given[i..].iter().copied().step_by(ROWS))
        );
    }
    assert_eq!(block::<T>(matrix, rows, &columns[..1]), ordered[..ROWS]);
}

proptest! {
    #![proptest_config(seeded(2))]

    #[test]
    fn skipping_changes_no_value_and_keeps_the_bounds(seed: u64, level in prop::sample::select(Vec::from_iter(SimdLevel::available()))) {
        for layout in LAYOUTS {
            let (x, kernel) = (layout.generate(seed), Kernel::rbf(layout.gamma));
            let flat = x.concat();
            let matrix = KernelMatrix::with_shortcuts(&kernel, view(&flat), None, skipping()).unwrap().simd(level);
            prop_assert!(matrix.near_share() < 0.6, "{layout:?} leaves {}", matrix.near_share());
            prop_assert!(0.0 < matrix.truncation_error() && matrix.truncation_error() <= NEGLIGIBLE);
            let rows = by_rank(&matrix);
            let columns = Vec::from_iter(rows.iter().copied().step_by(29));
            assert_same_in_every_tile::<f32>(&matrix, &rows, &columns);
            assert_same_in_every_tile::<f64>(&matrix, &rows, &columns);

            let weights = Vec::from_iter(columns.iter().map(|&j| 30.0 * (j as f64).sin()));
            let error = |i: usize| matrix.f32_error(i).unwrap();
            let largest = (0..ROWS).map(error).fold(0.0, f64::max);
            let errors = Vec::from_iter(columns.iter().zip(&weights).map(|(&j, w)| w.abs() * (largest + error(j))));
            let [mut exact, mut rough, mut bounds] = [(); 3].map(|()| vec![0.0; ROWS]);
            matrix.pack::<f64>(&rows).add_product(&columns, &weights, &mut exact);
            matrix.pack::<f32>(&rows).add_product(&columns, &weights, &mut rough);
            matrix.pack::<f32>(&rows).add_error_shares(&columns, &errors, &mut bounds);
            let (values, strongest) = (block::<f32>(&matrix, &rows, &columns), matrix.pack::<f32>(&rows).strongest(&columns));
            for (k, &i) in rows.iter().enumerate() {
                let truth = Vec::from_iter(columns.iter().map(|&j| rbf(&x[i], &x[j], layout.gamma)));
                let own = || values[k..].iter().copied().step_by(ROWS);
                let sum: f64 = truth.iter().zip(&weights).map(|(value, w)| value * w).sum();
                let worst: f64 = own().zip(&truth).zip(&weights).map(|((a, b), w)| ((f64::from(a) - b) * w).abs()).sum();
                prop_assert!((exact[k] - sum).abs() < 1e-10, "{layout:?}");
                prop_assert!((rough[k] - sum).abs() <= bounds[k] && worst <= bounds[k], "{layout:?}");
                prop_assert_eq!(strongest[k].0, own().fold(0.0, f32::max));
                prop_assert_eq!(Some(strongest[k].0), own().nth(strongest[k].1 as usize));
            }
            let mean_bound = bounds.iter().sum::<f64>() / ROWS as f64;
            prop_assert!(mean_bound < 0.6 * errors.iter().sum::<f64>(), "{layout:?}: the bound is not local");
        }
    }

    #[test]
    fn a_local_matrix_between_two_sets_multiplies_every_output(seed: u64) {
        for layout in LAYOUTS {
            let (x, z, kernel) = (layout.generate(seed), layout.generate(seed), Kernel::rbf(layout.gamma));
            let z = Vec::from_iter(z.iter().rev().map(|row| Vec::from_iter(row.iter().map(|x| 0.99 * x))));
            let (flat_x, flat_z) = (x.concat(), z.concat());
            let matrix = KernelMatrix::with_shortcuts(&kernel, view(&flat_x), Some(view(&flat_z)), skipping()).unwrap();
            let (rows, weights) = (by_rank(&matrix), Vec::from_iter((0..2 * ROWS).map(|k| (k as f64).cos())));
            let mut sums = vec![0.0; 2 * ROWS];
            matrix.pack::<f64>(&rows).multiply(view(&weights), &mut sums);
            for k in (0..2 * ROWS).step_by(41) {
                let terms = z.iter().zip(weights.chunks(2)).map(|(z, w)| w[k % 2] * rbf(&x[rows[k / 2]], z, layout.gamma));
                prop_assert!((sums[k] - terms.sum::<f64>()).abs() < 1e-10, "{layout:?}");
            }
        }
    }
}

#[test]
fn a_smooth_kernel_is_neither_ordered_nor_cut() {
    let flat = LAYOUTS[2].generate(1).concat();
    let matrix =
        KernelMatrix::with_shortcuts(&Kernel::rbf(0.5), view(&flat), None, skipping()).unwrap();
    assert_eq!((matrix.ranks(), matrix.near_share(), matrix.truncation_error()), (None, 1.0, 0.0));
}

/// Each row is one of 40 kinds, with four categories of twelve. At the smaller `γ`, kinds that share any are near.
#[test]
fn constant_features_are_left_out_only_if_near_rows_share_them() {
    let (mut random, mut flat) = (fastrand::Rng::with_seed(1), vec![0.0; ROWS * 51]);
    let kinds = [(); 40].map(|()| [0, 12, 24, 36].map(|first| first + random.usize(..12)));
    for row in flat.chunks_mut(51) {
        kinds[random.usize(..40)].iter().for_each(|&j| row[j] = 1.0);
        row[48..].fill_with(|| random.f64());
    }
    let cost = |gamma: f64, may_skip| {
        let kernel = Kernel::rbf(gamma);
        KernelMatrix::with_shortcuts(
            &kernel,
            view(&flat),
            None,
            Shortcuts { may_skip, ..skipping() },
        )
        .unwrap()
        .cost()
    };
    assert!(cost(32.0, true) < cost(32.0, false));
    assert_eq!(cost(3.5, true), cost(3.5, false));
}

/// Some processors show no sign of subnormal numbers in their speed, so this looks at the values themselves.
#[test]
fn no_value_is_near_the_subnormal_range() {
    // The exponents run from 0 to −900: in differences, in dense and sparse dot products, and one value at a time.
    for (width, fill, first) in [(1, 0.0, 0.0), (100, 0.5, 0.0), (100, 0.0, 0.0), (100, 0.0, 1e9)] {
        let row = |k: usize| [vec![first + k as f64 / 100.0], vec![fill; width - 1]].concat();
        let (x, kernel) = (Vec::from_iter((0..3000).map(row)), Kernel::rbf(1.0));
        for level in SimdLevel::available() {
            let (flat, rows) = (x.concat(), Vec::from_iter(0..3000));
            let view = Features::dense(&flat, 3000, width).unwrap();
            let matrix =
                KernelMatrix::with_shortcuts(&kernel, view, None, skipping()).unwrap().simd(level);
            let (rough, exact) =
                (block::<f32>(&matrix, &rows, &[0]), block::<f64>(&matrix, &rows, &[0]));
            assert!(rough.iter().all(|&value| value == 0.0 || value > 1e-11) && rough[480] > 0.0);
            assert!(exact.iter().all(|&value| value == 0.0 || value > 1e-19) && exact[640] > 0.0);

            // A matrix that is not truncated keeps the whole normal range.
            let whole = KernelMatrix::new(&kernel, &x).unwrap().simd(level);
            let (rough, exact) =
                (block::<f32>(&whole, &rows, &[0]), block::<f64>(&whole, &rows, &[0]));
            assert!(rough.iter().all(|value| !value.is_subnormal()) && rough[920] > 0.0);
            assert!(exact.iter().all(|value| !value.is_subnormal()) && exact[2650] > 0.0);

            // A tiny weight would make a product subnormal too, so it is dropped beside the largest.
            let mut sums = [0.0];
            matrix.pack::<f32>(&[480]).add_product(&[0, 2999], &[1e-30, 1.0], &mut sums);
            assert_eq!(sums, [0.0]);
        }
    }
}
