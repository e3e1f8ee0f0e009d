//! The linear solvers, the hard margin, and seeing inside a model.

use std::io::Write;

use serde_json::json;

use crate::folder::{Folder, TWO_POINTS, message};

const LINE: &str = "-1 1:0\n+1 1:2\n";

#[test]
fn every_solver_gives_the_textbook_machine() {
    let folder = Folder::with(&[("line", LINE)]);
    for (flags, solver, stop) in [
        ("", "newton", "converged"),
        ("--solver smo", "smo", "converged"),
        ("--solver Newton", "newton", "converged"),
        ("--solver coordinate --seed 3", "coordinate", "converged"),
        ("--solver subgradient", "subgradient", "completed"),
        ("--solver subgradient --batch 2 --gap 0.01", "subgradient", "converged"),
        ("--stream --epochs 5000", "subgradient", "completed"),
        ("--hard-margin", "smo", "converged"),
        ("--c inf", "smo", "converged"),
    ] {
        let machine =
            &folder.json(&format!("train line -o m --kernel linear {flags}"))["machines"][0];
        assert_eq!(
            (&machine["solver"], &machine["stop"]),
            (&json!(solver), &json!(stop)),
            "{flags}"
        );
        for (found, expected) in
            [(&machine["weights"][0], 1.0), (&machine["bias"], -1.0), (&machine["margin"], 2.0)]
        {
            assert!((found.as_f64().unwrap() - expected).abs() < 5e-3, "{flags}: {machine}");
        }
    }
}

#[test]
fn the_objective_and_the_seed_reach_the_model() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    let model = folder.json("train t -o m --kernel linear --loss squared-hinge --no-bias");
    assert_eq!(
        json!([model["loss"], model["has_bias"], model["hard_margin"]]),
        json!(["squared_hinge", false, false])
    );
    let hard = folder.json("train t -o m --hard-margin");
    assert_eq!(json!([hard["c"], hard["hard_margin"]]), json!([null, true]));

    folder.text("example --save .");
    let [a, again, b] = [1, 1, 2].map(|seed| {
        let flags = format!("--kernel linear --solver subgradient --epochs 2 --seed {seed}");
        assert_eq!(
            folder.json(&format!("train spirals.csv --scale -o m {flags}"))["iterations"],
            6
        );
        folder.read("m")
    });
    assert!(a == again && a != b);
}

#[test]
fn flags_that_cannot_be_honoured_are_refused_before_reading() {
    let folder = Folder::with(&[]);
    for (flags, cause) in [
        ("--solver newton", "linear kernel"),
        ("--stream", "linear kernel"),
        ("--loss squared-hinge", "linear kernel"),
        ("--kernel linear --epochs 3", "subgradient"),
        ("--kernel linear --stream --solver smo", "subgradient"),
        ("--kernel linear --stream --hard-margin", "finite C"),
        ("--kernel sigmoid --hard-margin", "positive semidefinite"),
        ("--smallest-margin 0.1", "hard margin"),
    ] {
        assert!(
            message(folder.run(&format!("train missing -o m {flags}"))).contains(cause),
            "{flags}"
        );
    }
    assert_eq!(folder.run("train missing -o m --hard-margin --c 2").status.code(), Some(2));
}

#[test]
fn overlapping_classes_are_refused_with_a_witness() {
    let folder = Folder::with(&[("sandwich", "3 1:0\n7 1:1\n3 1:2\n")]);
    let output =
        folder.run("train sandwich -o m --kernel linear --hard-margin --json --accept-unfinished");
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(json!([json["stop"], json["classes"]]), json!(["not_separable", [3, 7]]));
    assert_eq!(
        json["witness"],
        json!({ "negative": [[0, 0.5], [2, 0.5]], "positive": [[1, 1.0]] })
    );
    let message = message(output);
    assert!(
        message.contains("class 7 and class 3 are not separable") && message.contains("finite C")
    );
    assert_eq!(folder.files(), 1);
}

#[test]
fn a_stream_reads_what_a_whole_file_does() {
    for rows in ["-1 1:-1 3:1\n1 1:1\n", "-1 1:-1\n1 0:0 1:1 # counts from 0\n"] {
        let folder = Folder::with(&[("data", rows), ("bad", "1 1:1\n-1 1:x\n")]);
        let whole = folder.json("train data -o m --kernel linear");
        let mut child = folder.command("train - -o m --kernel linear --stream").spawn().unwrap();
        child.stdin.take().unwrap().write_all(rows.as_bytes()).unwrap();
        assert!(child.wait_with_output().unwrap().status.success());

        let streamed = folder.json("inspect m");
        assert!(
            ["features", "index_base", "classes"].iter().all(|&key| streamed[key] == whole[key])
        );
        let weights =
            |model: &serde_json::Value| model["machines"][0]["weights"].as_array().unwrap().clone();
        assert!(
            weights(&whole)
                .iter()
                .zip(weights(&streamed))
                .all(|(a, b)| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 0.02)
        );
        assert!(
            message(folder.run("train bad -o m --kernel linear --stream")).contains("bad, line 2")
        );
    }
}

#[test]
fn explain_and_inspect_show_margins_weights_and_support_vectors() {
    let folder = Folder::with(&[
        ("t", TWO_POINTS),
        ("rows", "1 1:0.4\n1 1:-0.5\n1 1:2\n-1 1:-1\n"),
        ("odd", "1 1:1\n5 1:1\n"),
    ]);
    folder.text("train t -o m --kernel linear --hard-margin");
    let words = |text: &str| {
        text.lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        words(&folder.text("explain m rows")),
        [
            "row label y·f(x) slack role",
            "0 1 0.400000 0.600000 inside",
            "1 1 -0.500000 1.500000 misclassified",
            "2 1 2.000000 0.000000 outside",
            "3 -1 1.000000 0.000000 edge",
            "",
            "1 outside, 1 edge, 1 inside, 1 misclassified",
        ]
    );
    let first = json!({ "row": 0, "label": 1, "machine": 0, "functional_margin": 0.4, "slack": 0.6, "role": "inside" });
    assert_eq!(folder.json("explain m rows")["rows"][0], first);
    assert!(
        message(folder.run("explain m odd")).contains("row 1, counted from 0, has the label 5")
    );

    let lines = words(&folder.text("inspect m"));
    for line in ["kernel linear, hard margin", "1 1.000000", "0 -1 0.5000000", "1 +1 0.5000000"] {
        assert!(lines.iter().any(|found| found == line), "{line} in {lines:?}");
    }
    assert_eq!(
        folder.json("inspect m")["machines"][0]["support"][1],
        json!({ "row": 1, "y": 1, "alpha": 0.5 })
    );
}

#[test]
fn the_l1_penalty_and_a_regressions_loss_reach_the_model() {
    let folder = Folder::with(&[("line", "-1 1:0 2:0.1\n+1 1:2 2:0.2\n")]);
    // |w| + 2(1 − w)² is least at w = 3/4.
    let summary = folder.json("train line -o m --kernel linear --penalty l1 --scale none");
    assert_eq!([&summary["penalty"], &summary["loss"]], [&json!("l1"), &json!("squared_hinge")]);
    let objective =
        |summary: &serde_json::Value| summary["machines"][0]["primal_objective"].as_f64().unwrap();
    assert!((objective(&summary) - 0.875).abs() < 1e-9);
    assert!(folder.text("inspect m").contains("keeps 1 of the features"));

    // ½w² + 2(1 − w)² is least at w = 4/5.
    let folder = Folder::with(&[("line", LINE)]);
    for solver in ["newton", "coordinate"] {
        let flags = "--type svr --epsilon 0 --loss squared-epsilon-insensitive --scale none";
        let summary =
            folder.json(&format!("train line -o m --kernel linear {flags} --solver {solver}"));
        assert!((objective(&summary) - 0.4).abs() < 1e-5, "{summary}");
    }
}
