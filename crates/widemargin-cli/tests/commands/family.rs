//! The other kinds of machine, and probabilities.

use crate::folder::{Folder, TWO_POINTS, message};

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    let are_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6);
    assert!(are_near && found.len() == expected.len(), "{found:?} for {expected:?}");
}

#[test]
fn regression_is_evaluated_by_its_errors() {
    let folder = Folder::with(&[
        ("line", "1 1:0\n3.5 1:2\n6 1:4\n"),
        ("test", "1.5 1:0\n5.5 1:1\n-0.5 1:2\n"),
    ]);
    for options in ["--type svr --epsilon 0.5", "--type nu-svr --nu 0.1666666666666667"] {
        let fit = folder.json(&format!("train line -o model --kernel linear {options}"));
        assert_near(&[fit["epsilon"].as_f64().unwrap()], &[0.5]);
        assert_near(&numbers(&folder.text("predict model test")), &[1.5, 2.5, 3.5]);
        let found = folder.json("evaluate model test");
        let figures = ["rmse", "mae", "r2"].map(|key| found[key].as_f64().unwrap());
        assert_near(&figures, &[(25.0_f64 / 3.0).sqrt(), 7.0 / 3.0, 1.0 - 75.0 / 56.0]);
    }
    let text = folder.text("evaluate model test");
    assert!(["RMSE", "MAE", "R²"].iter().all(|name| text.contains(name)), "{text}");
}

#[test]
fn one_class_predicts_1_or_minus_1_and_needs_no_labels() {
    let folder = Folder::with(&[("rows", "1:1\n1:2\n1:3\n"), ("test", "-1 1:1.5\n1 1:2.5\n")]);
    assert_eq!(
        folder.json("train rows -o model --type one-class --kernel linear")["type"],
        "one_class"
    );
    assert_eq!(folder.text("predict model test"), "-1\n1\n");
    assert_eq!(folder.json("evaluate model test")["accuracy"], 1.0);
}

#[test]
fn nu_names_its_matching_c_or_its_limit() {
    let folder = Folder::with(&[
        ("t", TWO_POINTS),
        ("lopsided", &format!("1 1:1\n{}", "-1 1:-1\n".repeat(9))),
    ]);
    let fit = folder.json("train t -o model --type nu-svc --nu 0.25 --kernel linear");
    assert_eq!(fit["machines"][0]["matching_c"], 2.0);
    assert!(message(folder.run("train lopsided -o model --type nu-svc")).contains("at most 0.2"));
}

#[test]
fn probabilities_follow_the_label() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    folder.text("train t -o model --probabilities");
    let thirds = [-3.0, 2.0, 1.0, 3.0, 1.0, 2.0].map(|k| k / 3.0);
    assert_near(&numbers(&folder.text("predict model t --probabilities")), &thirds);
    folder.text("train t -o model");
    assert!(message(folder.run("predict model t --probabilities")).contains("--probabilities"));
}

#[test]
fn a_flag_that_the_type_cannot_honour_is_refused() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    for (kind, flags) in [
        ("svc", &["--nu 0.5", "--epsilon 1"][..]),
        ("nu-svc", &["--c 1", "--epsilon 1", "--hard-margin"]),
        (
            "svr",
            &[
                "--nu 0.5",
                "--class-weight balanced",
                "--multiclass ovr",
                "--penalty l1",
                "--stream",
            ],
        ),
        ("nu-svr", &["--epsilon 1", "--loss hinge", "--solver newton", "--epochs 3"]),
        ("one-class", &["--c 1", "--epsilon 1", "--smallest-margin 0.1"]),
    ] {
        for flag in flags {
            let message = message(folder.run(&format!("train t -o model --type {kind} {flag}")));
            assert!(message.contains(flag.split(' ').next().unwrap()), "{kind} {flag}: {message}");
        }
    }
    assert_eq!(folder.files(), 1);
}
