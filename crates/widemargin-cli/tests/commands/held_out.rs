//! `--holdout`, `--test`, `--normal` and `--like`.

use serde_json::{Value, json};

use crate::folder::{Folder, message, spirals};

#[test]
fn the_saved_model_is_the_tested_one() {
    let folder = spirals();
    for command in
        ["train --scale auto", "tune --quick --probabilities", "train --type svr --label mass"]
    {
        let json =
            folder.both(&format!("{command} spirals.csv -o m --test spirals-test.csv --json"));
        let json: Value = serde_json::from_str(&json.0).unwrap();
        assert_eq!(json["test"], folder.json("evaluate m spirals-test.csv"), "{command}");
    }
    assert!(folder.json("train spirals.csv -o m --scale").get("test").is_none());
}

#[test]
fn a_test_can_be_about_either_of_two_classes() {
    let folder = Folder::with(&[
        ("d", "x,kind\n1,bad\n2,bad\n3,bad\n7,good\n8,good\n9,good\n"),
        ("t", "x,kind\n2,bad\n4,good\n6,bad\n7,good\n8,good\n"),
    ]);
    for command in ["train", "tune --folds 3 --c 1"] {
        let flags = "d -o m --kernel linear --test t --positive bad";
        let test = &folder.json(&format!("{command} {flags}"))["test"];
        // The two bad rows come first and third.
        assert_eq!(test["average_precision"], 1.0_f64.midpoint(2.0 / 3.0), "{command}");
        assert_eq!(test["positive"], "bad");
    }
}

#[test]
fn skipping_a_title_does_not_skip_the_test_files_header() {
    let folder = Folder::with(&[
        ("d", "Survey\na,b,kind\n1,0,x\n2,1,x\n8,0,y\n9,1,y\n"),
        ("titled", "Again\nb,a,kind\n0,1,x\n1,9,y\n"),
        ("bare", "b,a,kind\n0,1,x\n1,9,y\n"),
        ("wider", "id,b,a,kind\n1,0,1,x\n2,1,9,y\n"),
    ]);
    let train = |file| format!("train d -o m --skip-lines 1 --test {file}");
    assert_eq!(folder.json(&train("titled"))["test"]["accuracy"], 1.0);
    for file in ["bare", "wider"] {
        assert!(message(folder.run(&train(file))).contains("--skip-lines also applies to --test"));
    }
}

#[test]
fn held_out_rows_shape_neither_the_columns_nor_the_means() {
    // Each row has a name of its own, so the model's values of that column tell which rows it saw.
    let row = |i: usize| {
        let mass = if i.is_multiple_of(7) { String::new() } else { (i * i).to_string() };
        format!("r{i:02},{mass},{}\n", ["a", "a", "a", "b"][i % 4])
    };
    let file = |keep: &dyn Fn(usize) -> bool| {
        format!("name,mass,kind\n{}", String::from_iter((0..40).filter(|&i| keep(i)).map(row)))
    };
    let flags = "-o m --text name --missing mean --scale standard --json";
    let train = |folder: &Folder, rest: &str| -> Value {
        serde_json::from_str(&folder.both(&format!("train d {flags} {rest}")).0).unwrap()
    };
    let whole = Folder::with(&[("d", &file(&|_| true))]);
    let other_seed = train(&whole, "--holdout 0.2 --seed 1");
    let json = train(&whole, "--holdout 20%");
    assert_ne!(json["columns"], other_seed["columns"]);
    assert_eq!(json["test"]["per_class"][0]["rows"], 6);
    assert_eq!(json["test"]["per_class"][1]["rows"], 2);

    let seen = json["columns"][0]["values"].as_array().unwrap();
    let is_seen = |i| seen.contains(&json!(format!("r{i:02}")));
    let apart = Folder::with(&[("d", &file(&is_seen)), ("t", &file(&|i| !is_seen(i)))]);
    assert_eq!(train(&apart, "--test t")["test"], json["test"]);
    assert_eq!(apart.text("inspect m --all"), whole.text("inspect m --all"));
}

#[test]
fn a_holdout_keeps_a_group_on_one_side() {
    let row = |i: usize| format!("{},{},{}\n", i / 6, i / 6, i / 6 % 2);
    let folder =
        Folder::with(&[("d", &format!("patient,x,y\n{}", (0..120).map(row).collect::<String>()))]);
    let test = |flag| folder.json(&format!("train d -o m --gamma 10 --holdout 0.3 {flag} patient"));
    assert_eq!(test("--ignore")["test"]["accuracy"], 1.0);
    let grouped = &test("--group")["test"];
    assert!(grouped["rows"] == 36 && grouped["accuracy"].as_f64().unwrap() <= 0.5, "{grouped}");

    let one_site = Folder::with(&[("d", "site,x,y\nA,1,a\nB,2,a\nC,8,b\nC,9,b\n")]);
    assert!(
        one_site.both("train d -o m --holdout 0.5 --group site").1.contains("no held-out row: b")
    );
}

#[test]
fn a_one_class_model_learns_the_normal_label_and_is_judged_by_the_others() {
    let normal = String::from_iter((0..60).map(|i| format!("{},{},ok\n", i % 8, i / 8)));
    let faults = String::from_iter((0..10).map(|i| format!("{},3,far\n3.5,3.5,hidden\n", 90 + i)));
    let folder = Folder::with(&[
        ("d", &format!("x,y,state\n{normal}{faults}")),
        ("normal", &format!("x,y,state\n{normal}")),
    ]);
    let flags = "--type one-class --nu 0.05 --gamma 0.2 --scale --tolerance 1e-9";
    let labelled = folder.json(&format!("train d -o m {flags} --normal OK"));
    let plain = folder.json(&format!("train normal -o plain {flags} --label state"));
    let dual = |json: &Value| json["machines"][0]["dual_objective"].as_f64().unwrap();
    assert!((dual(&labelled) - dual(&plain)).abs() < 1e-9);

    assert!(folder.text("inspect m").contains("normal label `OK`"));
    let json = folder.json("evaluate m d");
    assert_eq!(json, folder.json("evaluate m d --normal ok"));
    let rates = |json: &Value| [0, 1].map(|k| json["per_label"][k]["detection_rate"].clone());
    assert!(json["per_label"][0]["label"] == "far" && rates(&json) == [1.0, 0.0], "{json}");

    let tune = "tune d -o m --type one-class --normal ok --quick --holdout 0.3 --json";
    let tuned: Value = serde_json::from_str(&folder.both(tune).0).unwrap();
    assert!(tuned["metric"] == "balanced_accuracy" && rates(&tuned["test"])[0] == 1.0, "{tuned}");
}

#[test]
fn like_takes_every_setting() {
    let row = |i: i32| {
        let (home, kind) = (["north", "south"][i as usize % 2], i * i % 7 % 3);
        format!("{},{home},{},n{},{kind},{}\n", i * 37 % 101, 1 + i % 3, i / 4, i % 11)
    };
    let folder = Folder::with(&[(
        "d",
        &format!("x,home,w,note,kind,y\n{}", String::from_iter((0..80).map(row))),
    )]);
    for flags in [
        "--label kind --ignore note --c 3 --gamma 0.7 --scale standard --class-weight balanced,1=2",
        "--label kind --text kind,y --weight w --group note --probabilities --seed 4 --multiclass ovr --scale",
        "--label kind --ignore note --kernel poly --degree 2 --coef0 1 --scale max-abs --tolerance 1e-5 --gap 1e-4",
        "--label kind --ignore note --kernel linear --loss squared-hinge --no-bias --solver coordinate --scale",
        "--label kind --ignore note --kernel linear --solver subgradient --epochs 7 --batch 3 --scale",
        "--label kind --ignore note --type nu-svc --nu 0.2 --gamma 9 --scale",
        "--label kind --ignore note --type one-class --normal 1 --nu 0.3 --scale",
        "--ignore note --type svr --epsilon 0.5 --scale",
        "--ignore note --type nu-svr --nu 0.3 --c 2 --scale",
    ] {
        folder.both(&format!("train d -o first {flags}"));
        folder.both("train d -o second --like first");
        assert!(folder.read("first") == folder.read("second"), "{flags}");
    }
}

#[test]
fn like_learns_the_scaling_and_the_text_values_from_the_new_rows() {
    let folder = Folder::with(&[
        ("old", "kind,x,home\na,1,north\nb,2,south\n"),
        ("new", "home;more;x;kind\neast;7;10;a\nnorth;8;30;b\n"),
        ("same", "kind,x,home\na,10,east\nb,30,north\n"),
        ("lacking", "kind,home\na,east\nb,north\n"),
    ]);
    let flags = "--label kind --scale min-max --gamma 2";
    folder.text(&format!("train old -o m {flags}"));
    folder.text(&format!("train same -o expected {flags}"));
    folder.text("train new --like m -o m");
    assert_eq!(folder.text("inspect m --all"), folder.text("inspect expected --all"));
    assert!(message(folder.run("train lacking --like m -o other")).contains("`x`"));
}

#[test]
fn like_hands_on_the_groups_and_can_do_without_what_the_new_rows_lack() {
    let row = |i: usize| format!("{},{},{i},{}\n", i / 6, 1 + i % 2, ["a", "b", "c"][i % 3]);
    let folder = Folder::with(&[
        ("d", &format!("site,w,x,kind\n{}", String::from_iter((0..60).map(row)))),
        ("new", "x,kind\n1,a\n2,a\n8,b\n9,b\n"),
    ]);
    let flags = "--scale --weight w --class-weight b=3,c=2";
    folder.text(&format!("train d -o first {flags} --group site --holdout 0.25"));
    folder.text("train d -o second --like first");
    folder.text("train d -o third --like second --holdout 0.25");
    assert!(folder.read("first") == folder.read("third"));

    let said = String::from_utf8(folder.run("train new -o m --like first --holdout 0.5").stderr);
    assert!(said.unwrap().contains("the column `site` has the rows' groups (--group ''"));
    folder.text("train new -o m --like first --holdout 0.5 --weight= --group=");
    let machines = |model| folder.json(&format!("inspect {model}"))["machines"].clone();
    folder.text(
        "train new -o expected --like first --holdout 0.5 --weight= --group= --class-weight b=3",
    );
    assert_eq!(machines("m"), machines("expected"));
}

#[test]
fn like_trains_a_streamed_model_again() {
    let folder = Folder::with(&[("d", "-1 1:-1\n-1 1:-2 2:1\n1 1:1\n1 1:3\n")]);
    folder.both("train d -o first --kernel linear --stream --epochs 9 --class-weight=-1=2");
    folder.both("train d -o second --like first --stream");
    assert!(folder.read("first") == folder.read("second"));
    folder.both("train d -o loaded --like first");
    assert_eq!(folder.json("inspect loaded")["machines"][0]["solver"], "subgradient");
}

#[test]
fn options_that_make_no_sense_are_refused_before_the_data_is_read() {
    let folder = spirals();
    folder.text("train spirals.csv -o m --scale");
    for (arguments, expected) in [
        ("train absent -o o --holdout 1", "between 0 and 1"),
        ("train absent -o o --holdout 0.2 --test t", "cannot be used with"),
        ("train absent -o o --holdout 0.2 --stream", "cannot be used with"),
        ("train absent -o o --like m --c 2", "cannot be used with"),
        ("train absent -o o --like m --ignore mass", "cannot be used with"),
        ("train absent -o o --like m --stream", "neither scale nor read a table"),
        ("train absent -o o --positive a", "--holdout or --test"),
        ("train absent -o o --normal a", "only for one-class"),
        ("train absent -o o --type one-class --holdout 0.2", "--normal"),
        ("train spirals.csv -o o --test ./spirals.csv", "names the training data"),
        ("train spirals.csv -o spirals-test.csv --test spirals-test.csv", "also an input"),
        ("tune absent -o o --search-time 0", "--search-time"),
        ("tune absent -o o --metric log-loss", "log loss"),
        ("tune absent -o o --metric mae", "metrics of a regression"),
        ("tune absent -o o --positive a", "--positive has no meaning"),
        ("evaluate m absent --normal a", "one-class"),
        ("evaluate m absent --positive a", "two classes"),
        ("importance m absent --metric log-loss", "--probabilities"),
        ("predict m absent --keep x", "--format csv"),
        // These need the labels, but no fit.
        ("tune spirals.csv -o o --metric binary-f1", "two classes"),
        ("train spirals.csv -o o --holdout 0.2 --positive a", "two classes"),
        ("train spirals.csv -o o --type one-class --normal oka", "`oka`"),
        ("train spirals.csv -o o --test absent", "absent"),
    ] {
        let output = folder.run(arguments);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && said.contains(expected), "{arguments}: {said}");
        assert_eq!((said.matches("error:").count(), folder.files()), (1, 3), "{arguments}");
    }
}
