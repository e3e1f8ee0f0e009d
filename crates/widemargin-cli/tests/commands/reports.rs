//! Predictions as a table, the figures of `evaluate`, and what matters to a model.

use serde_json::{Value, json};

use crate::folder::{Folder, message};

fn records(text: &str) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_records().map(|it| it.unwrap().iter().map(String::from).collect()).collect()
}

#[test]
fn a_table_of_predictions_can_be_parsed_and_runs_no_formula() {
    let folder = Folder::with(&[
        ("d", "x,kind\n-1,=evil()\n1,\"two words, \"\"quoted\"\"\"\n"),
        ("new", "x;@note;id\n-2;+cmd|x;007\n;\"a\nb\";-5\n3;-1-1;-2,5\n1;-A1%;-5%\n"),
    ]);
    folder.text("train d -o m --kernel linear --solver smo --missing drop");
    let label = "two words, \"quoted\"";
    assert_eq!(
        records(&folder.text("predict m new --format CSV --keep ID,@note --scores")),
        [
            ["id", "'@note", "prediction", "score_=evil()", &format!("score_{label}")],
            ["007", "'+cmd|x", "'=evil()", "2.0", "-2.0"],
            ["-5", "a\nb", "", "", ""],
            ["-2,5", "'-1-1", label, "-3.0", "3.0"],
            ["-5%", "'-A1%", label, "-1.0", "1.0"],
        ]
    );
    // A dropped row must not look like a blank line, which readers skip.
    assert_eq!(records(&folder.text("predict m new --format csv")).len(), 5);
    assert!(message(folder.run("predict m new --format csv --keep ids")).contains("`ids`"));
}

#[test]
fn a_table_has_the_figures_of_the_plain_text() {
    let rows = String::from_iter((0..60).map(|i| format!("{} 1:{i}\n", i / 30 * 2 - 1)));
    let folder = Folder::with(&[("d", &rows)]);
    for (kind, header) in [
        ("svc", "prediction,p_-1,p_1"),
        ("one-class", "prediction,p_-1,p_1"),
        ("svr", "prediction,laplace_scale"),
    ] {
        folder.text(&format!("train d -o m --type {kind} --probabilities"));
        let plain = folder.text("predict m d --probabilities").replace(' ', ",");
        assert_eq!(
            folder.text("predict m d --probabilities --format csv"),
            format!("{header}\n{plain}")
        );
    }
}

#[test]
fn evaluate_gives_the_metrics_that_apply_and_draws_the_curves() {
    let folder = Folder::with(&[
        ("d", "x,kind\n-1,<no>\n1,yes\n"),
        ("t", "x,kind\n-2,<no>\n-1,yes\n1,<no>\n2,yes\n3,yes\n"),
        ("one", "x,kind\n2,yes\n"),
    ]);
    folder.text("train d -o m --kernel linear --solver smo");
    let assert_near = |json: &Value, key: &str, expected: f64| {
        assert!((json[key].as_f64().unwrap() - expected).abs() < 1e-12, "{key}: {json}");
    };
    let json = folder.json("evaluate m t");
    assert_near(&json, "balanced_accuracy", 7.0 / 12.0);
    assert_near(&json, "macro_f1", 7.0 / 12.0);
    assert_near(&json, "roc_auc", 5.0 / 6.0);
    assert_near(&json, "average_precision", 11.0 / 12.0);
    assert!(json["log_loss"].is_null() && folder.json("evaluate m one")["roc_auc"].is_null());
    let other = folder.json("evaluate m t --positive <NO> --plot p.svg");
    assert_near(&other, "average_precision", 5.0 / 6.0);
    assert_eq!(folder.picture_texts().iter().filter(|it| *it == "<no>: 0.8333").count(), 2);

    folder.text("train t -o m --probabilities");
    let probabilities = records(&folder.text("predict m t --format csv --probabilities"));
    let own = probabilities[1..].iter().zip([1, 2, 1, 2, 2]);
    let loss: f64 = own.map(|(row, k)| -row[k].parse::<f64>().unwrap().ln() / 5.0).sum();
    assert_near(&folder.json("evaluate m t"), "log_loss", loss);
}

#[test]
fn importance_ranks_the_files_own_columns() {
    let row = |i: usize| {
        let (home, y) = [("north", 0), ("south", 10), ("isle", 20)][i % 3];
        format!("{},5,{home},{},{}\n", i * 7 % 11, i % 2, y + i % 2 * 3)
    };
    let text = format!("noise,fixed,<home>,odd,y\n{}", String::from_iter((0..120).map(row)));
    let folder = Folder::with(&[("d", &text)]);
    folder.text("train d -o m --type svr --kernel linear --c 100 --scale");
    let json = folder.json("importance m d --metric r2 --repeats 50 --plot p.svg");
    let figure = |k: usize, key: &str| json["columns"][k][key].clone();
    assert_eq!([0, 1].map(|k| figure(k, "name")), [json!("<home>"), json!("odd")]);
    // Shuffling a term of an exact fit adds twice its variance to the squared error.
    let (home, odd) = (200.0 / 3.0, 2.25);
    for (k, variance) in [home, odd, 0.0, 0.0].into_iter().enumerate() {
        let (found, expected) =
            (figure(k, "importance").as_f64().unwrap(), 2.0 * variance / (home + odd));
        assert!((found - expected).abs() <= 0.1 * expected + 1e-3, "{json}");
    }
    assert!(figure(0, "spread").as_f64() > Some(0.0));
    assert!(folder.picture_texts().contains(&"<home>".to_owned()));
    assert_eq!(
        folder.text("importance m d --threads 1"),
        folder.text("importance m d --threads 3")
    );

    let inspected = folder.text("inspect m");
    let weights = inspected.split("the largest weights").nth(1).unwrap().lines().skip(2);
    let names = Vec::from_iter(weights.take(3).map(|line| line.split([' ', '=']).next().unwrap()));
    assert_eq!(names, ["<home>", "<home>", "odd"]);
}
