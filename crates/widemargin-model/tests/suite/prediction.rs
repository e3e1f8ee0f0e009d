//! Every path of prediction agrees with a plain scalar evaluation. The models are generated as LIBSVM text, so
//! these tests need no solver, and are quick enough to run under an emulator.

use std::fmt::Write;

use fastrand::Rng;
use widemargin_model::{Classifier, Features};

const CLASSES: usize = 6;
/// Each vector has a coefficient in one machine only, so that a class's machines use a third of the vectors.
/// That is few enough for `predict` to guess each row's class, and evaluate only that class's machines.
const VECTORS_PER_CLASS: usize = 3 * (CLASSES - 1);
/// `predict` guesses classes only for RBF on dense rows of over 64 features, with 256 rows for each class.
const ROWS_FOR_GUESSING: usize = 256 * CLASSES;
/// Enough for the SIMD batch path, and not a multiple of any vector width.
const ROWS: usize = 131;

#[derive(Clone, Copy, Debug)]
enum Formula {
    Rbf,
    Cubic,
}

struct SupportVector {
    features: Vec<f64>,
    class: usize,
    /// The other class of the one machine that uses this vector.
    other: usize,
    /// Positive if `class < other`, as in LIBSVM.
    coefficient: f64,
}

/// A one-vs-one model with the labels 0, 1, 2, …, in LIBSVM's terms.
struct Reference {
    formula: Formula,
    gamma: f64,
    vectors: Vec<SupportVector>,
    rhos: Vec<f64>,
}

/// The classes of each machine, in order.
fn pairs() -> impl Iterator<Item = (usize, usize)> {
    (0..CLASSES).flat_map(|a| (a + 1..CLASSES).map(move |b| (a, b)))
}

fn non_zeros(row: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    row.iter().copied().enumerate().filter(|&(_, value)| value != 0.0)
}

impl Reference {
    fn new(formula: Formula, gamma: f64, clusters: &Clusters, rng: &mut Rng) -> Self {
        let vector = |k: usize| {
            let class = k / VECTORS_PER_CLASS;
            let other = (class + 1 + k % (CLASSES - 1)) % CLASSES;
            let coefficient = (0.5 + rng.f64()) * if class < other { 1.0 } else { -1.0 };
            SupportVector { features: clusters.sample(class, rng), class, other, coefficient }
        };
        let vectors = (0..CLASSES * VECTORS_PER_CLASS).map(vector).collect();
        let unbiased = Self { formula, gamma, vectors, rhos: vec![0.0; pairs().count()] };
        // Each boundary passes through the rows of its two classes, so that no class wins everywhere.
        let rho = |(machine, (a, b)): (usize, (usize, usize))| {
            let value = |class| unbiased.decision_values(&clusters.sample(class, rng))[machine];
            -[a, b].repeat(8).into_iter().map(value).sum::<f64>() / 16.0
        };
        Self { rhos: pairs().enumerate().map(rho).collect(), ..unbiased }
    }

    fn to_libsvm(&self) -> String {
        let kernel = match self.formula {
            Formula::Rbf => "rbf",
            Formula::Cubic => "polynomial\ndegree 3\ncoef0 1",
        };
        let rhos: String = self.rhos.iter().map(|rho| format!(" {rho}")).collect();
        let labels: String = (0..CLASSES).map(|class| format!(" {class}")).collect();
        let counts = format!(" {VECTORS_PER_CLASS}").repeat(CLASSES);
        let (gamma, total) = (self.gamma, self.vectors.len());
        let mut text = format!(
            "svm_type c_svc\nkernel_type {kernel}\ngamma {gamma}\nnr_class {CLASSES}\ntotal_sv {total}\n\
             rho{rhos}\nlabel{labels}\nnr_sv{counts}\nSV\n"
        );
        for vector in &self.vectors {
            for other in (0..CLASSES).filter(|&other| other != vector.class) {
                let coefficient = if other == vector.other { vector.coefficient } else { 0.0 };
                write!(text, "{coefficient} ").unwrap();
            }
            non_zeros(&vector.features).for_each(|(j, x)| write!(text, "{}:{x} ", j + 1).unwrap());
            text.push('\n');
        }
        text
    }

    fn kernel(&self, x: &[f64], z: &[f64]) -> f64 {
        let sum =
            |term: fn(f64, f64) -> f64| x.iter().zip(z).map(|(&x, &z)| term(x, z)).sum::<f64>();
        match self.formula {
            Formula::Rbf => (-self.gamma * sum(|x, z| (x - z) * (x - z))).exp(),
            Formula::Cubic => (self.gamma * sum(|x, z| x * z) + 1.0).powi(3),
        }
    }

    /// With widemargin's sign, which is positive for the greater class.
    fn decision_values(&self, row: &[f64]) -> Vec<f64> {
        let value = |((a, b), rho): ((usize, usize), &f64)| {
            let own =
                self.vectors.iter().filter(|v| [(a, b), (b, a)].contains(&(v.class, v.other)));
            rho - own.map(|v| v.coefficient * self.kernel(&v.features, row)).sum::<f64>()
        };
        pairs().zip(&self.rhos).map(value).collect()
    }

    /// A row between two rows of different classes, so near a boundary that `f32` cannot tell its side.
    fn near_boundary(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let blend = |t: f64| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + t * (b - a)));
        let class_at = |t: f64| vote(&self.decision_values(&blend(t)));
        let (first_class, mut t) = (class_at(0.0), 0.5);
        for halvings in 2..30 {
            t += if class_at(t) == first_class { 1.0 } else { -1.0 } * 0.5_f64.powi(halvings);
        }
        blend(t)
    }
}

/// LIBSVM's rule: the first of the classes with the most votes.
fn vote(decision_values: &[f64]) -> usize {
    let mut votes = [0; CLASSES];
    for ((a, b), &value) in pairs().zip(decision_values) {
        votes[if value < 0.0 { a } else { b }] += 1;
    }
    (0..CLASSES).rev().max_by_key(|&class| votes[class]).unwrap()
}

/// A noisy cluster of rows for each class.
struct Clusters {
    centres: Vec<Vec<f64>>,
    /// The share of the features that are not zero.
    density: f64,
}

impl Clusters {
    fn new(width: usize, density: f64, rng: &mut Rng) -> Self {
        let centre = |_| (0..width).map(|_| 2.0 * rng.f64() - 1.0).collect();
        Self { centres: (0..CLASSES).map(centre).collect(), density }
    }

    fn sample(&self, class: usize, rng: &mut Rng) -> Vec<f64> {
        let feature =
            |centre| if rng.f64() < self.density { centre + rng.f64() - 0.5 } else { 0.0 };
        self.centres[class].iter().map(feature).collect()
    }
}

fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        let is_close = (found - expected).abs() <= 1e-11 * expected.abs().max(1.0);
        assert!(is_close, "{what}: {found} should be {expected}");
    }
}

/// Predicts the same rows from dense and from sparse storage, as a batch and one by one.
fn check(formula: Formula, width: usize, density: f64, row_count: usize) {
    let mut rng = Rng::with_seed(width as u64);
    let clusters = Clusters::new(width, density, &mut rng);
    let reference = Reference::new(formula, 1.0 / (width as f64 * density), &clusters, &mut rng);
    let model = Classifier::<usize>::from_bytes(reference.to_libsvm().as_bytes()).unwrap();

    let mut rows = Vec::from_iter((0..row_count).map(|i| clusters.sample(i % CLASSES, &mut rng)));
    for i in 0..2 * CLASSES {
        rows[i] = reference.near_boundary(&rows[i], &rows[i + 1]);
    }
    let values = Vec::from_iter(rows.iter().map(|row| reference.decision_values(row)));
    let labels = Vec::from_iter(values.iter().map(|values| vote(values)));
    let predicted = (0..CLASSES).filter(|class| labels.contains(class)).count();
    assert!(
        predicted > CLASSES / 2,
        "a model that predicts only {predicted} classes tests too little"
    );

    let all_values = rows.concat();
    let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for row in &rows {
        entries.extend(non_zeros(row));
        offsets.push(entries.0.len());
    }
    let dense = Features::dense(&all_values, row_count, width).unwrap();
    let sparse = Features::csr(&offsets, &entries.0, &entries.1, width).unwrap();

    for (x, storage) in [(dense, "dense"), (sparse, "sparse")] {
        let what = format!("{formula:?} on {width} features in {storage} storage");
        assert_eq!(model.predict(&x).unwrap(), labels, "{what}");
        assert_close(&model.decision_values(&x).unwrap(), &values.concat(), &what);
        for (i, row) in x.iter().enumerate().take(ROWS) {
            assert_eq!(*model.predict_one(&row).unwrap(), labels[i], "{what}, row {i}");
            assert_close(&model.decision_values_one(&row).unwrap(), &values[i], &what);
        }
    }
}

#[test]
fn narrow_dense_rows_match_a_scalar_evaluation() {
    // RBF takes differences on the fewest features, and dot products on more.
    for width in [5, 21] {
        check(Formula::Rbf, width, 1.0, ROWS);
        check(Formula::Cubic, width, 1.0, ROWS);
    }
}

#[test]
fn wide_dense_rows_match_a_scalar_evaluation() {
    check(Formula::Rbf, 150, 1.0, ROWS);
    check(Formula::Cubic, 150, 1.0, ROWS);
}

#[test]
fn sparse_rows_match_a_scalar_evaluation() {
    for (width, density) in [(60, 0.2), (500, 0.04)] {
        check(Formula::Rbf, width, density, ROWS);
        check(Formula::Cubic, width, density, ROWS);
    }
}

#[test]
fn a_batch_large_enough_for_guessing_classes_matches_a_scalar_evaluation() {
    check(Formula::Rbf, 70, 1.0, ROWS_FOR_GUESSING + 1);
}
