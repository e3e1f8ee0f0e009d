//! Against LIBSVM's own programs: Debian's `libsvm-tools` on the path and, for the one-class
//! probabilities that those lack, the package `libsvm-official` in the Python that `LIBSVM_PYTHON` names.

use std::fmt::Write;
use std::process::Command;

use widemargin_testkit::kernels;
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::folder::Folder;

const TRAINING_ROWS: usize = 150;

/// The files `train` and `test`, and both again as `.gram`, for a precomputed kernel.
fn data(classes: usize, label: impl Fn(usize, &[f64]) -> f64) -> Folder {
    let mut data = Dataset::generate(Shape::Overlapping, 250, 5, classes, 0.7, 11);
    // Away from the origin, so that a linear one-class machine has something to find.
    data.x.iter_mut().zip(&data.classes).for_each(|(x, &class)| x[0] += 0.5 + class as f64 / 2.0);
    let mut texts = [const { String::new() }; 4];
    for (i, x) in data.x.iter().enumerate() {
        let (y, part) = (label(data.classes[i], x), usize::from(i >= TRAINING_ROWS));
        let gram = data.x[..TRAINING_ROWS].iter().map(|z| kernels::rbf(x, z, 0.7)).collect();
        for (text, head, values) in
            [(part, String::new(), x), (2 + part, format!(" 0:{}", i + 1), &gram)]
        {
            let items = (1..).zip(values).filter(|(_, value)| **value != 0.0);
            let items: String = items.map(|(j, value)| format!(" {j}:{value}")).collect();
            writeln!(texts[text], "{y}{head}{items}").unwrap();
        }
    }
    let names = ["train", "test", "train.gram", "test.gram"];
    Folder::with(&std::array::from_fn::<_, 4, _>(|k| (names[k], &texts[k][..])))
}

fn output(folder: &Folder, command: &mut Command) -> String {
    let output = command.current_dir(folder.0.path()).output().expect("LIBSVM is installed");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

type Programs = fn(&Folder, &str) -> String;

fn ours(folder: &Folder, line: &str) -> String {
    output(folder, &mut folder.command(line))
}

fn debian(folder: &Folder, line: &str) -> String {
    let mut words = line.split_whitespace();
    output(folder, Command::new(words.next().unwrap()).args(words))
}

fn official(folder: &Folder, line: &str) -> String {
    let python = std::env::var_os("LIBSVM_PYTHON").expect("LIBSVM_PYTHON names a Python");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/official.py");
    output(folder, Command::new(python).arg(script).args(line.split_whitespace()))
}

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

/// Asserts that the words are equal, and that the numbers agree within the tolerance.
fn assert_alike(found: &str, expected: &str, tolerance: f64, context: &str) {
    let words = |text| str::split_inclusive(text, [' ', '\n', ',']).collect::<Vec<_>>();
    assert_eq!(words(found).len(), words(expected).len(), "{context}:\n{found}\n{expected}");
    for (a, b) in words(found).into_iter().zip(words(expected)) {
        let number = |word: &str| word.trim_end_matches([' ', '\n', ',']).parse::<f64>().ok();
        let is_near = |(a, b): (f64, f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
        assert!(a == b || number(a).zip(number(b)).is_some_and(is_near), "{context}: {a} for {b}");
    }
}

fn lines_with(text: &str, starts: &[&str]) -> String {
    let is_wanted = |line: &&str| starts.iter().any(|start| line.starts_with(start));
    text.split_inclusive('\n').filter(is_wanted).collect()
}

fn assert_same_predictions(folder: &Folder, theirs: Programs, arguments: &str, context: &str) {
    let [found, expected] =
        [(ours as Programs, "found"), (theirs, "expected")].map(|(run, name)| {
            let report = run(folder, &format!("svm-predict {arguments} {name}"));
            (
                lines_with(
                    &report,
                    &["Accuracy", "Mean squared", "Squared correlation", "Prob.", "z:"],
                ),
                text(folder, name),
            )
        });
    assert!(!expected.0.is_empty() && expected.1.lines().count() >= 100);
    assert_eq!(found.0, expected.0, "{context}");
    assert_alike(&found.1, &expected.1, 1e-11, context);
}

/// Every kernel, with and without probabilities and class weights.
fn assert_interchangeable(folder: &Folder, kind: u32, weights: &str) {
    for (kernel, calibrates, weights) in
        (0..20).map(|k| (k / 4, k % 2, if k % 4 < 2 { "" } else { weights }))
    {
        let theirs: Programs = if kind == 2 && calibrates == 1 { official } else { debian };
        let suffix = if kernel == 4 { ".gram" } else { "" };
        let options =
            format!("-s {kind} -t {kernel} -b {calibrates} {weights} -c 2 -n 0.71 -r 0.5 -e 1e-6");
        let [found, expected] =
            [(ours as Programs, "ours"), (theirs, "theirs")].map(|(run, name)| {
                let log = run(folder, &format!("svm-train {options} train{suffix} {name}"));
                for b in 0..=calibrates {
                    // Debian's version cannot read a one-class model's `prob_density_marks`.
                    if b == 1 || kind != 2 || calibrates == 0 {
                        let arguments = format!("-b {b} test{suffix} {name}");
                        assert_same_predictions(
                            folder,
                            theirs,
                            &arguments,
                            &format!("{options}, {arguments}"),
                        );
                    }
                }
                (log, text(folder, name))
            });

        let keys = |model: &str| {
            let header = model.lines().take_while(|&line| line != "SV");
            header.map(|line| line.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(keys(&found.1), keys(&expected.1), "{options}");
        let settings = ["svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "label"];
        assert_alike(
            &lines_with(&found.1, &settings),
            &lines_with(&expected.1, &settings),
            0.0,
            &options,
        );
        // The logs are not compared under the sigmoid kernel, which has no unique optimum, or with
        // probabilities, for which LIBSVM also logs the fits of its folds.
        if kernel != 3 && calibrates == 0 {
            let figures = ["obj = ", "nu = ", "C = ", "epsilon = "];
            let [found, expected] = [found.0, expected.0].map(|log| lines_with(&log, &figures));
            assert!(expected.contains("obj = "));
            assert_alike(&found, &expected, 1e-4, &options);
        }
    }
}

fn three_classes() -> Folder {
    data(3, |class, _| [7.0, -2.0, 4.0][class])
}

fn real_targets() -> Folder {
    data(2, |class, x| x[0].sin() + x[1] * x[2] + class as f64 / 3.0)
}

fn signs() -> Folder {
    data(2, |class, _| [-1.0, 1.0][class])
}

#[test]
#[ignore = "needs LIBSVM"]
fn classification() {
    for kind in [0, 1] {
        assert_interchangeable(&three_classes(), kind, "-w-2 3 -w4 0.5");
        assert_interchangeable(&signs(), kind, "-w-1 3");
    }
    assert_interchangeable(&data(2, |class, _| class as f64), 0, "-w0 2 -w0 2");
}

#[test]
#[ignore = "needs LIBSVM"]
fn one_class() {
    assert_interchangeable(&signs(), 2, "-w1 3");
}

#[test]
#[ignore = "needs LIBSVM"]
fn one_class_has_the_same_probability_marks() {
    // No row lies on this boundary, where LIBSVM would put it on either side.
    let rows: String = (1..=146).map(|i| format!("1 1:{}\n", f64::from(i).sqrt() / 8.0)).collect();
    let folder = Folder::with(&[("train", &rows)]);
    let [found, expected] = [ours as Programs, official].map(|run| {
        run(&folder, "svm-train -s 2 -b 1 -t 0 train model");
        lines_with(&text(&folder, "model"), &["prob_density_marks"])
    });
    assert!(!expected.is_empty());
    assert_alike(&found, &expected, 1e-5, "the marks");
}

#[test]
#[ignore = "needs LIBSVM"]
fn regression() {
    for kind in [3, 4] {
        assert_interchangeable(&real_targets(), kind, "-w1 3");
    }
}

#[test]
#[ignore = "needs LIBSVM"]
fn an_exported_model_predicts_in_libsvm_as_it_does_here() {
    for (folder, kinds) in
        [(signs(), &["svc", "nu-svc", "one-class"][..]), (real_targets(), &["svr", "nu-svr"])]
    {
        for (kind, kernel) in kinds
            .iter()
            .flat_map(|kind| ["linear", "poly", "rbf", "sigmoid"].map(|kernel| (kind, kernel)))
        {
            let nu = if *kind == "nu-svc" { "--nu 0.8" } else { "" };
            let options = format!("--type {kind} --kernel {kernel} {nu}");
            ours(&folder, &format!("train train -o model {options}"));
            ours(&folder, "export model --format libsvm -o exported");
            debian(&folder, "svm-predict test exported expected");
            assert_alike(
                &ours(&folder, "predict model test"),
                &text(&folder, "expected"),
                1e-11,
                &options,
            );
        }
    }
    let folder = three_classes();
    ours(&folder, "train train -o model --kernel linear --probabilities");
    ours(&folder, "export model --format libsvm -o exported");
    assert_same_predictions(&folder, debian, "-b 1 test exported", "three linear machines");
    let expected = text(&folder, "expected").replace("labels -2 4 7\n", "");
    // LIBSVM stops its pairwise coupling early, so the probabilities agree only roughly.
    assert_alike(
        &ours(&folder, "predict model test --probabilities"),
        &expected,
        0.005,
        "natively",
    );
}

#[test]
#[ignore = "needs LIBSVM"]
fn a_single_class_is_interchangeable_too() {
    let folder = data(2, |_, _| 3.0);
    for run in [ours as Programs, debian] {
        run(&folder, "svm-train train");
        assert_same_predictions(&folder, debian, "test train.model", "one class");
    }
}

#[test]
#[ignore = "needs LIBSVM"]
fn leave_one_out_is_not_random_and_so_prints_what_libsvm_does() {
    for (folder, options) in [
        (signs(), "-s 0"),
        (signs(), "-s 1 -n 0.71"),
        (signs(), "-s 2"),
        (real_targets(), "-s 4"),
        (real_targets(), "-s 3"),
    ] {
        let line = format!("svm-train -q {options} -e 1e-7 -v {TRAINING_ROWS} train");
        assert_alike(&ours(&folder, &line), &debian(&folder, &line), 1e-5, options);
    }
}

#[test]
#[ignore = "needs LIBSVM"]
fn svm_grid_runs_on_a_link() {
    let folder = signs();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_widemargin"), folder.0.path().join("svm-train"))
        .unwrap();
    let grid = "python3 /usr/bin/svm-grid -svmtrain ./svm-train -gnuplot null -log2c -9,3,6 -log2g -3,1,2 train";
    let report = debian(&folder, grid);
    let best: Vec<&str> = report.lines().last().unwrap().split(' ').collect();
    assert_eq!(text(&folder, "train.out").lines().count(), 9);
    let again = ours(&folder, &format!("svm-train -q -v 5 -c {} -g {} train", best[0], best[1]));
    let rate = again.trim_start_matches("Cross Validation Accuracy = ").trim_end_matches("%\n");
    assert_alike(rate, best[2], 0.0, "the best cell");
}

/// Asserts that LIBSVM's two programs predict the file `test` as `model` does. `svm-scale` prints six digits.
fn assert_same_through_a_range_file(folder: &Folder, options: &str) {
    ours(folder, &format!("train train -o model {options}"));
    ours(folder, "export model --format libsvm -o exported --range range");
    std::fs::write(folder.0.path().join("scaled"), debian(folder, "svm-scale -r range test"))
        .unwrap();
    debian(folder, "svm-predict scaled exported expected");
    assert_alike(&ours(folder, "predict model test"), &text(folder, "expected"), 1e-4, options);
}

#[test]
#[ignore = "needs LIBSVM"]
fn a_scaled_model_predicts_the_same_through_svm_scale() {
    for (folder, kind) in [(signs(), "svc"), (signs(), "one-class"), (real_targets(), "svr")] {
        // Features 6 and 7 are constant in training, and vary in the test.
        for (name, items) in [("train", " 7:3\n"), ("test", " 6:0.25 7:3.5\n")] {
            std::fs::write(folder.0.path().join(name), text(&folder, name).replace('\n', items))
                .unwrap();
        }
        for scale in ["standard", "minmax", "maxabs"] {
            // Centred rows surround the origin, so a detector of them needs the RBF kernel.
            let kernels = if kind == "one-class" { 1 } else { 3 };
            for kernel in &["rbf", "linear", "poly"][..kernels] {
                let options = format!("--type {kind} --scale {scale} --kernel {kernel}");
                assert_same_through_a_range_file(&folder, &options);
            }
        }
    }
}

#[test]
#[ignore = "needs LIBSVM"]
fn a_range_file_counts_from_zero_and_keeps_a_detectors_unlisted_features() {
    let folder = Folder::with(&[
        ("train", "1 0:2 1:1\n2 0:-4\n4 1:3 3000:1\n3 0:1 1:2\n"),
        ("test", "1 1:2\n1 0:1 1:2\n1 0:1 1:2 900:9\n"),
    ]);
    assert_same_through_a_range_file(&folder, "--scale maxabs --type svr");
    assert_same_through_a_range_file(&folder, "--scale maxabs --type one-class --gamma 0.5");
    assert!(text(&folder, "expected").ends_with("\n1\n-1\n"));
}
