//! Input that trains without an error, but probably not as it was meant.

use crate::folder::{Folder, TWO_POINTS};

/// The warnings of a command that succeeds.
fn warnings(folder: &Folder, arguments: &str) -> Vec<String> {
    let said = folder.both(arguments).1;
    said.lines().filter_map(|line| line.strip_prefix("warning: ")).map(String::from).collect()
}

#[track_caller]
fn assert_warns(folder: &Folder, arguments: &str, words: &[&str]) {
    let found = warnings(folder, arguments);
    assert!(
        found.len() == 1 && words.iter().all(|word| found[0].contains(word)),
        "{arguments}: {found:?}"
    );
}

/// A table with one feature, which has fractions and repeats, and so is no id.
fn table(heading: &str, labels: impl Iterator<Item = impl std::fmt::Display>) -> String {
    let rows = labels.enumerate().map(|(row, label)| format!("{}.5,{label}\n", row / 2));
    format!("size,{heading}\n{}", rows.collect::<String>())
}

const FITS: [&str; 3] = ["train d -o m", "cv d", "tune d -o m --c 1 --gamma 1"];

#[test]
fn prices_as_classes_get_a_hint() {
    for (rows, prices) in [(100, 100), (8, 8), (150, 30)] {
        let labels = (0..rows).map(|row| 90_000 + 1700 * (row % prices));
        let folder = Folder::with(&[("d", &table("price", labels))]);
        for command in FITS {
            assert_warns(
                &folder,
                command,
                &[&format!("{prices} classes"), "`price`", "--type svr"],
            );
        }
        folder.text("train d -o m --type svr");
    }
    let sparse: String = (0..12).map(|row| format!("{} 1:{row}\n", 20 + row)).collect();
    let folder = Folder::with(&[("d", &sparse)]);
    assert_warns(
        &folder,
        "train d -o m --stream --kernel linear --epochs 1 --batch 12 --c 1e-9",
        &["--type svr"],
    );

    // Many classes that are numbered in a row, and a few with codes of any size, are ordinary.
    for (classes, step) in [(30, 1), (6, 100)] {
        let labels = (0..5 * classes).map(|row| step * (row / 5));
        let folder = Folder::with(&[("d", &table("kind", labels))]);
        FITS.iter().for_each(|command| drop(folder.text(command)));
    }
}

#[test]
fn a_class_of_one_row_is_named() {
    let labels = ["setosa"; 10].into_iter().chain(["virginica"; 10]).chain(["setsoa"]);
    let folder = Folder::with(&[("d", &table("species", labels))]);
    for command in FITS {
        assert_warns(
            &folder,
            command,
            &["`setsoa`", "`species`", "one row", "--class-weight setsoa=0"],
        );
        folder.text(&format!("{command} --class-weight setsoa=0"));
    }
    let counted = Folder::with(&[("d", "x,n,y\n0.5,40,a\n1.5,30,b\n1.5,2,a\n")]);
    counted.text("train d -o m --weight n");
}

#[test]
fn an_epsilon_that_covers_every_target_is_named() {
    let targets = (0..20).map(|row| 0.3 + 0.01 * f64::from(row));
    let folder = Folder::with(&[("d", &table("rate", targets)), ("flat", "5 1:1\n5 1:2\n")]);
    for command in FITS {
        let words = ["`rate`", "from 0.3 to 0.49", "constant", "--epsilon"];
        assert_warns(&folder, &format!("{command} --type svr --epsilon 0.1"), &words);
        folder.text(&format!("{command} --type svr --epsilon 0.09"));
        folder.text(&format!("{command} --type nu-svr"));
    }
    assert_warns(&folder, "train d -o m --type svr", &["epsilon 0.1 "]);
    folder.text("train flat -o m --type svr");
}

#[test]
fn the_best_of_two_values_is_warned_of_as_the_end_of_its_list() {
    let folder = Folder::with(&[("t", &TWO_POINTS.repeat(5))]);
    folder.text("example --save .");
    for (lists, words) in [
        ("--c 8,32 --gamma 0.5", ["best C is at the end", "larger values to --c"]),
        ("--c 8 --gamma 4,4096", ["best gamma is at the end", "smaller values to --gamma"]),
        ("--c 8 --sigma 0.5,8", ["best sigma is at the end", "smaller values to --sigma"]),
    ] {
        assert_warns(&folder, &format!("tune spirals.csv -o m {lists}"), &words);
    }
    // A tie shows that the score has stopped rising, and no degree lies below 1.
    folder.text("tune t -o m --c 8,32 --gamma 1");
    folder.text("tune t -o m --c 8 --kernel poly --degree 1,2");
}

#[test]
fn a_libsvm_model_without_its_last_line_break_is_read_with_a_warning() {
    let folder = Folder::with(&[("t", "-1 1:-1.25\n1 1:1.25\n")]);
    folder.text("svm-train -q t m");
    let (whole, expected) = (folder.read("m"), folder.text("predict m t"));
    // The second cut is within a number.
    for cut in [1, 3] {
        std::fs::write(folder.0.path().join("cut"), &whole[..whole.len() - cut]).unwrap();
        assert_warns(&folder, "svm-predict t cut out", &["cut: ", "may be cut short"]);
        assert_eq!(folder.read("out"), expected.as_bytes());
    }
}

#[test]
fn a_gap_that_rounding_keeps_high_gets_advice() {
    let timestamps = include_str!("../../../widemargin/tests/inputs/timestamps.csv");
    let folder = Folder::with(&[("d", timestamps)]);
    for command in ["train d -o m", "tune d -o m --c 1 --folds 2"] {
        let command = format!("{command} --kernel linear --gap 1e-9 --scale");
        let is_advice =
            |warning: &&String| warning.contains("rounding") && warning.contains("centre");
        let count = |scale| {
            warnings(&folder, &format!("{command} {scale}")).iter().filter(is_advice).count()
        };
        assert_eq!([count("standard"), count("none")], [0, 1], "{command}");
        assert_eq!(folder.json("inspect m")["stop"], "converged");
    }
}

#[test]
fn a_one_class_fit_warns_of_a_column_that_looks_like_labels() {
    let folder = Folder::with(&[("d", &table("kind", ["normal", "attack"].repeat(10).iter()))]);
    assert_warns(&folder, "train d -o m --type one-class", &["`kind`", "--label"]);
    for option in ["--label", "--ignore", "--text"] {
        assert_eq!(
            warnings(&folder, &format!("train d -o m --type one-class {option} kind")),
            [""; 0]
        );
    }
}
