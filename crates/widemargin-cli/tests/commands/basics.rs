//! Training, predicting, evaluating, and every way that they can fail.

use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::folder::{Folder, TWO_POINTS, message};

#[test]
fn train_and_inspect_give_the_promised_json() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    let mut trained = folder.json("train t -o m --kernel linear --solver smo");
    assert_eq!((&trained["stop"], &trained["support_vectors"]), (&json!("converged"), &json!(2)));
    let expected = json!({
        "classes": [-1, 1], "solver": "smo", "stop": "converged", "support_vectors": 2, "primal_objective": 0.5, "dual_objective": 0.5,
        "gap": 0.0, "relative_gap": 0.0, "kkt_violation": 0.0, "bias": 0.0, "margin": 2.0, "matching_c": null, "weights": [1.0],
    });
    assert_eq!(trained["machines"], json!([expected]));
    assert!(trained.as_object_mut().unwrap().remove("fit_seconds").unwrap().is_f64());
    let mut inspected = folder.json("inspect m");
    assert!(inspected["machines"][0].as_object_mut().unwrap().remove("support").is_some());
    assert_eq!(inspected, trained);
    assert!(folder.text("inspect m").contains("-1 vs 1"));

    let sigmoid = &folder.json("train t -o m --kernel sigmoid --coef0 -1e-1")["machines"][0];
    assert!(
        ["primal_objective", "dual_objective", "margin", "weights"]
            .iter()
            .all(|&key| sigmoid[key].is_null())
    );
    assert!(sigmoid["kkt_violation"].is_f64());
}

#[test]
fn every_setting_reaches_the_model() {
    let folder = Folder::with(&[("t", TWO_POINTS), ("three", "1 1:1\n2 1:2\n3 1:3\n3 1:3\n")]);
    let poly = folder.json("train three -o m --kernel POLY --degree 2 --gamma 0.5 --coef0 1 --c 3 --tolerance 1e-5 --gap 1e-6 --multiclass ovr --memory-mb 1");
    let settings = ["kernel", "degree", "gamma", "coef0", "c", "tolerance", "multiclass"]
        .map(|key| poly[key].clone());
    assert_eq!(json!(settings), json!(["poly", 2, 0.5, 1.0, 3.0, 1e-5, "ovr"]));
    assert_eq!(poly["machines"][2]["classes"], json!([3]));
    assert_eq!(folder.json("train t -o m --sigma 2")["gamma"], 0.125);
    assert_eq!(folder.json("train t -o m")["gamma"], 1.0);

    let w = |arguments| {
        folder.json(&format!("train -o m --kernel linear --solver smo --c 0.125 {arguments}"))["machines"][0]["weights"][0].clone()
    };
    assert_eq!(w("t"), 0.25);
    assert_eq!(w("t --class-weight -1=2,+1=2"), 0.5);
    assert_eq!(w("t --class-weight -1:2 --class-weight 1.0:2"), 0.5);
    assert_eq!(w("three --class-weight balanced"), 0.125 * 4.0 / 3.0);
}

#[test]
fn predict_and_evaluate_agree() {
    let folder = Folder::with(&[
        ("t", TWO_POINTS),
        ("test", "1 1:2\n1 1:-0.5\n-1 1:-3\n1\n"),
        ("unlabelled", "1:4\n"),
    ]);
    folder.text("train t -o m --kernel linear --solver smo");
    assert_eq!(folder.text("predict m test"), "1\n-1\n-1\n1\n");
    assert_eq!(folder.text("predict m unlabelled --scores"), "1 -4.0 4.0\n");
    assert_eq!(
        (folder.text("predict m test -o out"), folder.read("out")),
        (String::new(), b"1\n-1\n-1\n1\n".to_vec())
    );

    let figures = folder.json("evaluate m test");
    assert_eq!(
        (&figures["accuracy"], &figures["confusion"]),
        (&json!(0.75), &json!([[1, 0], [1, 2]]))
    );
    assert_eq!(
        figures["per_class"][1],
        json!({ "class": 1, "rows": 3, "precision": 1.0, "recall": 2.0 / 3.0, "f1": 0.8 })
    );
    assert!(folder.text("evaluate m test").starts_with("accuracy 75.00% (3 of 4)"));
}

#[test]
fn later_files_are_read_with_the_training_files_base() {
    let folder = Folder::with(&[
        ("zero", "-1 0:1\n1 1:1\n"),
        ("one", "-1 1:1\n1 2:1\n"),
        ("test", "0 1:1\n"),
    ]);
    folder.text("train zero -o m");
    assert_eq!(folder.text("predict m test"), "1\n");
    folder.text("train one -o m");
    assert_eq!(folder.text("predict m test"), "-1\n");
}

#[test]
fn a_feature_that_training_never_saw_counts_in_the_distance() {
    for rows in [1, 40] {
        let (wider, below) = ("1 1:1 9:1\n".repeat(rows), "1 0:1 1:1\n".repeat(rows));
        let folder = Folder::with(&[("t", TWO_POINTS), ("wider", &wider), ("below", &below)]);
        folder.text("train t -o m --gamma 1 --c 10");
        for file in ["wider", "below"] {
            let output = folder.run(&format!("predict m {file} --scores"));
            let scores = String::from_utf8(output.stdout).unwrap();
            let value: f64 = scores.split_whitespace().nth(2).unwrap().parse().unwrap();
            assert!((value - (-1.0_f64).exp()).abs() < 1e-12);
            assert_eq!(output.stderr.starts_with(b"warning: "), file == "below");
        }
    }
}

#[test]
fn a_huge_index_gives_sparse_weights() {
    for index in [2_000_000, 2_000_000_000] {
        let folder = Folder::with(&[("wide", &format!("-1 1:1\n1 {index}:1\n"))]);
        let machine = &folder.json("train wide -o m --kernel linear --solver smo")["machines"][0];
        assert_eq!(
            (&machine["weights"], &machine["sparse_weights"]),
            (&Value::Null, &json!([[0, -1.0], [index - 1, 1.0]]))
        );
    }
}

#[test]
fn the_printed_interval_holds_the_optimum() {
    // It is 1 + e⁻⁴ = 1.01831564.
    let text = Folder::with(&[("t", TWO_POINTS)]).text("train t -o m");
    assert!(text.contains("between 1.018315 and 1.018316"), "{text}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_on_standard_input_is_not_overwritten() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    let input = std::fs::File::open(folder.0.path().join("t")).unwrap();
    let output = folder.command("train - -o t").stdin(input).output().unwrap();
    assert!(!output.status.success() && folder.read("t") == TWO_POINTS.as_bytes());
}

#[test]
fn the_example_learns_and_threads_change_no_byte_in_another_process() {
    let folder = Folder::with(&[]);
    assert!(folder.text("example --save .").contains("converged"));
    folder.text("train spirals.csv -o one --scale --gamma 8 --c 10 --threads 1");
    let mut child =
        folder.command("train - -o three --scale --gamma 8 --c 10 --threads 3").spawn().unwrap();
    child.stdin.take().unwrap().write_all(&folder.read("spirals.csv")).unwrap();
    assert!(
        child.wait_with_output().unwrap().status.success()
            && folder.read("one") == folder.read("three")
    );
    assert!(folder.json("evaluate one spirals-test.csv")["accuracy"].as_f64().unwrap() > 0.9);

    let data =
        widemargin::io::TableReader::new().open(folder.0.path().join("spirals.csv")).unwrap();
    let svc = widemargin::Svc::new()
        .kernel(widemargin::Kernel::rbf(8.0))
        .c(10.0)
        .scale(widemargin::Scale::Auto);
    let unsaved = svc.fit(&data, data.labels()).unwrap().scores(&data).unwrap();
    let printed = folder.text("predict one spirals.csv --scores");
    let reloaded = printed
        .lines()
        .flat_map(|line| line.split(' ').skip(1))
        .map(|score| score.parse::<f64>().unwrap());
    assert!(reloaded.eq(unsaved));
}

#[test]
fn an_error_is_one_message_and_leaves_every_file_alone() {
    let files = [
        ("t", TWO_POINTS),
        ("m", "old"),
        ("nan", "1 1:1\n-1 1:nan\n"),
        ("real", "0.5 1:1\n"),
        ("one", "1 1:1\n"),
        ("far", "1 1:1e10\n-1 1:-1e10\n"),
    ];
    let folder = Folder::with(&files);
    for (arguments, cause) in [
        ("train nan -o m", "nan, line 2"),
        ("train real -o m", "regression"),
        ("train one -o m", "two classes"),
        ("train absent -o m", "absent: "),
        ("train far -o m --kernel poly --degree 40 --gamma 1", "overflow"),
        ("train nan -o missing/m", "missing/m: "),
        ("train t -o ./t", "also an input"),
        ("train t -o m --c -1", "C must be"),
        ("train t -o m --kernel linear --gamma 1", "--gamma has no meaning"),
        ("train t -o m --degree 2", "--degree has no meaning"),
        ("train t -o m --kernel sigmoid --gap 0.1", "gap cannot be proven"),
        ("train t -o m --class-weight 3=1", "the label 3"),
        ("train t -o m --time-limit 0", "time limit"),
        ("predict m t", "m: not a valid model"),
        ("predict m t -o missing/out", "missing/out: "),
        ("inspect absent", "absent: "),
    ] {
        let output = folder.run(arguments);
        assert!(output.stdout.is_empty() && message(output).contains(cause), "{arguments}");
    }
    assert!(
        folder.files() == files.len()
            && files.iter().all(|(name, text)| folder.read(name) == text.as_bytes())
    );
}

#[test]
fn an_unfinished_fit_is_reported_and_saved_only_on_request() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    let refused = folder.run("train t -o m --time-limit 0 --json");
    let report: Value = serde_json::from_slice(&refused.stdout).unwrap();
    assert!(report["stop"] == "time_limit" && report["machines"][0]["primal_objective"].is_null());
    assert!(!refused.status.success() && folder.files() == 1);
    folder.text("train t -o m --time-limit 0 --accept-unfinished");
    assert_eq!(folder.json("inspect m")["stop"], "time_limit");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with(&[("t", TWO_POINTS), ("long", &TWO_POINTS.repeat(100_000))]);
    folder.text("train t -o m");
    let mut child = folder.command("predict m long").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_old_file_whole() {
    let folder = Folder::with(&[("t", TWO_POINTS), ("m", "old")]);
    // With the signal ignored, a write past the size limit fails as it would on a full disk.
    let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" train t -o m"#;
    assert!(message(folder.shell(script).output().unwrap()).starts_with("error: m: "));
    assert_eq!((folder.read("m"), folder.files()), (b"old".to_vec(), 2));
}
