//! Reference results on public data, from the folder that `WIDEMARGIN_DATA` names.
//! `docs/performance.md` says where to get it.
//!
//! Each interval runs from the dual to the primal objective of a tight LIBSVM fit, recomputed in
//! `f64`. The svmguide figures are those of Hsu, Chang and Lin's practical guide.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use widemargin::io::{Dataset, Reader};
use widemargin::{Classifier, Features, IndexBase, Kernel, Scale, Svc, Svr};
use widemargin_testkit::{Limits, kernels};

use crate::support::checks::{assert_certified, coefficients};
use crate::support::inputs::view;
use crate::support::reference::scaled_by_hand;

fn open(name: &str) -> Dataset {
    let folder = PathBuf::from(
        std::env::var_os("WIDEMARGIN_DATA").expect("WIDEMARGIN_DATA names the data's folder"),
    );
    Reader::new().index_base(IndexBase::One).open(folder.join(name)).unwrap()
}

pub fn read(name: &str) -> (Dataset, Vec<i64>) {
    let data = open(name);
    let labels = data.class_labels().unwrap();
    (data, labels)
}

pub fn dense(data: &Dataset, width: usize) -> Vec<Vec<f64>> {
    data.features().iter().map(|row| (0..width).map(|j| row.get(j)).collect()).collect()
}

fn rbf(c: f64, gamma: f64) -> Svc {
    Svc::new().kernel(Kernel::rbf(gamma)).c(c)
}

/// The references break a tie in the votes by the order of the classes, so this does too. A few rows
/// lie on a boundary, so the count may differ by three from the rounded percentage.
fn assert_accuracy(model: &Classifier<i64>, x: Features<'_>, y: &[i64], percent: f64) {
    let classes = model.classes();
    let by_votes = |scores: &[f64]| {
        let votes = |k: usize| if classes.len() == 2 { scores[k] } else { scores[k].round() };
        classes[(0..classes.len()).fold(0, |best, k| if votes(k) > votes(best) { k } else { best })]
    };
    let scores = model.scores(&x).unwrap();
    let found =
        scores.chunks(classes.len()).zip(y).filter(|(scores, y)| by_votes(scores) == **y).count()
            as f64;
    let native = model.predict(&x).unwrap().iter().zip(y).filter(|(a, b)| a == b).count() as f64;
    let (expected, slack) =
        (y.len() as f64 * percent / 100.0, 3.0 + y.len() as f64 * 0.005 / 100.0);
    assert!(
        (found - expected).abs() <= slack && native >= expected - slack,
        "{found} and {native} for {expected}"
    );
}

/// Packs rows of zeros and ones into bits. Counting the bits that differ gives the squared distance much faster.
fn as_bits(x: &[Vec<f64>]) -> Option<Vec<Vec<u64>>> {
    let word = |values: &[f64]| values.iter().fold(0, |word, &value| word << 1 | value as u64);
    let is_binary = x.iter().flatten().all(|&value| value == 0.0 || value == 1.0);
    is_binary.then(|| x.iter().map(|row| row.chunks(64).map(word).collect()).collect())
}

/// Trains, has the testkit audit every row in `f64`, and compares with the known optimum.
fn assert_optimum(name: &str, c: f64, gamma: f64, [low, high]: [f64; 2]) -> Classifier<i64> {
    let (data, y) = read(name);
    let model = rbf(c, gamma).fit(&view(&data), &y).unwrap();
    let x = dense(&data, model.features());
    let bits = as_bits(&x);
    let kernel = |i: usize, j: usize| match &bits {
        Some(bits) => {
            let differences = bits[i].iter().zip(&bits[j]).map(|(a, b)| (a ^ b).count_ones());
            (-gamma * f64::from(differences.sum::<u32>())).exp()
        }
        None => kernels::rbf(&x[i], &x[j], gamma),
    };
    let found = assert_certified((&model, 0), &kernel, 1.0, &y, &vec![c; y.len()], 1e-3);
    assert!(
        low * (1.0 - 1e-5) <= found.dual && found.dual <= high && low <= found.primal,
        "{found:?}"
    );
    model
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn heart_scale() {
    assert_optimum("heart_scale", 1.0, 1.0 / 13.0, [100.87725, 100.87735]);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn nu_bounds_the_margin_errors_on_heart_scale() {
    let (data, y) = read("heart_scale");
    let model = Svc::new().kernel(Kernel::rbf(1.0 / 13.0)).nu(0.1).fit(&view(&data), &y).unwrap();
    let values = model.decision_values(&data).unwrap();
    let errors = values.iter().zip(&y).filter(|&(f, &y)| f * (y as f64) < 1.0 - 1e-3).count();
    assert!(errors <= 27 && model.support_rows().len() >= 27, "{errors} of 270");
}

/// The objectives are LIBSVM's own figures, at its default tolerance.
#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn regression() {
    for (name, c, gamma, epsilon, objective) in
        [("cpusmall_scale", 64.0, 1.0, 1.0, 622969.1), ("cadata.scale", 4.0, 2.0, 0.1, 23241.38)]
    {
        let (data, svr) = (open(name), Svr::new().kernel(Kernel::rbf(gamma)).c(c).epsilon(epsilon));
        let (y, model) = (data.labels(), svr.fit(&view(&data), data.labels()).unwrap());
        let (x, machine) = (dense(&data, model.features()), model.machine(0));
        let kernel = &|i: usize, j: usize| kernels::rbf(&x[i], &x[j], gamma);
        let problem = widemargin_testkit::Svr { kernel, y, c: &vec![c; y.len()] };
        let found = problem.measure(&coefficients(&machine, y.len()), machine.bias(), epsilon);
        found.check(Limits::new(1e-3).gap(1e-4)).unwrap();
        assert!((found.dual / objective - 1.0).abs() <= 1e-5, "{found:?}");
    }
}

/// The intervals of the hard fits are those that SMO alone proves.
#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn a9a_at_a_large_c() {
    let model = assert_optimum("a9a", 8192.0, 1.0 / 128.0, [65_039_264.0, 65_042_894.0]);
    assert!(model.report().iterations() < 3_000_000, "SMO alone takes 32 million");
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn a_part_of_covtype() {
    let ((data, y), rows) = (read("covtype.train.gz"), Vec::from_iter(0..50_000));
    let model = rbf(32.0, 32.0).fit(&data.features().select(&rows), &y[..50_000]).unwrap();
    let certificate = model.machine(0).certificate();
    let (dual, primal) =
        (certificate.dual_objective().unwrap(), certificate.primal_objective().unwrap());
    assert!((88_954.5..89_001.3).contains(&dual) && primal >= 88_954.596, "{certificate:?}");
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn a9a() {
    let (test, truth) = read("a9a.t");
    assert_accuracy(
        &assert_optimum("a9a", 32.0, 1.0 / 128.0, [343141.78, 343142.24]),
        view(&test),
        &truth,
        85.07,
    );
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn w8a() {
    let (test, truth) = read("w8a.t");
    assert_accuracy(
        &assert_optimum("w8a", 8.0, 1.0 / 32.0, [9090.892, 9090.974]),
        view(&test),
        &truth,
        99.06,
    );
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn ijcnn1() {
    assert_optimum("ijcnn1.val", 32.0, 2.0, [2146.968, 2146.976]);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn skin() {
    assert_optimum("skin", 32.0, 1e-4, [23023.810, 23023.819]);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn skin_at_a_c_too_large_for_f32() {
    assert_optimum("skin", 2048.0, 1e-4, [913345.8, 913371.7]);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn letter() {
    let (data, y) = read("letter.scale");
    let (test, truth) = read("letter.scale.t");
    assert_accuracy(&rbf(16.0, 4.0).fit(&view(&data), &y).unwrap(), view(&test), &truth, 97.96);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn news20_passes_the_audit() {
    let (data, y) = read("news20.unit");
    let rows: Vec<usize> = (0..y.len()).filter(|&i| y[i] <= 2).collect();
    let model = rbf(4.0, 0.5).fit(&view(&data), &y).unwrap();
    let x = data.features();
    // Only the first machine's rows have a penalty, so only their kernel values matter.
    let kernel = |i: usize, j: usize| {
        if rows.binary_search(&i).is_ok() {
            (-0.5 * x.row(i).squared_distance(x.row(j))).exp()
        } else {
            0.0
        }
    };
    assert_certified((&model, 0), &kernel, 1.0, &y, &vec![4.0; y.len()], 1e-3);
}

/// The training and the test images, with their labels.
pub fn fashion() -> [(Vec<[f32; 784]>, Vec<i64>); 2] {
    let folder = PathBuf::from(
        std::env::var_os("FASHION_MNIST").unwrap_or("/usr/share/datasets/fashion-mnist".into()),
    );
    let payload = |name: String, header: usize| {
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(std::fs::File::open(folder.join(name)).unwrap())
            .read_to_end(&mut bytes)
            .unwrap();
        bytes.split_off(header)
    };
    ["train", "t10k"].map(|part| {
        let pixels = payload(format!("{part}-images-idx3-ubyte.gz"), 16);
        let images: Vec<[f32; 784]> = pixels
            .as_chunks()
            .0
            .iter()
            .map(|image| image.map(|shade| f32::from(shade) / 255.0))
            .collect();
        (
            images,
            payload(format!("{part}-labels-idx1-ubyte.gz"), 8)
                .into_iter()
                .map(i64::from)
                .collect::<Vec<_>>(),
        )
    })
}

#[test]
#[ignore = "needs Fashion-MNIST, in FASHION_MNIST or where Debian puts it"]
fn fashion_mnist() {
    let [(x, y), (test, truth)] = fashion();
    assert_accuracy(&rbf(10.0, 0.01).fit(&view(&x), &y).unwrap(), view(&test), &truth, 90.00);
}

/// The correct test rows unscaled, scaled to [−1, 1], and scaled with tuned parameters. A row within
/// the tolerance of the boundary may count either way.
fn practical_guide(name: &str, tuned: Svc) -> [RangeInclusive<usize>; 3] {
    let ((train, y), (test, truth)) = (read(name), read(&format!("{name}.t")));
    let width = train.features().columns();
    let (train, test) = (dense(&train, width), dense(&test, width));
    let [scaled_train, scaled_test] =
        [&train, &test].map(|x| scaled_by_hand(Scale::MinMax, &train, x));

    let plain = rbf(1.0, 1.0 / width as f64);
    [
        (&plain, &train, &test),
        (&plain, &scaled_train, &scaled_test),
        (&tuned, &scaled_train, &scaled_test),
    ]
    .map(|(svc, train, test)| {
        let model = svc.fit(&view(train), &y).unwrap();
        let sign = |label| if label == model.sides(0).1 { 1.0 } else { -1.0 };
        let values = model.decision_values(test).unwrap();
        let beyond = |margin| {
            values.iter().zip(&truth).filter(|&(f, label)| sign(label) * f > margin).count()
        };
        beyond(model.tolerance())..=beyond(-model.tolerance())
    })
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn svmguide() {
    // The first are 66.925%, 96.15% and 96.875% of 4000 rows. LIBSVM gets the 3846th row right
    // only by chance, at its default tolerance: at the optimum that row is wrong, by f = 2.4e-4.
    for (name, tuned, published) in [
        ("svmguide1", rbf(2.0, 2.0), [2677, 3846, 3875]),
        ("svmguide3", rbf(128.0, 0.125), [1, 5, 36]),
    ] {
        for (found, published) in practical_guide(name, tuned).into_iter().zip(published) {
            assert!(
                found.contains(&published) && found.end() - found.start() <= 2,
                "{name}: {found:?} for {published}"
            );
        }
    }
}
