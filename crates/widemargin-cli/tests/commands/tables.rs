//! CSV in every command, and scaling.

use serde_json::json;

use crate::folder::{Folder, TWO_POINTS, message};

const BIRDS: &str = "\
id,kind,mass,home,length
1,King <b>,5000,north,1.5
2,King <b>,5200,south,1.6
3,King <b>,NA,south,1.7
4,\"Little, blue\",1000,north,0.3
5,\"Little, blue\",1100,south,0.4
";
const TRAIN: &str = "train birds -o m --label kind --ignore id --scale --kernel linear --c 100";

#[test]
fn a_model_remembers_its_columns_and_answers_every_row() {
    let later = "length;extra;home;mass\n1,55;x;south;5100\n0,35;x;;1000\n\n0,35;x;east;1050\n0,3;x;north;?\n";
    let folder = Folder::with(&[("birds", BIRDS), ("later", later), ("t", TWO_POINTS)]);
    let refusal = message(folder.run(TRAIN));
    assert!(
        ["line 4", "`mass`", "--missing drop", "--missing mean"]
            .iter()
            .all(|part| refusal.contains(part)),
        "{refusal}"
    );
    let json = folder.json(&format!("{TRAIN} --missing drop"));
    assert_eq!(
        (&json["classes"], &json["scale"], &json["label"]),
        (&json!(["King <b>", "Little, blue"]), &json!("min_max"), &json!("kind"))
    );
    assert_eq!(json["columns"][1], json!({ "name": "home", "values": ["north", "south"] }));

    let (predictions, said) = folder.both("predict m later");
    assert_eq!(predictions, "King <b>\nNA\nLittle, blue\nNA\n");
    assert!(
        said.contains("warning: in the column `home`, 1 of the rows") && said.contains("`east`"),
        "{said}"
    );
    assert!(!folder.both("predict m later --missing mean --scores").0.contains("NA"));
    assert_eq!(folder.json("evaluate m birds")["correct"], 4);
    assert_eq!(folder.json("explain m birds")["rows"][2]["row"], 3);
    assert!(folder.text("inspect m").contains("home=south"));
    assert!(message(folder.run("predict m t")).contains("needs a table"));
    assert!(message(folder.run("export m --format libsvm -o e")).contains("integer"));
}

#[test]
fn the_default_label_is_named_and_uneven_ranges_get_a_warning() {
    let folder = Folder::with(&[("d", "mass,length,y\n1000,0.1,0\n5000,0.2,1\n")]);
    let said = folder.both("train d -o m").1;
    assert!(said.contains("the label is the last column, `y`"), "{said}");
    assert!(
        said.contains("warning: the range of mass is 40000 times that of length")
            && said.contains("--scale"),
        "{said}"
    );
    assert_eq!(folder.json("train d -o m --scale none")["scale"], json!(null));
    assert_eq!(folder.json("train d -o m --scale Standard")["classes"], json!([0, 1]));
}

#[test]
fn a_table_trains_as_the_same_rows_in_libsvm_text_do() {
    let table = "x,w,y\n-1,2,-1\n1,2,+1.0\n";
    let folder = Folder::with(&[
        ("table", table),
        ("t", TWO_POINTS),
        ("bare", "x\n-3\n2\n"),
        ("named", "x,y\n-1,no\n1,a:b\n"),
    ]);
    let w = |arguments| {
        folder.json(&format!("train -o m --kernel linear --solver smo --c 0.125 {arguments}"))["machines"][0]["weights"][0].clone()
    };
    assert_eq!(w("named --class-weight no=2,a:b=2"), -0.5);
    assert_eq!([w("table --ignore w"), w("table --weight w")], [0.25, 0.5]);
    assert_eq!([folder.text("predict m bare"), folder.text("predict m t")], ["-1\n1\n"; 2]);
    w("t");
    assert_eq!(folder.json("evaluate m table --ignore w")["accuracy"], 1.0);
    assert_eq!(folder.json("train table -o m --type one-class")["features"], 3);

    for (arguments, expected) in [
        ("train t -o m --label y", "--label is for CSV"),
        ("train table -o m --stream --kernel linear", "is a table"),
        ("train table -o m --group w", "only the folds of --probabilities"),
        ("train named -o m --label y --type svr", "`no` in the column `y` is no finite number"),
    ] {
        let found = message(folder.run(arguments));
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_wide_table_is_tuned_and_its_model_predicts_on_another() {
    let table = |delimiter: &str, first: usize| {
        let header: Vec<String> = (1..=784).map(|j| format!("p{j}")).chain(["y".into()]).collect();
        let line = |row: usize| {
            let pixel = |j: usize| (100 * (row % 2) + (row * 31 + j * 17) % 97).to_string();
            Vec::from_iter((0..784).map(pixel).chain([["a", "b"][row % 2].into()])).join(delimiter)
        };
        Vec::from_iter([header.join(delimiter)].into_iter().chain((first..first + 30).map(line)))
            .join("\n")
    };
    let folder = Folder::with(&[("wide", &table(",", 0)), ("other", &table("\t", 30))]);
    folder.text("tune wide -o m --c 1 --gamma 0.001");
    assert_eq!(folder.json("inspect m")["features"], 784);
    assert_eq!(folder.text("predict m other"), "a\nb\n".repeat(15));
}

#[test]
fn labels_match_however_they_are_spelt() {
    let table = |[a, b]: [&str; 2]| format!("x,y\n-1,{a}\n1,{b}\n");
    for (trained, later) in [
        (["FALSE", "TRUE"], ["False", "True"]),
        (["1", "other"], ["1.0", "Other"]),
        (["\"'-1'\"", "\"'1'\""], ["'-1'", "'1'"]),
        (["'-1'", "'1'"], ["-1", "+1.0"]),
        (["Aa", "AA"], ["Aa", "AA"]),
    ] {
        let folder = Folder::with(&[("d", &table(trained)), ("e", &table(later))]);
        folder.both("train d -o m");
        assert_eq!(folder.json("evaluate m e")["accuracy"], 1.0, "{later:?}");
        assert_eq!(folder.json("explain m e")["counts"]["misclassified"], 0, "{later:?}");
    }
    let folder = Folder::with(&[("d", &table(["Aa", "AA"])), ("e", &table(["aa", "yes"]))]);
    folder.both("train d -o m");
    let said = folder.both("evaluate m e").1;
    assert!(said.contains("knows none of the labels"), "{said}");
    assert!(said.contains("the data has aa, yes, and the model has AA, Aa"), "{said}");
}

#[test]
fn a_model_remembers_a_legacy_encoding_and_its_missing_markers() {
    let regions = "region,y\nEU,a\nNA,NA\nEU,a\nNA,NA\n";
    let folder = Folder::with(&[("regions", regions)]);
    let write = |name, bytes: &[u8]| std::fs::write(folder.0.path().join(name), bytes).unwrap();
    write("cities", b"city,y\nPlze\xf2,b\nBrno,a\nBrno,a\nPlze\xf2,b\nZlin,a\n");
    write("one", b"city\nPlze\xf2\n");
    let mentions = |key: &str| String::from_utf8_lossy(&folder.read("m")).contains(key);

    assert!(folder.both("train cities -o m").1.contains("(--encoding says otherwise)"));
    folder.text("train cities -o m --encoding cp1250");
    assert_eq!(folder.both("predict m one"), ("b\n".into(), String::new()));
    assert!(mentions("windows-1250") && !mentions("missing_markers"));

    assert!(message(folder.run("train regions -o m")).contains("--missing-markers"));
    for markers in ["=", " -,?"] {
        folder.text(&format!("train regions -o m --missing-markers{markers}"));
        assert_eq!(folder.json("evaluate m regions")["correct"], 4);
        assert!(!mentions("encoding"));
    }
}

#[test]
fn an_option_sets_the_index_base() {
    let folder = Folder::with(&[
        ("table", "a,b,y\n0,-1,-1\n0,1,1\n"),
        ("from-0", "-1 1:-1\n1 1:1\n"),
        ("from-1", "-1 2:-1\n1 2:1\n"),
        ("has-0", "-1 0:1\n1 1:1\n"),
    ]);
    for (training, option) in [("table", ""), ("from-1", ""), ("from-0", "--index-base 0")] {
        folder.text(&format!("train {training} -o m --kernel linear {option}"));
        assert_eq!(folder.json("inspect m")["features"], 2);
        for later in ["from-0 --index-base 0", "from-1 --index-base 1"] {
            assert_eq!(
                folder.both(&format!("predict m {later}")),
                ("-1\n1\n".into(), String::new())
            );
        }
        assert_eq!(folder.both("predict m from-0").1.contains("--index-base"), training == "table");
    }
    for (arguments, expected) in [
        ("has-0 --index-base 1", "has index 0"),
        ("table --index-base 0", "is for LIBSVM text"),
        ("from-0 --index-base 0 --stream --kernel linear", "--stream"),
    ] {
        assert!(message(folder.run(&format!("train -o m {arguments}"))).contains(expected));
    }
}

#[test]
fn an_id_is_named_with_the_option_that_leaves_it_out() {
    let line = |row: usize| format!("{},{},{}\n", row + 1, row % 4, ["a", "b"][row / 20]);
    let folder =
        Folder::with(&[("d", &format!("Id,x,y\n{}", (0..40).map(line).collect::<String>()))]);
    let said = folder.both("tune d -o m --c 1 --gamma 1").1;
    assert!(
        said.contains("warning: the column `Id` seems to be an id") && said.contains("--ignore"),
        "{said}"
    );
    folder.text("train d -o m --ignore Id");
}

#[test]
fn printed_tables_align_wide_characters() {
    let folder = Folder::with(&[("d", "x,y\n0.5,猫\n1.5,猫\n8.5,柴犬の子\n9.5,柴犬の子\n")]);
    folder.text("train d -o m");
    // Each of these characters takes two columns of a terminal.
    let expected = [
        "class     rows  precision   recall       F1",
        "柴犬の子     2    100.00%  100.00%  100.00%",
        "猫           2    100.00%  100.00%  100.00%",
        "",
        r"true \ predicted  柴犬の子  猫",
        "柴犬の子                 2   0",
        "猫                       0   2",
    ];
    assert_eq!(Vec::from_iter(folder.text("evaluate m d").lines().skip(2).take(7)), expected);
}

#[test]
fn the_last_row_of_a_long_table_can_widen_the_first() {
    let rows = format!("x,y\n{}9.5,a much longer label\n", "0.5,a\n8.5,b\n".repeat(200));
    let folder = Folder::with(&[("d", &rows)]);
    folder.both("train d -o m");
    let text = folder.text("explain m d");
    let table = text.lines().take_while(|line| !line.is_empty());
    let widths: Vec<usize> = table.map(|line| line.chars().count()).collect();
    assert_eq!(widths, [widths[0]; 1 + 2 * 401]);
}

/// Predicts on what a shell command writes, within so many mebibytes of data.
#[cfg(target_os = "linux")]
fn predict_within(folder: &Folder, mebibytes: usize, source: &str) -> std::process::Output {
    let limit = mebibytes << 10;
    let script = format!("{source} | (ulimit -d {limit}; exec \"$0\" predict m - --threads 1)");
    folder.shell(&script).output().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn reading_takes_little_more_memory_than_the_numbers_and_fails_cleanly_without_it() {
    const CONSTANT: usize = 20;
    let (wide, short) = (["0.5772156649015329"; 20].join(","), "1,0");
    for (row, rows) in [(wide.as_str(), 100_000), (short, 1_000_000)] {
        let folder = Folder::with(&[("d", &format!("{row},0\n-{row},1\n"))]);
        folder.text("train d -o m --kernel linear");
        let numbers = rows * row.split(',').count() * size_of::<f64>();
        let limit = ((5 * numbers / 2) >> 20) + CONSTANT;
        let output = predict_within(&folder, limit, &format!("yes {row} | head -n {rows}"));
        assert_eq!(output.stdout.len(), 2 * rows, "{}", String::from_utf8_lossy(&output.stderr));
    }

    let folder = Folder::with(&[("d", &"1,0\n2,1\n".repeat(100_000))]);
    folder.text("train d -o m --kernel linear");
    for command in
        ["train d -o n --kernel linear", "cv d --kernel linear --folds 2", "evaluate m d"]
    {
        for mebibytes in (CONSTANT..100).step_by(8) {
            let script =
                format!("ulimit -d {}; exec \"$0\" {command} --threads 1", mebibytes << 10);
            let code = folder.shell(&script).output().unwrap().status.code();
            assert!(matches!(code, Some(0 | 1)), "{script}: {code:?}");
        }
    }

    let folder = Folder::with(&[("t", TWO_POINTS)]);
    folder.text("train t -o m");
    for source in ["yes 1,0", "yes 1 1:1", "seq -f 'w%.0f,1' 1 inf", "yes '1 1:1' | tr -d '\\n'"] {
        let output = predict_within(&folder, CONSTANT, source);
        assert_eq!(output.status.code(), Some(1), "{source}");
        assert!(message(output).contains("standard input: there is not enough memory"), "{source}");
    }
}
