//! A scalar twin of the instructions, with which every kind of word is tested on any processor.

use proptest::prelude::*;
use widemargin_core::{Features, SimdLevel};
use widemargin_testkit::strategies::seeded;

use super::instructions::Instructions;
use super::multiplier::{Multiplier, Word};
use super::{Quantised, Wanted};
use crate::samples::Samples;
use crate::tile::PANEL;

impl Multiplier for Word {
    type Register = [i32; 16];

    fn add_dots(self, sums: [i32; 16], rows: [i32; 16], query: i32) -> [i32; 16] {
        let bytes = |row: i32| {
            row.to_le_bytes()
                .into_iter()
                .zip(query.to_le_bytes())
                .map(|(x, z)| i32::from(x) * i32::from(z as i8))
        };
        let halves = |row: i32| {
            (i32::from(row as i16) * i32::from(query as i16))
                .wrapping_add((row >> 16) * (query >> 16))
        };
        let dot = |row| if self == Self::TwoHalves { halves(row) } else { bytes(row).sum() };
        std::array::from_fn(|k| sums[k].wrapping_add(dot(rows[k])))
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    /// Many values are at the ends of the range, where a sum would saturate or wrap around.
    #[test]
    fn distances_are_those_of_plain_integers(
        seed: u64, width in 1..300_usize, count in 1..15_usize,
        (word, greatest) in prop::sample::select(&[(Word::FourSmallBytes, 10), (Word::FourBytes, 255), (Word::TwoHalves, 1300)][..]),
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut levels = Vec::from_iter((0..PANEL * width).map(|_| random.i64(-greatest..2 * greatest).clamp(0, greatest)));
        // The guess needs the least step, and reads every other row.
        [levels[0], levels[2 * width], levels[4 * width]] = [0, 1, greatest];
        let values = Vec::from_iter(levels.iter().map(|&k| k as f64));
        let samples = Samples { rows: Features::dense(&values, PANEL, width).unwrap(), columns: None };
        let norms = &Vec::from_iter(values.chunks(width).map(|row| row.iter().map(|x| x * x).sum()));
        let wanted = Wanted { samples, norms, centre: None, max_words: width, max_residual: &|_| 0.0, max_mean_residual: 0.0 };

        let rows = Vec::from_iter(0..PANEL);
        let distance = |i: usize, j: usize| (0..width).map(|k| (levels[i * width + k] - levels[j * width + k]).pow(2)).sum::<i64>();
        let expected = Vec::from_iter((0..PANEL * count).map(|k| distance(k % PANEL, k / PANEL) as f64));
        let real = SimdLevel::available().filter_map(Instructions::of);
        for instructions in real.chain([Instructions::Scalar(word)]) {
            let integers = Quantised::with(instructions, &wanted, SimdLevel::default()).unwrap();
            let mut found = vec![0.0; PANEL * count];
            integers.distances(&integers.pack(SimdLevel::default(), &rows), &rows[..count], &mut found);
            prop_assert!(integers.is_exact && found == expected, "{:?}", integers.word);
        }
    }
}
