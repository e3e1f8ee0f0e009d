//! LIBSVM's model files, by examples worked out by hand. The CLI's tests run the real programs.

use proptest::prelude::*;
use widemargin::{
    Classifier, Detector, Error, Kernel, Model, Multiclass, Regressor, Role, Rule, Svc,
};
use widemargin_testkit::strategies::{Dataset, Shape, seeded};

use crate::support::checks::{assert_all_close, assert_close};
use crate::support::inputs::{TWO_LABELS, any_kernel, any_layout, linear, two_rows};
use crate::support::reference::magnitude;

/// Class 7 at x = 1, class 2 at x = −1 and class 5 at x = 3.
const THREE_CLASSES: &str = "svm_type c_svc
kernel_type linear
nr_class 3
total_sv 3
rho 0 -2 -0.5
label 7 2 5
nr_sv 1 1 1
SV
0.5 0.5 1:1 \n-0.5 0.125 1:-1 \n-0.5 -0.125 1:3 \n";

fn load(text: &str) -> Result<Classifier<i32>, Error> {
    Classifier::from_bytes(text.as_bytes())
}

#[test]
fn pairs_signs_and_columns_are_read_as_libsvm_lays_them_out() {
    let model = load(THREE_CLASSES).unwrap();
    assert_eq!(
        (model.classes(), model.rule()),
        (&[2, 5, 7][..], &Rule::Libsvm { order: vec![2, 0, 1] })
    );
    assert_eq!(model.decision_values_one(&[5.0]).unwrap(), [2.0, 5.0, -3.0]);
    // On a boundary the later label of the pair gets the vote.
    assert_eq!(model.predict(&[[-0.1], [0.0], [0.1], [1.9], [2.0]]).unwrap(), [2, 2, 7, 7, 5]);
    let roles = [2, 7]
        .map(|label| model.explain(&[[0.0]], &[label]).unwrap()[usize::from(label == 2)].role());
    assert_eq!(roles, [Role::Inside, Role::Misclassified]);
    assert_eq!(model.to_libsvm().unwrap(), THREE_CLASSES);
    assert_eq!(
        Classifier::<i32>::from_bytes(&model.to_bytes().unwrap()).unwrap().to_libsvm().unwrap(),
        THREE_CLASSES
    );
}

#[test]
fn tied_votes_go_to_the_earliest_label() {
    for labels in [[7, 2, 5], [2, 5, 7], [5, 7, 2]] {
        let [a, b, c] = labels;
        let text = format!(
            "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 0\nrho -1 9 -1\nlabel {a} {b} {c}\nnr_sv 0 0 0\nSV\n"
        );
        assert_eq!(load(&text).unwrap().predict(&[[1.0]]).unwrap(), [a]);
    }
}

#[test]
fn models_without_classes() {
    let text = |kind| {
        format!(
            "svm_type {kind}\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 1\nrho 2\nSV\n2 1:1 \n"
        )
    };
    let detector = Detector::from_bytes(text("one_class").as_bytes()).unwrap();
    assert_eq!(
        (detector.decision_value_one(&[1.0]).unwrap(), detector.predict_one(&[1.0]).unwrap()),
        (0.0, false)
    );
    // A feature that no vector has still counts in the distance.
    let regressor = Regressor::from_bytes(text("nu_svr").as_bytes()).unwrap();
    assert_close(regressor.predict_one(&[1.0, 2.0]).unwrap(), 2.0 * (-2_f64).exp() - 2.0, 1e-15);
    assert_eq!(
        (regressor.c(), regressor.epsilon(), regressor.report().relative_gap()),
        (None, None, None)
    );
}

#[test]
fn a_file_that_has_been_through_an_editor_is_the_same_model() {
    let utf_16 =
        format!("\u{feff}{THREE_CLASSES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let edits = [
        THREE_CLASSES.replace('\n', "\r\n"),
        THREE_CLASSES.replace('\n', "\r"),
        THREE_CLASSES.replace('\n', "\n\n"),
        THREE_CLASSES.replace(" \n", "\n").replace(' ', " \t"),
        THREE_CLASSES.to_uppercase(),
        format!("\u{feff}\n{THREE_CLASSES}"),
    ];
    for bytes in edits.map(String::into_bytes).into_iter().chain([utf_16]) {
        assert_eq!(Model::from_bytes(&bytes).unwrap().to_libsvm().unwrap(), THREE_CLASSES);
    }
}

#[test]
fn a_file_without_its_last_line_break_is_read_but_may_be_cut_short() {
    assert!(!load(THREE_CLASSES).unwrap().may_be_cut_short());
    for text in [THREE_CLASSES.trim_end(), THREE_CLASSES.trim_end_matches('\n')] {
        let model = load(text).unwrap();
        assert!(model.may_be_cut_short() && model.to_libsvm().unwrap() == THREE_CLASSES);
    }
}

#[test]
fn a_fault_is_named() {
    for (old, new, cause) in [
        ("c_svc", "d_svc", "line 1: `d_svc` in `svm_type`"),
        ("linear", "rbf", "no `gamma`"),
        ("nr_class 3", "nr_class 4", "line 6: `label` has 3 values, and needs 4"),
        ("total_sv 3", "total_sv 4", "does not add up"),
        ("-2 -0.5", "-2 nan", "line 5: `nan` in `rho` is not a finite number"),
        ("7 2 5", "7 2 7", "a label is repeated"),
        ("SV\n", "probA 1 1 1\nSV\n", "no `probB`"),
        ("SV\n", "cost 1\nSV\n", "line 8: `cost` is no key"),
        ("0.5 0.5 1:1", "0.5 1:1", "line 9: a coefficient is missing"),
        ("-0.5 0.125", "0.5 0.125", "line 10: the coefficients' signs"),
        ("1:3", "2:3 1:3", "line 11: the indices do not increase"),
        ("1:3", "1:", "line 11: `1:` is not a valid"),
        ("\n-0.5 -0.125 1:3 \n", "", "cut short, after 2"),
        (" -0.125 1:3 \n", "", "line 11: a coefficient is missing"),
    ] {
        let message = load(&THREE_CLASSES.replacen(old, new, 1)).unwrap_err().to_string();
        assert!(message.contains(cause), "{new}: {message}");
    }
}

#[test]
fn what_the_format_cannot_hold_is_refused_with_the_reason() {
    let data = Dataset::generate(Shape::Separable, 9, 1, 3, 1.0, 1);
    let against_the_rest = linear().multiclass(Multiclass::OneVsRest);
    for (outcome, reason) in [
        (against_the_rest.fit(&data.x, &data.classes).unwrap().to_libsvm(), "one-vs-rest"),
        (
            Svc::new()
                .kernel(Kernel::custom(|x, z| x.dot(z)))
                .fit(&two_rows(), &TWO_LABELS)
                .unwrap()
                .to_libsvm(),
            "custom kernel",
        ),
        (
            linear().fit(&two_rows(), &["no", "yes"]).unwrap().to_libsvm(),
            "\"no\" is not a 32-bit integer",
        ),
        (linear().fit(&two_rows(), &[0, 1_i64 << 31]).unwrap().to_libsvm(), "2147483648"),
    ] {
        assert!(
            matches!(&outcome, Err(Error::Export(text)) if text.contains(reason)),
            "{outcome:?}"
        );
    }
    assert!(against_the_rest.fit(&two_rows(), &TWO_LABELS).unwrap().to_libsvm().is_ok());
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn numbers_survive_the_text(data in any_layout(4), kernel in any_kernel(), order in Just(vec![0, 1, 2, 3]).prop_shuffle()) {
        prop_assume!(["linear", "poly", "rbf", "sigmoid"].contains(&kernel.family().name()));
        let model = Svc::new().kernel(kernel).keep_support_vectors(true).probabilities(true).fit(&data.x, &data.classes).unwrap();
        let model = model.with_rule(Rule::Libsvm { order }).unwrap();
        let text = model.to_libsvm().unwrap();
        let reloaded = Classifier::<usize>::from_bytes(text.as_bytes()).unwrap();
        prop_assert!(reloaded.to_libsvm().unwrap() == text && reloaded.kernel().gamma() == model.kernel().gamma());

        let terms = |model: &Classifier<usize>, machine: usize| {
            let term = |vector: widemargin::SupportVector| {
                let row = model.support_vectors().unwrap().row(model.support_rows().binary_search(&vector.row()).unwrap());
                let items = row.iter().filter(|&(_, value)| value != 0.0).map(|(j, value)| (j, value.to_bits()));
                (vector.coefficient().to_bits(), items.collect::<Vec<_>>())
            };
            let mut terms: Vec<_> = model.machine(machine).support_vectors().map(term).collect();
            terms.sort();
            (model.machine(machine).bias(), terms)
        };
        prop_assert!((0..6).all(|machine| terms(&model, machine) == terms(&reloaded, machine)));
        let rounding = 1e-11 * magnitude(model.kernel(), &data.x);
        let [a, b] = [model, reloaded].map(|model| model.probabilities(&data.x).unwrap());
        assert_all_close(&a, &b, rounding);
    }
}
