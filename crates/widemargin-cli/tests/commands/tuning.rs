//! `tune` and `cv`.

use std::path::Path;

use serde_json::{Value, json};

use crate::folder::{Folder, message, spirals};

#[test]
fn tune_searches_the_usual_grid_and_saves_what_train_would() {
    let folder = spirals();
    assert!(
        folder.read("spirals.csv") == include_bytes!("../../../../docs/spirals.csv"),
        "the README's copy is out of date"
    );
    let json = folder.json("tune spirals.csv -o tuned");
    let axis = |key: &str| {
        json["cells"]
            .as_array()
            .unwrap()
            .iter()
            .map(|cell| cell[key].as_f64().unwrap().log2() as i32)
            .collect::<Vec<_>>()
    };
    let expected: Vec<(i32, i32)> = (-15..=3)
        .step_by(2)
        .flat_map(|gamma| (-5..=15).step_by(2).map(move |c| (c, gamma)))
        .collect();
    assert_eq!(axis("c").into_iter().zip(axis("gamma")).collect::<Vec<_>>(), expected);
    assert!(json["search_seconds"].is_f64() && json["folds"] == 5 && json["metric"] == "accuracy");

    let best = &json["best"];
    let setting = format!("--c {} --gamma {} --scale min-max", best["c"], best["gamma"]);
    folder.text(&format!("train spirals.csv -o plain {setting}"));
    assert_eq!(folder.read("tuned"), folder.read("plain"));
    assert_eq!(folder.json(&format!("cv spirals.csv {setting}"))["score"], best["score"]);
    assert!(folder.json("evaluate tuned spirals-test.csv")["accuracy"].as_f64().unwrap() > 0.95);
}

#[test]
fn every_list_and_metric_reaches_the_search() {
    let folder = spirals();
    let cells = |flags: &str, key: &str| {
        let json: Value = serde_json::from_str(
            &folder.both(&format!("tune spirals.csv -o m --folds 2 --json {flags}")).0,
        )
        .unwrap();
        json["cells"].as_array().unwrap().iter().map(|cell| cell[key].clone()).collect::<Value>()
    };
    assert_eq!(cells("--gamma 1 --c 10,2^-1..2^1", "c"), json!([0.5, 1.0, 2.0, 10.0]));
    assert_eq!(cells("--sigma 0.5,1 --c 1", "gamma"), json!([2.0, 0.5]));
    assert_eq!(cells("--kernel linear,poly --degree 2,3 --c 1", "degree"), json!([null, 2, 3]));
    assert_eq!(cells("--type nu-svc --gamma 4 --nu 0.3,0.5", "nu"), json!([0.3, 0.5]));
    assert_eq!(
        cells("--type svr --label length --gamma 1 --c 1 --epsilon 0.1,0.2 --metric r2", "epsilon"),
        json!([0.1, 0.2])
    );
    assert_eq!(cells("--kernel linear --c 1,inf", "failure"), json!([null, "not_separable"]));
    for (flag, name) in
        [("balanced-accuracy", "balanced_accuracy"), ("F1", "macro_f1"), ("roc_auc", "roc_auc")]
    {
        assert_eq!(folder.json(&format!("cv spirals.csv --scale --metric {flag}"))["metric"], name);
    }
    for (flags, expected) in [
        ("--label arm --time-limit 0", "reached the time limit"),
        ("--type one-class", "no labels"),
        ("--label arm --metric rmse", "metrics of a regression"),
        ("--label length --ignore arm", "--type svr"),
        ("--plot m", "the same file"),
        ("--plot missing/p.svg", "missing/p.svg"),
    ] {
        let found = message(folder.run(&format!("tune spirals.csv -o m {flags}")));
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_quick_search_shows_what_it_tried_and_keeps_to_a_given_list() {
    // The boundary is so winding that the best γ lies beyond the default list.
    let rows = String::from_iter((0..2500).map(|i| format!("{} 1:{i}\n", i / 50 % 2)));
    let folder = Folder::with(&[("d", &rows)]);
    let tune = |flags: &str| -> Value {
        let (json, _) = folder.both(&format!("tune d -o m --quick --c 1,4 --json {flags}"));
        serde_json::from_str(&json).unwrap()
    };
    let json = tune("--threads 1");
    assert!(json["best"]["gamma"] == 512.0 && json["best"]["folds"] == 5, "{}", json["best"]);
    assert_eq!(tune("--threads 3")["cells"], json["cells"]);

    let json = tune("--gamma 2^-3..2^5 --plot p.svg");
    let (cells, texts) = (json["cells"].as_array().unwrap(), folder.picture_texts());
    assert!(
        cells.iter().all(|it| it["gamma"].as_f64() <= Some(32.0) && it["c"].as_f64() <= Some(4.0))
    );
    for folds in [1, 5] {
        let count = cells.iter().filter(|cell| cell["folds"] == folds).count();
        assert!(
            count > 0 && texts.iter().filter(|it| **it == format!("{folds}/5")).count() == count
        );
    }
}

#[test]
fn a_search_without_time_for_one_setting_says_so() {
    let folder = spirals();
    let said = message(folder.run("tune spirals.csv --label arm -o m --search-time 1e-9"));
    assert!(said.contains("--search-time") && folder.files() == 2, "{said}");
    let json = folder.json("tune spirals.csv -o m --search-time 3600");
    assert!(json["cut_short"] == false && json["cells"].as_array().unwrap().len() == 110);
}

#[test]
fn a_regression_is_tuned_well_in_any_units() {
    for unit in [1e-6, 1.0, 1e7] {
        let row = |i: i32| format!("{i},{}\n", unit * (f64::from(i) / 8.0).sin());
        let folder =
            Folder::with(&[("d", &format!("x,y\n{}", (0..60).map(row).collect::<String>()))]);
        let json: Value =
            serde_json::from_str(&folder.both("tune d -o m --type svr --metric r2 --json").0)
                .unwrap();
        assert!(json["best"]["score"].as_f64().unwrap() > 0.9, "{unit}: {}", json["best"]);
    }
}

#[test]
fn groups_keep_copies_of_a_row_from_leaking() {
    let row = |i: usize| format!("{},{},{}\n", i / 6, i / 6, i / 6 % 2);
    let folder =
        Folder::with(&[("d", &format!("patient,x,y\n{}", (0..120).map(row).collect::<String>()))]);
    let score =
        |flags| folder.json(&format!("cv d --gamma 10 {flags} patient"))["score"].as_f64().unwrap();
    assert!(score("--ignore") == 1.0 && score("--group") <= 0.5);
}

#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn tuning_reaches_the_reference_scores() {
    let (folder, data) = (Folder::with(&[]), std::env::var("WIDEMARGIN_DATA").unwrap());
    for name in ["svmguide1", "svmguide1.t", "penguins.csv", "a9a"] {
        std::fs::copy(Path::new(&data).join(name), folder.0.path().join(name)).unwrap();
    }
    let accuracy = || folder.json("evaluate m svmguide1.t")["accuracy"].as_f64().unwrap();
    assert!(folder.both("train svmguide1 -o m --gamma 0.25").1.contains("--scale"));
    assert!((accuracy() - 0.669).abs() < 0.001);
    folder.text("tune svmguide1 -o m");
    assert!(accuracy() >= 0.96);

    // Its kernel matrix would take 8 GB.
    let (json, said) =
        folder.both("tune a9a -o m --c 2,8 --gamma 2^-7 --folds 2 --memory-mb 64 --json");
    assert!(said.lines().count() == 1 && said.contains("at the end of its list"), "{said}");
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert!(json["best"]["score"].as_f64().unwrap() > 0.84 && json["model"]["scale"] == "max_abs");

    let json = folder.json("tune penguins.csv --label species --missing drop -o m");
    assert!(json["best"]["score"].as_f64().unwrap() >= 0.98);
    let predictions = folder.text("predict m penguins.csv");
    assert_eq!(predictions.lines().count(), 344);
    assert!(
        predictions.starts_with("Adelie\nAdelie\nAdelie\nNA\n")
            && predictions.ends_with("Chinstrap\n")
    );
}
