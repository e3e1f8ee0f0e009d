//! CSV in every command, and scaling.

use serde_json::json;

use crate::folder::{Folder, T, message};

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
    let folder = Folder::with(&[("birds", BIRDS), ("later", later), ("t", T)]);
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
    assert!(message(folder.run("export m --format libsvm -o e")).contains("scales"));
}

#[test]
fn the_default_label_is_named_and_lopsided_ranges_get_a_warning() {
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
        ("t", T),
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
