//! `plot` and `tune --plot` give well-formed SVG with the right things in it.

use std::collections::BTreeSet;

use crate::folder::{Folder, message};

/// A picture's texts, and the centres of its rings apart from the one in the legend.
fn read(folder: &Folder) -> (Vec<String>, Vec<[f64; 2]>) {
    let svg = String::from_utf8(folder.read("p.svg")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let circles = document.descendants().filter(|node| node.has_tag_name("circle"));
    let mut rings: Vec<_> = circles
        .map(|ring| ["cx", "cy"].map(|key| ring.attribute(key).unwrap().parse().unwrap()))
        .collect();
    rings.pop();
    (folder.picture_texts(), rings)
}

#[test]
fn each_kind_of_model_gets_its_picture() {
    let folder = Folder::with(&[]);
    folder.text("example --save .");
    for (training, flags, title, has_rings) in [
        ("", "", "The boundary and its margin", true),
        ("--multiclass ovr --kernel linear", "", "The boundary and its margin", true),
        ("", "--features LENGTH", "The decision along length", true),
        ("--type one-class --ignore arm", "", "The boundary around the inliers", true),
        ("--type one-class --text arm", "", "Each row against the boundary", false),
        (
            "--type one-class --text arm",
            "--features mass,arm=ash",
            "The boundary around the inliers",
            true,
        ),
        ("--type svr --label mass --ignore arm", "", "The fit and its tube", true),
        ("--type nu-svr --label mass", "", "Predicted against true", true),
    ] {
        let vectors =
            folder.json(&format!("train spirals.csv -o m --scale {training}"))["support_vectors"]
                .as_u64()
                .unwrap();
        folder.text(&format!("plot m spirals.csv -o p.svg {flags}"));
        let (texts, rings) = read(&folder);
        assert!(texts.iter().any(|text| text == title), "{training}: {texts:?}");
        assert_eq!(rings.len() as u64, if has_rings { vectors } else { 0 }, "{training}");
    }
    for (flags, expected) in [
        ("-o p.svg --features width", "no feature `width`"),
        ("-o p.png", "SVG"),
        ("-o m", "also an input"),
    ] {
        assert!(message(folder.run(&format!("plot m spirals.csv {flags}"))).contains(expected));
    }

    let json = folder.both("tune spirals.csv -o m --c 1,1000 --gamma 0.25,4 --plot p.svg --json").0;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let texts = read(&folder).0;
    for cell in json["cells"].as_array().unwrap() {
        assert!(texts.contains(&format!("{:.4}", cell["score"].as_f64().unwrap())), "{texts:?}");
    }
}

#[test]
fn the_margin_passes_through_the_ringed_rows() {
    let folder = Folder::with(&[
        ("d", "x,y,c\n10,0,a\n0,5,a\n30,0,b\n40,5,b\n"),
        ("other", "x,y,c\n0,0,a\n40,5,b\n"),
    ]);
    folder.text("train d -o m --kernel poly --degree 1 --hard-margin --scale");
    for data in ["d", "other"] {
        folder.text(&format!("plot m {data} -o p.svg"));
        let (svg, rings) = (String::from_utf8(folder.read("p.svg")).unwrap(), read(&folder).1);
        // The long, upright lines of each width: the dashes are short.
        let uprights = |width: &str| -> Vec<f64> {
            let lines = svg.lines().filter(|line| {
                line.contains("<polyline") && line.contains(&format!("stroke-width=\"{width}\""))
            });
            let ends = lines.map(|line| {
                line.split('"')
                    .nth_back(1)
                    .unwrap()
                    .split_whitespace()
                    .map(|point| point.split(',').next().unwrap().parse().unwrap())
                    .collect::<Vec<f64>>()
            });
            ends.filter(|xs| xs.iter().all(|x| (x - xs[0]).abs() <= 2.0)).map(|xs| xs[0]).collect()
        };
        let (edges, boundary) = (uprights("8"), uprights("16"));
        assert!(rings.len() == 2 && !edges.is_empty() && !boundary.is_empty());
        assert!(
            edges.iter().all(|x| rings.iter().any(|ring| (ring[0] - x).abs() <= 8.0)),
            "{edges:?} {rings:?}"
        );
        assert!(boundary.iter().all(|x| (rings[0][0].midpoint(rings[1][0]) - x).abs() <= 8.0));
    }
}

#[test]
fn odd_text_stays_text_and_odd_numbers_do_not_hang() {
    let names = "<a>&amp;,\u{1}]]>\u{ffff},k\n0,0,<script>\n1,1,\"b\"\"'\"\n";
    let folder = Folder::with(&[
        ("d", names),
        ("flat", "0 1:1e-300 2:7\n1 1:2e-300 2:7\n"),
        ("near", "0 1:1e15\n1 1:1000000000000001\n"),
        ("huge", "0 1:1e200\n1 1:-1e200\n"),
    ]);
    for data in ["flat", "near", "d"] {
        folder.text(&format!("train {data} -o m --scale"));
        folder.text(&format!("plot m {data} -o p.svg"));
        assert_eq!(read(&folder).1.len(), 2);
    }
    let texts = read(&folder).0;
    assert!(
        ["<a>&amp;", "<script>", "b\"'"].iter().all(|name| texts.iter().any(|text| text == name)),
        "{texts:?}"
    );
    folder.text("train huge -o m --scale");
    assert!(message(folder.run("plot m huge -o p.svg")).contains("cannot be drawn"));
}

#[test]
fn each_of_thirty_classes_has_its_own_colour_and_its_whole_name() {
    let name = |class| format!("Cottonwood and willow of the lower slopes {class}");
    let row = |k: usize| format!("{}.5,{}.5,{}.5,{}\n", k / 2, k % 2, k % 3, name(k / 2));
    let folder =
        Folder::with(&[("d", &format!("x,y,z,tree\n{}", (0..60).map(row).collect::<String>()))]);
    folder.text("train d -o m --scale --probabilities --multiclass ovr --gamma 0.123456 --c 1234");
    for (flags, copies) in [("", 2), ("--features x", 1)] {
        folder.text(&format!("plot m d -o p.svg {flags}"));
        let (texts, svg) = (read(&folder).0, String::from_utf8(folder.read("p.svg")).unwrap());
        assert!((0..30).all(|k| texts.iter().filter(|&text| *text == name(k)).count() == copies));
        assert!(!svg.contains('…'));

        let document = roxmltree::Document::parse(&svg).unwrap();
        let marks = document.descendants().filter(|node| node.attribute("opacity") == Some("0.9"));
        assert_eq!(BTreeSet::from_iter(marks.map(|mark| mark.attribute("fill"))).len(), 30);

        // Letters are on average more than half as wide as they are high.
        let width = document.root_element().attribute("viewBox").unwrap().split(' ').nth(2);
        let width: f64 = width.unwrap().parse().unwrap();
        for text in document.descendants().filter(|node| node.has_tag_name("text")) {
            let [x, size] =
                ["x", "font-size"].map(|key| text.attribute(key).unwrap().parse::<f64>().unwrap());
            let length = 0.53 * size * text.text().unwrap().trim().chars().count() as f64;
            match text.attribute("text-anchor") {
                Some("start") => assert!(x + length < width, "{:?}", text.text()),
                Some("end") => assert!(x > length, "{:?}", text.text()),
                _ => {}
            }
        }
    }
}

#[test]
fn many_support_vectors_are_not_all_ringed() {
    let mut random = fastrand::Rng::with_seed(1);
    let rows: Vec<String> =
        (0..800).map(|k| format!("{} 1:{} 2:{}\n", k % 2, random.f32(), random.f32())).collect();
    let folder = Folder::with(&[("d", &rows.concat()), ("other", &rows[..9].concat())]);
    let vectors = &folder.json("train d -o m")["support_vectors"];
    for (data, rings, legend) in [
        ("d", 0, "solid: support vector".to_owned()),
        ("other", 250, format!("250 of {vectors} are ringed")),
    ] {
        folder.text(&format!("plot m {data} -o p.svg"));
        let found = read(&folder);
        assert!(found.1.len() == rings && found.0.contains(&legend), "{:?}", found.0);
    }
}

#[test]
fn a_one_class_histogram_is_grouped_by_any_labels() {
    let folder = Folder::with(&[
        ("d", "a,b,c,kind\n1.5,2,3,normal\n2.5,1,3,normal\n1.5,1,2,normal\n"),
        ("labelled", "a,b,c,kind\n1.5,2,3,normal\n9,9,9,flood\n1.5,1,2,probe\n"),
        ("bare", "a,b,c\n1.5,2,3\n9,9,9\n"),
        ("sparse", "71 1:1.5 2:2 3:3\n72 1:9\n"),
    ]);
    folder.text("train d -o m --type one-class --label kind");
    for (data, groups) in [
        ("labelled", &["kind", "normal", "flood", "probe"][..]),
        ("bare", &["prediction", "inlier", "outlier"]),
        ("sparse", &["71", "72"]),
    ] {
        folder.text(&format!("plot m {data} -o p.svg"));
        let texts = read(&folder).0;
        let has = |name: &&str| texts.iter().any(|text| text == name);
        assert!(groups.iter().all(has) && has(&"inlier") == (data == "bare"), "{texts:?}");
    }
}
