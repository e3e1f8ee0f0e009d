//! Proptest strategies for data sets and quadratic programs.
//!
//! Each draws a shape, some sizes and a seed, and generates the numbers from those. So shrinking
//! makes a failing case smaller without changing its kind, and it prints in one line.

use std::fmt;
use std::ops::RangeInclusive;

use fastrand::Rng;
use proptest::prelude::*;

use crate::{Qp, kernels};

/// What makes a problem easy or hard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Classes with a gap between them; a QP of full rank.
    Separable,
    /// Classes that overlap; a QP of low rank.
    Overlapping,
    /// Many rows repeated, some under another label; a QP with repeated rows.
    Duplicated,
    /// One class, or one group, has nine tenths of the rows.
    Unbalanced,
    /// Columns, or variables, whose scales differ by up to 1000.
    BadlyScaled,
}

impl Shape {
    /// The factor on a column or a variable.
    fn scale(self, index: usize) -> f64 {
        if self == Self::BadlyScaled { 10_f64.powi(1 - (index % 4) as i32) } else { 1.0 }
    }
}

/// Any [`Shape`].
pub fn shapes() -> impl Strategy<Value = Shape> {
    use Shape::{BadlyScaled, Duplicated, Overlapping, Separable, Unbalanced};
    prop::sample::select(&[Separable, Overlapping, Duplicated, Unbalanced, BadlyScaled][..])
}

/// Numbers whose logarithms are uniform, as suits C and γ.
pub fn log_uniform(range: RangeInclusive<f64>) -> impl Strategy<Value = f64> {
    (range.start().ln()..=range.end().ln()).prop_map(f64::exp)
}

/// A roughly normal draw with mean 0 and variance 1, which is never beyond ±3.
fn normal(random: &mut Rng) -> f64 {
    2.0 * (random.f64() + random.f64() + random.f64()) - 3.0
}

/// Labelled rows. Every class occurs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Dataset {
    /// The rows.
    pub x: Vec<Vec<f64>>,
    /// Each row's class, counted from 0.
    pub classes: Vec<usize>,
    /// The kind of data.
    pub shape: Shape,
    seed: u64,
}

impl Dataset {
    /// Generates `rows ≥ classes ≥ 2` rows of `columns ≥ 1` values. Column 0 is dense, and separates
    /// [`Shape::Separable`] classes. In the other columns, a share `density` of the values is non-zero.
    pub fn generate(
        shape: Shape,
        rows: usize,
        columns: usize,
        classes: usize,
        density: f64,
        seed: u64,
    ) -> Self {
        assert!(rows >= classes && classes >= 2 && columns >= 1, "the sizes are out of range");
        let random = &mut Rng::with_seed(seed);
        let mut data = Self { x: Vec::new(), classes: Vec::new(), shape, seed };
        let centres: Vec<Vec<f64>> =
            (0..classes).map(|_| (0..columns).map(|_| normal(random)).collect()).collect();
        // This gives rows about the same norm, however many columns they have.
        let spread = (1.0 + density * (columns - 1) as f64).sqrt().recip();

        for i in 0..rows {
            let mut class = match shape {
                _ if i < classes => i,
                Shape::Unbalanced if random.f64() < 0.9 => 0,
                Shape::Unbalanced => random.usize(1..classes),
                _ => random.usize(..classes),
            };
            let mut value = |j: usize| match j {
                0 if shape == Shape::Separable => class as f64 + normal(random) / 8.0,
                _ if j > 0 && random.f64() >= density => 0.0,
                _ => shape.scale(j) * spread * (normal(random) + centres[class][j] * spread),
            };
            let mut row: Vec<f64> = (0..columns).map(&mut value).collect();
            if shape == Shape::Duplicated && i >= classes && random.bool() {
                let original = random.usize(..i);
                row.clone_from(&data.x[original]);
                class = if random.f64() < 0.8 { data.classes[original] } else { class };
            }
            data.x.push(row);
            data.classes.push(class);
        }
        data
    }

    /// The labels of a two-class problem: −1 for class 0, and +1 for the others.
    pub fn signs(&self) -> Vec<f64> {
        self.classes.iter().map(|&class| if class == 0 { -1.0 } else { 1.0 }).collect()
    }

    /// The rows in compressed sparse row form: offsets, indices and values.
    pub fn csr(&self) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in &self.x {
            indices.extend((0..row.len()).filter(|&j| row[j] != 0.0));
            values.extend(row.iter().filter(|&&value| value != 0.0));
            offsets.push(values.len());
        }
        (offsets, indices, values)
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.x.first().map_or(0, Vec::len);
        write!(f, "Dataset({:?}, {} × {columns}, seed {})", self.shape, self.x.len(), self.seed)
    }
}

/// Data sets of every [`Shape`], with sizes from these ranges. See [`Dataset::generate`].
pub fn datasets(
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
    classes: usize,
    density: f64,
) -> impl Strategy<Value = Dataset> {
    (shapes(), rows, columns, any::<u64>().no_shrink()).prop_map(
        move |(shape, rows, columns, seed)| {
            Dataset::generate(shape, rows, columns, classes, density, seed)
        },
    )
}

/// A convex quadratic program that is feasible and bounded.
#[derive(Clone)]
pub struct RandomQp {
    q: Vec<f64>,
    p: Vec<f64>,
    lower: Vec<f64>,
    upper: Vec<f64>,
    group: Vec<Option<usize>>,
    sums: Vec<f64>,
    shape: Shape,
    seed: u64,
}

impl RandomQp {
    /// Generates a problem with some variables fixed and some in no group. Only one of full rank
    /// has infinite bounds.
    pub fn generate(shape: Shape, size: usize, groups: usize, seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let is_definite = shape == Shape::Separable;
        let rank = if shape == Shape::Overlapping { 3 } else { size.div_ceil(2) };
        // Q is `factor · factorᵀ`, with a positive diagonal added if it is to be definite.
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for i in 0..size {
            let scale = shape.scale(i);
            let fresh = (0..rank).map(|_| scale * normal(random) / (rank as f64).sqrt()).collect();
            let is_copy = shape == Shape::Duplicated && i > 0 && random.bool();
            factor.push(if is_copy { factor[random.usize(..i)].clone() } else { fresh });
        }
        let entry = |i: usize, j: usize| {
            kernels::linear(&factor[i], &factor[j]) + if is_definite && i == j { 0.5 } else { 0.0 }
        };
        let q = (0..size * size).map(|k| entry(k / size, k % size)).collect();

        let p = (0..size).map(|_| normal(random)).collect();
        let (lower, upper, group) = (Vec::new(), Vec::new(), Vec::new());
        let mut qp = Self { q, p, lower, upper, group, sums: vec![0.0; groups], shape, seed };
        for _ in 0..size {
            let (start, width) = (normal(random), 2.0 * random.f64());
            let (lower, upper) = match random.u8(..8) {
                0 => (start, start),
                1 if is_definite => (f64::NEG_INFINITY, start + width),
                2 if is_definite => (start, f64::INFINITY),
                3 if is_definite => (f64::NEG_INFINITY, f64::INFINITY),
                4 | 5 => (0.0, width),
                _ => (start, start + width),
            };
            let joins_first = shape == Shape::Unbalanced && random.f64() < 0.9;
            let drawn = if joins_first { 0 } else { random.usize(..=groups) };
            let group = (drawn < groups).then_some(drawn);
            // Each sum is that of a point inside the bounds, so the problem is feasible.
            if let Some(k) = group {
                qp.sums[k] += (start + width / 2.0).clamp(lower, upper);
            }
            qp.lower.push(lower);
            qp.upper.push(upper);
            qp.group.push(group);
        }
        qp
    }

    /// The problem, as slices.
    pub fn as_qp(&self) -> Qp<'_> {
        let Self { q, p, lower, upper, group, sums, .. } = self;
        Qp { q, p, lower, upper, group, sums }
    }
}

impl fmt::Debug for RandomQp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, size, groups) = (self.shape, self.p.len(), self.sums.len());
        write!(f, "RandomQp({shape:?}, {size} variables, {groups} groups, seed {})", self.seed)
    }
}

/// Quadratic programs of every [`Shape`], with sizes from these ranges.
pub fn qps(
    size: RangeInclusive<usize>,
    groups: RangeInclusive<usize>,
) -> impl Strategy<Value = RandomQp> {
    (shapes(), size, groups, any::<u64>().no_shrink())
        .prop_map(|(shape, size, groups, seed)| RandomQp::generate(shape, size, groups, seed))
}

/// A proptest configuration that draws the same `cases` on every run and writes no files.
/// Setting `PROPTEST_RNG_SEED` draws others.
pub fn seeded(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig {
        cases,
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    };
    if config.rng_seed == prop::test_runner::RngSeed::Random {
        config.rng_seed = prop::test_runner::RngSeed::Fixed(1);
    }
    config
}
