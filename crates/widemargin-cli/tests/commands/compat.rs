//! `svm-train` and `svm-predict` behave as LIBSVM's do. These tests do not run LIBSVM itself.

use serde_json::Value;

use crate::folder::{Folder, TWO_POINTS, message};

/// Standard output, and the warnings, of a command that succeeds.
fn warned(folder: &Folder, arguments: &str) -> [String; 2] {
    let output = folder.run(arguments);
    assert!(output.status.success(), "{arguments}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn header(folder: &Folder, model: &str, key: &str) -> String {
    let text = String::from_utf8(folder.read(model)).unwrap();
    text.lines().find_map(|line| line.strip_prefix(key)).unwrap().trim().to_owned()
}

#[test]
fn the_files_and_the_lines_that_scripts_read() {
    let folder = Folder::with(&[("t.txt", TWO_POINTS), ("test", "1 1:2\n-1 1:-2\n1 1:0\n")]);
    let log = folder.text("svm-train -t 0 t.txt");
    assert!(
        log.ends_with(
            "nu = 0.500000\nobj = -0.500000, rho = 0.000000\nnSV = 2, nBSV = 0\nTotal nSV = 2\n"
        ),
        "{log}"
    );
    assert_eq!(
        String::from_utf8(folder.read("t.txt.model")).unwrap(),
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\nnr_sv 1 1\nSV\n0.5 1:1 \n-0.5 1:-1 \n"
    );
    assert_eq!(
        folder.text("svm-predict test t.txt.model out"),
        "Accuracy = 66.6667% (2/3) (classification)\n"
    );
    assert_eq!(folder.read("out"), b"1\n-1\n-1\n");
    assert_eq!(folder.text("svm-predict -q test t.txt.model out"), "");

    assert_eq!(folder.text("svm-train -q -b 1 t.txt model"), "");
    folder.text("svm-predict -b 1 t.txt model out");
    assert_eq!(folder.read("out"), b"labels 1 -1\n-1 0.333333 0.666667\n1 0.666667 0.333333\n");
    assert!(
        message(folder.run("svm-predict -b 1 t.txt t.txt.model out")).contains("probabilities")
    );

    folder.text("svm-train -s 3 -t 0 -p 0.5 t.txt model");
    assert_eq!(
        folder.text("svm-predict t.txt model out"),
        "Mean squared error = 0.25 (regression)\nSquared correlation coefficient = 1 (regression)\n"
    );
}

#[test]
fn labels_keep_their_first_order_and_gamma_follows_the_largest_index() {
    let folder = Folder::with(&[("zero", "0 1:1\n1 4:1\n"), ("three", "5 1:1\n-1 1:2\n1 1:3\n")]);
    folder.text("svm-train -g 0 zero model");
    assert_eq!(
        [header(&folder, "model", "label"), header(&folder, "model", "gamma")],
        ["0 1", "0.25"]
    );
    folder.text("svm-train three model");
    assert_eq!(header(&folder, "model", "label"), "5 -1 1");
}

#[test]
fn an_option_without_effect_is_warned_of_and_ignored() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    folder.text("svm-train -s 1 -t 0 t plain");
    for option in ["-c 5", "-p 1", "-g 2", "-d 2", "-r -1", "-w-1 5"] {
        let [_, warning] = warned(&folder, &format!("svm-train -s 1 -t 0 {option} t model"));
        assert!(warning.starts_with(&format!("warning: {}", &option[..2])), "{warning}");
        assert_eq!(folder.read("model"), folder.read("plain"));
    }
    assert!(warned(&folder, "svm-train -w3 2 t model")[1].contains("no row has the label 3"));
}

#[test]
fn cross_validation_prints_its_result_and_writes_nothing() {
    let folder = Folder::with(&[("data", &TWO_POINTS.repeat(5))]);
    assert_eq!(folder.text("svm-train -q -v 5 data"), "Cross Validation Accuracy = 100%\n");
    assert_eq!(
        folder.text("svm-train -q -s 3 -t 0 -p 0.5 -v 10 data"),
        "Cross Validation Mean squared error = 0.25\nCross Validation Squared correlation coefficient = 1\n"
    );
    assert_eq!(folder.files(), 1);
}

#[test]
fn an_infeasible_nu_is_adjusted_with_a_warning_where_libsvm_would_give_a_result() {
    let overlap = "0 1:-3\n0 1:-3\n0 1:1\n1 1:-1\n1 1:3\n1 1:3\n";
    let lopsided = format!("{}{}", "1 1:1\n".repeat(3), "-1 1:-1\n".repeat(9));
    let folder = Folder::with(&[
        ("overlap", overlap),
        ("lopsided", &lopsided),
        ("twins", &"0 1:1\n1 1:1\n".repeat(2)),
    ]);
    let [_, warning] = warned(&folder, "svm-train -s 1 -t 0 -n 0.4 overlap model");
    assert!(warning.contains("collapses at -n 0.4, so it was trained at 0.5"), "{warning}");

    let [result, warning] = warned(&folder, "svm-train -q -s 1 -n 0.5 -v 4 lopsided");
    assert!(
        result.ends_with("= 100%\n") && warning.contains("a fold is too unbalanced"),
        "{warning}"
    );
    for flags in ["", "-v 4"] {
        assert!(
            message(folder.run(&format!("svm-train -s 1 -n 0.6 {flags} lopsided")))
                .contains("at most 0.5:")
        );
    }

    assert!(message(folder.run("svm-train -s 1 twins")).contains("collapses"));
    assert_eq!(
        warned(&folder, "svm-train -q -s 1 -v 2 twins")[0],
        "Cross Validation Accuracy = 0%\n"
    );
}

#[test]
fn every_failure_exits_with_1_and_writes_nothing() {
    let folder = Folder::with(&[("t", TWO_POINTS), ("fractions", "0.5 1:1\n1.5 1:2\n")]);
    for arguments in [
        "",
        "-s 5 t",
        "-z 1 t",
        "-c 0 t",
        "-s 1 -n 2 t",
        "-v 1 t",
        "-t 4 t",
        "missing",
        "fractions",
        "t t",
    ] {
        let output = folder.run(&format!("--threads 1 svm-train {arguments}"));
        assert!(output.status.code() == Some(1) && !output.stderr.is_empty(), "{arguments}");
    }
    assert_eq!(folder.files(), 2);
}

#[cfg(unix)]
#[test]
fn a_link_acts_as_the_command_of_its_name() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    let run = |name: &str, arguments: &[&str]| {
        let link = folder.0.path().join(name);
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_widemargin"), &link).unwrap();
        std::process::Command::new(link)
            .args(arguments)
            .current_dir(folder.0.path())
            .output()
            .unwrap()
            .stdout
    };
    assert_eq!(
        run("svm-train", &["-h", "0", "-w-1", "2", "t"]),
        folder.text("svm-train -h 0 -w-1 2 t").as_bytes()
    );
    assert_eq!(
        run("svm-predict", &["t", "t.model", "out"]),
        b"Accuracy = 100% (2/2) (classification)\n"
    );
}

#[test]
fn every_command_takes_a_libsvm_model_of_any_type_and_kernel() {
    let row = |i: i32, items: String| format!("{} {items}\n", if i > 10 { 1 } else { -1 });
    let plain: String = (1..=20).map(|i| row(i, format!("1:{}", f64::from(i) / 20.0))).collect();
    let products =
        |i: i32| (1..=20).map(|j| format!(" {j}:{}", f64::from(i * j) / 400.0)).collect::<String>();
    let gram: String = (1..=20).map(|i| row(i, format!("0:{i}{}", products(i)))).collect();
    let folder = Folder::with(&[("plain", &plain), ("gram", &gram)]);
    for (kind, kernel) in (0..25).map(|k| (k / 5, k % 5)) {
        let data = if kernel == 4 { "gram" } else { "plain" };
        folder.text(&format!("svm-train -s {kind} -t {kernel} -b 1 {data} model"));
        for flag in ["", "--probabilities"] {
            assert_eq!(folder.text(&format!("predict model {data} {flag}")).lines().count(), 20);
        }
        for command in [
            format!("evaluate model {data}"),
            format!("explain model {data}"),
            "inspect model".into(),
        ] {
            let [text, json] =
                ["", "--json"].map(|flag| warned(&folder, &format!("{command} {flag}")));
            assert!(
                !text[0].is_empty() && serde_json::from_str::<Value>(&json[0]).unwrap().is_object()
            );
            assert_eq!(text[1].contains("epsilon"), kind >= 3 && command.starts_with("explain"));
        }
        folder.text("export model --format libsvm -o again");
        assert_eq!(folder.read("again"), folder.read("model"), "-s {kind} -t {kernel}");
    }
}
