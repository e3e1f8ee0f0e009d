//! Cut, reordered and inflated model files of both formats: a clear error or a model that works, never a
//! panic, and no more memory than the file's size justifies.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use widemargin::{Error, Features, Kernel, KernelError, Model, OneClass, Svc, Svr};
use widemargin_testkit::kernels;
use widemargin_testkit::strategies::{Dataset, Shape, seeded};

use crate::file_editing::rewritten;
use crate::{peak_growth, take_turn};

const HUGE: [u64; 7] = [1000, 100_000, 30_000_000, (1 << 31) - 1, (1 << 32) - 1, 1 << 40, u64::MAX];

/// Every kind, with and without probabilities, under each way of storing vectors.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let mut data = Dataset::generate(Shape::Separable, 24, 4, 3, 0.5, 1);
    data.x.iter_mut().for_each(|row| row[0] += 1.0);
    let ((offsets, indices, values), rows) = (data.csr(), data.x.concat());
    let gram = |i: usize, j: usize| kernels::rbf(&data.x[i], &data.x[j], 1.0);
    let y: Vec<f64> = data.x.iter().map(|row| row[0]).collect();
    let mut files = Vec::new();
    for (kernel, x, calibrates) in [
        (Kernel::rbf(1.0), Features::csr(&offsets, &indices, &values, 4), true),
        (Kernel::polynomial(2, 0.5, 1.0), Features::dense(&rows, 24, 4), false),
        (Kernel::linear(), Features::dense(&rows, 24, 4), true),
        (Kernel::precomputed(), Features::from_fn(24, 24, &gram), false),
    ] {
        let x = x.unwrap();
        let svc = Svc::new().kernel(kernel.clone()).probabilities(calibrates);
        let svr = Svr::new().kernel(kernel.clone()).probabilities(calibrates);
        files.extend([svc.clone(), svc.nu(0.3)].map(|svc| svc.fit(&x, &data.classes)?.to_bytes()));
        files.extend([svr.clone(), svr.nu(0.3)].map(|svr| svr.fit(&x, &y)?.to_bytes()));
        files.push(
            OneClass::new().kernel(kernel).probabilities(calibrates).fit(&x).unwrap().to_bytes(),
        );
    }
    files.into_iter().map(|bytes| Model::from_bytes(&bytes.unwrap()).unwrap()).collect()
});

/// Loads a file and uses its model, within a bound on memory. Returns `None` if the file is refused as damaged.
fn load(bytes: &[u8]) -> Option<Model> {
    let mut loaded = None;
    let used = peak_growth(|| match Model::from_bytes(bytes) {
        Ok(model) => exercise(loaded.insert(model)),
        Err(error @ (Error::Corrupt(_) | Error::Version(_))) => {
            let message = error.to_string();
            assert!(message.len() < 250 && !message.contains(char::is_control), "{message}");
        }
        Err(other) => panic!("{other:?}"),
    });
    assert!(used <= 100 * bytes.len() + 100_000, "{used} bytes for a file of {}", bytes.len());
    loaded
}

/// Saves the model in both formats, and predicts a row. The only error allowed is that damaged numbers overflow.
fn exercise(model: &Model) {
    Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    Model::from_bytes(model.to_libsvm().unwrap().as_bytes()).unwrap();
    let stored = model.features().min(1);
    let (offsets, indices, values) = ([0, stored], &[0_u32][..stored], &[0.5][..stored]);
    let x = Features::csr(&offsets, indices, values, model.features()).unwrap();
    let values = match (model, model.has_probabilities()) {
        (Model::Classifier(model), true) => model.probabilities(&x),
        (Model::Classifier(model), false) => model.scores(&x),
        (Model::Regressor(model), _) => model.predict(&x),
        (Model::Detector(model), true) => model.probabilities(&x),
        (Model::Detector(model), false) => model.decision_values(&x),
        _ => unreachable!(),
    };
    match values {
        Ok(values) => assert!(values.iter().all(|value| value.is_finite()), "{values:?}"),
        Err(error) => assert!(
            matches!(error, Error::NotFinite | Error::Kernel(KernelError::Overflow)),
            "{error}"
        ),
    }
}

fn text(model: Index) -> String {
    model.get(&MODELS).to_libsvm().unwrap()
}

fn bytes(model: Index) -> Vec<u8> {
    model.get(&MODELS).to_bytes().unwrap()
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_cut_file_is_an_error_or_is_flagged(model: Index, at: Index) {
        let _turn = take_turn();
        let (text, bytes) = (text(model), bytes(model));
        prop_assert!(load(&bytes).is_some() && load(&bytes[..at.index(bytes.len())]).is_none());
        prop_assert!(!load(text.as_bytes()).unwrap().may_be_cut_short());
        let cut = &text[..at.index(text.len())];
        if let Some(model) = load(cut.as_bytes()) {
            prop_assert!(cut.lines().count() == text.lines().count());
            prop_assert!(model.may_be_cut_short() || cut.ends_with("\nSV"));
        }
    }

    #[test]
    fn libsvm_lines_out_of_order(model: Index, a: Index, b: Index) {
        let _turn = take_turn();
        let text = text(model);
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        let (header, a, b) = (lines.iter().position(|&line| line == "SV\n").unwrap(), a.index(lines.len()), b.index(lines.len()));

        prop_assert!(load([&lines[..a], &[lines[b]], &lines[a..]].concat().concat().as_bytes()).is_none(), "a line is repeated");
        let without = load([&lines[..a], &lines[a + 1..]].concat().concat().as_bytes());
        prop_assert!(without.is_none() || lines[a].starts_with("prob"), "a line is missing");
        lines.swap(a, b);
        let swapped = load(lines.concat().as_bytes());
        if a.max(b) < header {
            prop_assert_eq!(swapped.unwrap().to_libsvm().unwrap(), Model::from_bytes(text.as_bytes()).unwrap().to_libsvm().unwrap());
        } else if a.min(b) <= header && a != b {
            prop_assert!(swapped.is_none());
        }
    }

    #[test]
    fn libsvm_words_inflated_or_out_of_order(
        model: Index, a: Index, b: Index, is_in_header: bool, huge in select(&HUGE[..]),
        odd in select(&["-1", "0", "nan", "inf", "1e308", "1e999", "", "é\u{1b}"][..]),
    ) {
        let _turn = take_turn();
        let text = text(model);
        let words: Vec<&str> = text.split_inclusive([' ', '\n', ':']).collect();
        let reach = if is_in_header { words.iter().position(|&word| word == "SV\n").unwrap() } else { words.len() };
        let (a, b) = (a.index(reach), b.index(reach));
        for new in [&huge.to_string(), odd, &words[b][..words[b].len() - 1]] {
            let edited = [&words[..a], &[new, &words[a][words[a].len() - 1..]], &words[a + 1..]].concat().concat();
            let is_count = a > 0 && ["nr_class ", "total_sv ", "nr_sv "].contains(&words[a - 1]);
            prop_assert!(load(edited.as_bytes()).is_none() || !is_count || edited == text);
        }
    }

    #[test]
    fn native_bytes_inflated_or_out_of_order(model: Index, a: Index, b: Index, huge in select(&HUGE[..])) {
        let _turn = take_turn();
        let original = bytes(model);
        let (a, b) = (a.index(original.len()), b.index(original.len()));
        let mut rotated = original.clone();
        rotated[a.min(b)..a.max(b)].rotate_left(a.abs_diff(b) / 2);
        let long_header = [&huge.to_le_bytes(), &original[8..]].concat();
        let digits = [&original[..a], huge.to_string().as_bytes(), &original[a..]].concat();
        for edited in [rotated, long_header, digits] {
            prop_assert!(load(&edited).is_none_or(|model| model.to_bytes().unwrap() == original));
        }
    }

    #[test]
    fn native_tensors_inflated_or_out_of_order_with_a_valid_checksum(
        model: Index, tensor: Index, a: Index, b: Index, huge in select(&HUGE[..]), edit in 0..5,
    ) {
        let _turn = take_turn();
        load(&rewritten(&bytes(model), &|description, tensors| {
            let position = tensor.index(tensors.len());
            let (dtype, data) = tensors.values_mut().nth(position).unwrap();
            let size = dtype.bitsize() / 8;
            let [a, b] = [a, b].map(|at| size * at.index((data.len() / size).max(1)));
            match edit {
                0 => description["features"] = huge.into(),
                1 => description["classes"] = (0..huge.min(1000)).collect(),
                _ if data.is_empty() => {}
                2 => data[a..a + size].copy_from_slice(&huge.to_le_bytes()[..size]),
                3 => (0..size).for_each(|k| data.swap(a + k, b + k)),
                _ => data.extend_from_within(a..),
            }
        }));
    }
}
