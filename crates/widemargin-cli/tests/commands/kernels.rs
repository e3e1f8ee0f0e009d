//! Precomputed kernels, and those for counts.

use crate::folder::{Folder, message};

const POINTS: [(i32, f64); 6] = [(-1, -2.0), (1, 0.5), (-1, -1.0), (1, 3.0), (-1, 1.0), (1, 2.0)];

/// A line for each point, in this order, with its linear kernel's values against all of them.
fn matrix(order: [usize; 6], line: impl Fn(usize, i32, [f64; 6]) -> String) -> String {
    order.map(|i| line(i, POINTS[i].0, POINTS.map(|(_, z)| POINTS[i].1 * z)) + "\n").concat()
}

fn items(values: [f64; 6], first: usize) -> String {
    (first..).zip(values).map(|(j, value)| format!(" {j}:{value}")).collect()
}

fn folder() -> Folder {
    let (sorted, shuffled) = ([0, 1, 2, 3, 4, 5], [3, 0, 5, 1, 4, 2]);
    let with_serial = |i: usize, y, values| format!("{y} 0:{}{}", i + 1, items(values, 1));
    let cells =
        |_, y, values: [f64; 6]| format!("{},{y}", values.map(|it| it.to_string()).join(","));
    Folder::with(&[
        ("points", &POINTS.map(|(y, x)| format!("{y} 1:{x}\n")).concat()),
        ("serials", &matrix(sorted, with_serial)),
        ("shuffled", &matrix(shuffled, with_serial)),
        ("plain", &matrix(sorted, |_, y, values| format!("{y}{}", items(values, 1)))),
        ("too-wide", &matrix(sorted, |_, y, values| format!("{y}{} 7:1", items(values, 1)))),
        ("from-zero", &matrix(sorted, |_, y, values| format!("{y}{}", items(values, 0)))),
        ("table.csv", &("a,b,c,d,e,f,y\n".to_owned() + &matrix(sorted, cells))),
    ])
}

#[test]
fn every_form_of_a_precomputed_kernel_gives_the_model_of_its_points() {
    let folder = folder();
    let values = |model: &str, data: &str| -> Vec<f64> {
        let text = folder.text(&format!("predict {model} {data} --scores"));
        text.lines()
            .skip(1)
            .map(|it| it.split([',', ' ', '\t']).next_back().unwrap().parse().unwrap())
            .collect()
    };
    folder.text("train points --kernel linear --scale none --tolerance 1e-9 -o direct");
    let expected = values("direct", "points");
    assert!(expected.len() >= 5);
    for (data, test) in [
        ("serials", "serials"),
        ("shuffled", "serials"),
        ("plain", "plain --kernel precomputed"),
        ("from-zero --index-base 0", "from-zero"),
        ("table.csv --label y", "table.csv"),
    ] {
        folder.text(&format!("train {data} --kernel precomputed --tolerance 1e-9 -o model"));
        let found = values("model", test);
        assert_eq!(found.len(), expected.len());
        assert!(
            found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-6),
            "{data}: {found:?}"
        );
    }
}

#[test]
fn kernel_values_against_more_rows_than_training_had_get_a_warning() {
    let folder = folder();
    for command in ["train serials --kernel precomputed -o model --test", "predict model"] {
        let warns = |data| folder.both(&format!("{command} {data}")).1.contains("training had 6");
        assert_eq!(["plain", "too-wide"].map(warns), [false, true], "{command}");
    }
}

#[test]
fn vouching_for_a_precomputed_kernel_gives_the_gap() {
    let folder = folder();
    let train =
        |flags| folder.text(&format!("train serials --kernel precomputed -o model {flags}"));
    assert!(!train("").contains("the optimum lies between"));
    assert!(train("--assume-psd").contains("the optimum lies between"));
}

#[test]
fn tuning_a_precomputed_kernel_scores_as_on_its_points() {
    let folder = folder();
    let tune = |data| folder.json(&format!("tune {data} --c 1 --folds 3 --scale none -o model"));
    let [direct, precomputed] =
        ["points --kernel linear", "serials --kernel precomputed"].map(tune);
    assert!(direct["best"]["score"].is_number(), "{direct}");
    assert_eq!(direct["best"]["score"], precomputed["best"]["score"]);
}

#[test]
fn misuse_of_a_kernel_is_refused_with_its_cause() {
    let folder = folder();
    folder.text("train serials --kernel precomputed -o model");
    for (command, cause) in [
        ("train points --kernel precomputed -o other", "square"),
        ("train from-zero --kernel precomputed -o other", "serial numbers"),
        ("train serials --kernel precomputed --holdout 0.3 -o other", "--holdout"),
        ("train points --assume-psd -o other", "--assume-psd"),
        ("predict model points", "training rows"),
        ("predict model serials --kernel rbf", "precomputed"),
        ("train points --kernel chi2 -o other", "negative"),
        ("train table.csv --label y --kernel chi2 -o other", "column \"b\""),
    ] {
        let found = message(folder.run(command));
        assert!(found.contains(cause), "{command}: {found}");
    }
}

#[test]
fn a_chi2_model_is_drawn_up_to_zero() {
    let folder = Folder::with(&[("counts", "1 1:3\n1 1:2 2:1\n2 2:3\n2 1:1 2:4\n")]);
    folder.text("train counts --kernel chi2 -o model");
    for features in ["", "--features 1"] {
        folder.text(&format!("plot model counts -o picture.svg {features}"));
        assert!(folder.read("picture.svg").starts_with(b"<svg"));
    }
    let found = message(folder.run("tune counts --kernel rbf,chi2 --scale min-max -o other"));
    assert!(found.contains("only by max-abs"), "{found}");
}
