//! However a table was saved, it reads the same as the clean one. An ambiguous one gives an error that says why.

mod encodings;
mod layouts;
mod sizes;
mod splits;
mod warnings;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use widemargin_io::{DecimalMark, Format, Missing, Note, Table, TableReader};

const CLEAN: [[&str; 4]; 7] = [
    ["length (mm)", "home", "mass", "kind"],
    ["39.1", "Île, north", "3750", "Adélie"],
    ["-0.25", "south", "1.125", "Gentoo \"x\""],
    ["40", "south", "-3.5e-2", "Adélie"],
    ["1234.5", "Île, north", "0", "Gentoo \"x\""],
    ["7.75", "south", "12", "Adélie"],
    ["8", "south", "13.5", "Adélie"],
];

fn rows(table: &Table) -> Vec<Vec<f64>> {
    table.features().iter().map(|row| row.to_vec()).collect()
}

fn read(reader: TableReader, text: &str) -> Table {
    reader.read(text.as_bytes(), "t").unwrap()
}

fn error(reader: TableReader, text: &str) -> String {
    reader.read(text.as_bytes(), "t").unwrap_err().to_string()
}

fn names(table: &Table) -> Vec<&str> {
    table.schema().columns().iter().map(|column| column.name()).collect()
}

/// A reader for rows to predict, with the schema of the training table.
fn predicting(training: &Table) -> TableReader {
    new().schema(training.schema()).ignore_labels()
}

/// The seed is fixed, unless `PROPTEST_RNG_SEED` chooses another.
fn config(cases: u32) -> ProptestConfig {
    let config = ProptestConfig { cases, failure_persistence: None, ..Default::default() };
    let is_seeded = config.rng_seed != RngSeed::Random;
    ProptestConfig {
        rng_seed: if is_seeded { config.rng_seed } else { RngSeed::Fixed(1) },
        ..config
    }
}

fn new() -> TableReader {
    TableReader::new()
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn every_way_of_saving_gives_the_same_table(
        (delimiter, mark) in select(&[(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (",", ","), ("|", ".")][..]),
        title in select(&["", "Penguins", "Penguins, 2007; by \"us\"", "PADDED", "sep=;", "# a note"][..]),
        gap in select(&["", " ", "BLANK"][..]), ending in select(&["\n", "\r\n", "\r"][..]),
        encoding in select(&["utf-8", "bom", "utf-16le", "utf-16be", "windows-1252"][..]),
        pads: bool, quotes: bool, has_gaps: bool, trails: bool, names_label: bool,
    ) {
        let cell = |cell: &str| {
            let cell = cell.replace('.', mark);
            let cell = if quotes || cell.contains(delimiter) || cell.contains('"') { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell };
            if pads { format!("  {cell} ") } else { cell }
        };
        let mut lines = vec![title.replace("PADDED", &format!("Penguins{}", delimiter.repeat(3)))];
        for row in CLEAN {
            lines.extend(has_gaps.then(|| gap.replace("BLANK", &delimiter.repeat(3))));
            lines.push(row.map(cell).join(delimiter) + if trails { delimiter } else { "" });
        }
        let text = lines.join(ending);
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let bytes: Vec<u8> = match encoding {
            "utf-8" => text.clone().into(),
            "bom" => format!("\u{feff}{text}").into(),
            "utf-16le" => units().flat_map(u16::to_le_bytes).collect(),
            "utf-16be" => units().flat_map(u16::to_be_bytes).collect(),
            _ => text.chars().map(|c| c as u8).collect(),
        };

        let (format, source) = Format::detect(&bytes[..], "t").unwrap();
        let table = if names_label { new().label("KIND") } else { new() }.read(source, "t");
        let table = table.unwrap_or_else(|error| panic!("{error} in {text:?}"));
        let expected = CLEAN[1..].iter().map(|row| {
            vec![row[0].parse().unwrap(), f64::from(row[1] == "south"), f64::from(row[1] != "south"), row[2].parse().unwrap()]
        });
        prop_assert_eq!((format, rows(&table)), (Some(Format::Table), expected.collect()));
        prop_assert_eq!(table.labels(), CLEAN[1..].iter().map(|row| row[3]).collect::<Vec<_>>());
        prop_assert_eq!(table.schema().columns()[0].name(), CLEAN[0][0]);
    }

    #[test]
    fn any_text_gives_an_error_or_a_consistent_table(pieces in prop::collection::vec(select(&[",", ";", "\t", "\n", "\n", "\r", "\"", " ", "1", "2.5", "1,000", "a", "é", "NA", "#", "'", "\\", "0", "|"][..]), 0..40)) {
        let text = pieces.concat();
        if let Ok(table) = new().missing(Missing::Mean).read(text.as_bytes(), "t") {
            prop_assert_eq!(table.labels().len(), table.features().rows());
            prop_assert!(table.features().check_finite().is_ok());
            let _ = new().schema(table.schema()).ignore_labels().read(text.as_bytes(), "t");
        }
    }
}

#[test]
fn missing_cells_are_refused_dropped_or_filled() {
    for word in ["", "na", "N/A", "nan", "NULL", "?"] {
        let text = format!("x,c,w,y\n1,a,3,p\n\n{word},b,1,q\n5,{word},1,p\n9,a,4,{word}\n");
        assert_eq!(error(new(), &text), "t, line 4: this row's cell in the column `x` is missing");
        let dropped = read(new().weight("w").missing(Missing::Drop), &text);
        assert_eq!(
            (dropped.kept_rows(), dropped.file_rows(), rows(&dropped)),
            (&[0][..], 4, vec![vec![1.0, 1.0]])
        );
        let filled = read(new().weight("w").missing(Missing::Mean), &text);
        assert_eq!(rows(&filled), [[1.0, 1.0, 0.0], [2.0, 0.0, 1.0], [5.0, 0.75, 0.25]]);
        assert_eq!(filled.weights().unwrap(), [3.0, 1.0, 1.0]);
    }
}

#[test]
fn a_later_file_is_read_by_the_schema() {
    let training =
        read(new().label("y").ignore("id").missing(Missing::Drop), "id,y,x,c\nu,p,1,a\nv,q,3,b\n");
    let predicting = || new().schema(training.schema()).ignore_labels();
    let table = read(predicting(), "C;other;X\nB;?;2,5\nz;?;4\n;?;5\n");
    assert_eq!(
        (rows(&table), table.kept_rows()),
        (vec![vec![2.5, 0.0, 1.0], vec![4.0, 0.0, 0.0]], &[0, 1][..])
    );
    assert!(table.notes().contains(&Note::Unseen {
        column: "C".into(),
        cell: "z".into(),
        rows: 1
    }));
    assert_eq!(rows(&read(predicting().missing(Missing::Mean), "x,c\nNA,a\n")), [[2.0, 1.0, 0.0]]);
    assert_eq!(read(predicting(), "x,c\nNA,a\n").kept_rows().len(), 0);
    assert_eq!(rows(&read(predicting(), "7,b\n")), [[7.0, 0.0, 1.0]]);
    assert_eq!(
        error(predicting(), "x,d\n1,a\n"),
        "t: there is no column `c`; the columns are `x`, `d`"
    );
    assert!(error(predicting(), "x,c\nmany,a\n").contains("`x` is of numbers"));
    assert!(error(new().schema(training.schema()), "x,c\n1,a\n").contains("no column `y`"));
}

#[test]
fn a_header_is_distinguished_from_a_first_row_of_data() {
    for (text, count, first) in [
        ("5.1,3.5,setosa\n4.9,3,setosa\n", 2, "column 1"),
        ("1,2,0\n3,4,1\n", 2, "column 1"),
        ("p,x,e\np,y,e\nq,x,f\n", 3, "column 1"),
        ("cap,stem,class\np,y,e\nq,x,f\n", 2, "cap"),
        ("400,class\n0.1,a\n0.3,b\n0.2,a\n0.5,b\n0.1,a\n", 5, "400"),
        ("0.4,rare\n0.1,a\n0.3,b\n0.2,a\n0.5,b\n0.1,a\n", 6, "column 1"),
        ("0.1,0.2,a\n0.3,0.4,b\n", 2, "column 1"),
        ("Spirals,,2024-03-01\nAuthor:,Jo,\nx,z,y\n1,2,a\n3,4,b\n5,6,a\n", 3, "x"),
        ("Dose response, trial 3\nx,y\n1,2\n3,4\n", 2, "x"),
        ("Survey,2024,\ncap,stem,class\np,y,e\np,x,f\nq,x,f\n", 3, "cap"),
        ("0,1,2,3\n0.5,0.1,0.2,1\n", 1, "0"),
        ("1,5;2,25;3,5\n2,5;3,25;4,5\n7,5;2,25;3,5\n", 3, "column 1"),
        (",a,y\n0,1.5,u\n1,2.5,v\n", 2, "a"),
    ] {
        let table = read(new(), text);
        assert_eq!(
            (table.labels().len(), table.schema().columns()[0].name()),
            (count, first),
            "{text}"
        );
    }
    assert_eq!(read(new().header(true), "1,2,3\n4,5,6\n").labels(), ["6"]);
    assert_eq!(read(new().skip_lines(1), "made,by,us\nx,z,y\n4,5,6\n").labels(), ["6"]);
    let numbered = read(new().label("1"), "a,1,2\na,3,4\n");
    for later in ["5,6\n", "a,5,6\n"] {
        assert_eq!(
            rows(&read(new().schema(numbered.schema()).ignore_labels(), later)),
            [[5.0, 6.0]]
        );
    }
}

#[test]
fn separators_between_thousands_are_read_or_refused_as_ambiguous() {
    let first = |reader: TableReader, cells: [&str; 2]| {
        rows(&read(reader, &format!("x\ty\n{}\ta\n{}\tb\n", cells[0], cells[1])))[0][0]
    };
    assert_eq!(first(new(), ["1,234", "0.5"]), 1234.0);
    assert_eq!(first(new(), ["1,234", "0,5"]), 1.234);
    assert_eq!(first(new(), ["1.234", "0,5"]), 1234.0);
    assert_eq!(first(new(), ["1.234", "5"]), 1.234);
    assert_eq!(first(new(), ["−1 234 567,5", "5"]), -1_234_567.5);
    assert_eq!(first(new().decimal_mark(DecimalMark::Point), ["1,234", "5"]), 1234.0);
    assert!(error(new(), "x\ty\n1,234\ta\n5\tb\n").contains("line 2: in `1,234`, the mark may"));
    assert!(error(new(), "x;y\n1.234;a\n5;b\n").contains("the mark may"));
    assert_eq!(rows(&read(new().ignore("note"), "x,note,y\n1.250,\"1,2\",a\n")), [[1.25]]);

    let grams = read(new(), "mass;y\n4.500,5;a\n3.000;b\n");
    let predicting = || new().schema(grams.schema()).ignore_labels();
    assert!(error(predicting(), "mass\tz\n4.500\t1\n").contains("the mark may"));
    assert_eq!(rows(&read(predicting(), "mass\n0,9\n5,5\n")), [[0.9], [5.5]]);
    assert_eq!(
        rows(&read(predicting().decimal_mark(DecimalMark::Comma), "0,9\n4.500\n")),
        [[0.9], [4500.0]]
    );
    assert_eq!(
        read(predicting().missing(Missing::Drop), "mass\n5\n\"\"\n\n7\n").kept_rows(),
        [0, 2]
    );
}

#[test]
fn labels_stay_as_typed_unless_they_are_plain_numbers() {
    let labelled =
        |labels: [&str; 2]| read(new(), &format!("x,y\n1,{}\n2,{}\n", labels[0], labels[1]));
    assert_eq!(labelled(["+1", "-1.0"]).class_labels().unwrap(), [1, -1]);
    assert!(!labelled(["+1", "0"]).has_text_labels() && labelled(["007", "7"]).has_text_labels());
    assert!(
        labelled(["1", "2.5"]).class_labels().unwrap_err().to_string().starts_with("t, line 3")
    );
    assert!(
        labelled(["1", "high"])
            .targets()
            .unwrap_err()
            .to_string()
            .contains("line 3: the label `high`")
    );
    let mixed = labelled(["Yes", "yes"]);
    assert!(mixed.labels() == ["Yes", "yes"] && mixed.notes().iter().any(Note::is_warning));
}

#[test]
fn units_in_cells_and_a_row_of_totals_get_a_warning() {
    let body: String = (0..90).map(|i| format!("{} kg,{}\n", i % 12, ["a", "b"][i % 2])).collect();
    let table = read(new(), &format!("mass,y\n{body}495 kg,Total\n"));
    let expected =
        [Note::ManyTexts("mass".into()), Note::OddLabel { label: "Total".into(), line: 92 }];
    assert!(
        table.notes().iter().filter(|note| note.is_warning()).eq(&expected),
        "{:?}",
        table.notes()
    );
    assert!(
        read(new(), "x,y\n1,0\n2,O\n3,1\n4,O\n5,1\n")
            .notes()
            .contains(&Note::OddLabel { label: "O".into(), line: 3 })
    );
    assert!(
        read(new(), "x,y\n1,\"a\n2,b\n3,\"a\n4,b\n").notes().contains(&Note::LongCell { line: 2 })
    );
}

#[test]
fn faults_name_their_line_and_cause() {
    let ids: String = (0..300).map(|i| format!("id{i},{i}\n")).collect();
    for (reader, text, expected) in [
        (
            new(),
            "x,y\n1,a\n2,b\noops,a\n",
            "line 4: the column `x` is of numbers, but this row has `oops`",
        ),
        (new(), "x,y\noops,a\n2,b\n3,a\n", "line 2: the column `x` is of numbers"),
        (new(), "x,y\n1,a\ninf,b\n", "line 3: the column `x` is of numbers"),
        (
            new(),
            "x,y\n1,a\n2,b,c\n3,a\n4,b\n",
            "line 3: this row has 3 cells, where the table has 2",
        ),
        (new(), "x,z,y\n1,2,a\n2,3,b\n3,4,a\n4,5", "line 5: this row has 2 cells"),
        (new(), "x,y\n1,a\n2,\"b\n3,a\n", "line 3: a cell opens a quotation mark"),
        (new(), "x,x,y\n1,2,a\n", "two columns are called `x`"),
        (new(), "x,z,y\n1,,a\n2,,b\n", "every cell in the column `z` is missing"),
        (new(), "x,y\n", "no data rows"),
        (new(), "PK\u{3}\u{4}\0\0", "not text"),
        (new(), &format!("name,y\n{ids}"), "more than the limit of 256"),
        (new().label("q"), "x,y\n1,a\n", "no column `q`; the columns are `x`, `y`"),
        (new().label("y").weight("y"), "x,y\n1,2\n", "two purposes"),
        (new().ignore("x"), "x,y\n1,a\n", "no column is left"),
        (new().weight("w"), "x,w,y\n1,-2,a\n", "line 2: the weight `-2` is negative"),
        (new().numeric_columns(3), "x,y\n1,2\n", "1 columns of features, where 3"),
    ] {
        let found = error(reader, text);
        assert!(found.contains(expected), "{found}");
    }
    assert_eq!(rows(&read(new().text("x"), "x,y\n1,a\n3+,b\n")), [[1.0, 0.0], [0.0, 1.0]]);
}

#[test]
fn the_format_is_detected_from_the_content() {
    for (text, expected) in [
        ("+1 1:0.5 3:2\n", Some(Format::Libsvm)),
        ("# a, b\n1\t1:2\t2:3\n", Some(Format::Libsvm)),
        ("My data, 2024\n1 1:2\n2 1:3\n", Some(Format::Libsvm)),
        ("at,x\n12:30,1\n12:45,2\n", Some(Format::Table)),
        ("x\tat\ty\n1\t12:30\t4\n", Some(Format::Table)),
        ("1\n2\n", None),
        ("1 # one\n2 # two\n", None),
        (" 0.5  12 0\n10.25  3 1\n", Some(Format::Table)),
        ("0 1: -3.000 2:  0.000\n", Some(Format::Libsvm)),
        ("0\t1: -3.000\t2:  0.000\n", Some(Format::Libsvm)),
        ("My data\nof 2024\n1 1:2\n", Some(Format::Libsvm)),
        (&format!("# {}\n1,2\n", "heading,".repeat(20_000)), Some(Format::Table)),
    ] {
        assert_eq!(Format::detect(text.as_bytes(), "t").unwrap().0, expected, "{text}");
    }
}
