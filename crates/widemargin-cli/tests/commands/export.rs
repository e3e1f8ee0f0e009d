//! `export`. The real programs run its files in `interop.rs` and in the Python package's tests.

use widemargin::Model;

use crate::folder::{Folder, TWO_POINTS, message};

#[test]
fn export_keeps_the_predictions_or_says_why_it_cannot() {
    let folder = Folder::with(&[
        ("t", TWO_POINTS),
        ("three", "1 1:1\n2 1:2\n3 1:3\n"),
        ("test", "1:-0.5\n1:0\n1:3\n"),
    ]);
    folder.text("train t -o model --kernel linear");
    folder.text("export model --format libsvm -o exported");
    assert_eq!(
        folder.text("predict exported test --scores"),
        folder.text("predict model test --scores")
    );

    folder.text("train three -o model --multiclass ovr");
    assert!(message(folder.run("export model --format libsvm -o refused")).contains("one-vs-rest"));
    assert_eq!(folder.files(), 5);
}

#[test]
fn a_range_file_has_the_centre_and_unit_of_each_feature_that_varies() {
    let folder = Folder::with(&[("t", "-1 1:2 2:7 3:-8\n1 1:5 2:7\n")]);
    for (scale, ranges) in [("minmax", "1 2 5\n3 -8 0\n"), ("maxabs", "1 -5 5\n2 -7 7\n3 -8 8\n")] {
        folder.text(&format!("train t -o model --scale {scale}"));
        folder.text("export model --format libsvm -o exported --range range");
        assert_eq!(folder.read("range"), format!("x\n-1 1\n{ranges}").as_bytes());
    }
}

#[test]
fn onnx_is_the_librarys_in_either_precision() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    folder.text("train t -o model --scale standard");
    let model = Model::from_bytes(&folder.read("model")).unwrap();
    for (option, expected) in [("", model.to_onnx()), ("--precision f32", model.to_onnx_f32())] {
        folder.text(&format!("export model --format onnx -o graph {option}"));
        assert_eq!(folder.read("graph"), expected.unwrap());
    }
}

#[test]
fn a_refusal_names_its_cause_and_writes_nothing() {
    let folder = Folder::with(&[
        ("plain", TWO_POINTS),
        ("scaled", TWO_POINTS),
        ("from-zero", "-1 0:1\n1 0:3\n"),
        ("vast", "-1 1:-1e308\n1 1:1e308\n"),
        ("wide", "1 1:1\n1 1:2 2000000000:1\n"),
    ]);
    folder.text("train plain -o plain.svm");
    for name in ["scaled", "from-zero", "vast"] {
        folder.text(&format!("train {name} -o {name}.svm --scale minmax"));
    }
    folder.text("train wide -o wide.svm --type one-class --scale maxabs");
    for (arguments, cause) in [
        ("scaled.svm --format libsvm", "add --range FILE"),
        ("scaled.svm --format libsvm --range ./out", "the same file"),
        ("scaled.svm --format libsvm --range scaled.svm", "also an input"),
        ("scaled.svm --format libsvm --range no/range", "no/range"),
        ("scaled.svm --format libsvm --range r --precision f32", "--precision needs --format onnx"),
        ("scaled.svm --format onnx --range r", "--range needs --format libsvm"),
        ("plain.svm --format libsvm --range r", "does not scale"),
        ("from-zero.svm --format libsvm --range r", "feature 0"),
        ("vast.svm --format libsvm --range r", "range of feature 1"),
        ("vast.svm --format onnx --precision f32", "range of f32"),
        ("wide.svm --format libsvm --range r", "over 4194304 features"),
        ("wide.svm --format onnx", "under 2 GiB"),
    ] {
        let said = message(folder.run(&format!("export {arguments} -o out")));
        assert!(said.contains(cause), "{arguments}: {said}");
    }
    assert_eq!(folder.files(), 10);
}
