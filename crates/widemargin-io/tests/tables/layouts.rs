//! The layouts that pandas, NumPy, R, Weka and UCI write.

use widemargin_io::{Column, Missing, Note, Reader, Schema};

use crate::{error, names, new, predicting, read, rows};

const X: [[f64; 2]; 4] = [[0.5, 12.5], [10.25, 3.5], [1.5, 110.5], [9.75, 4.5]];

/// The rows of `X` with the labels 0, 1, 0, 1, each written by filling `{i}`, `{a}`, `{b}` and `{y}` into `form`.
fn body(form: &str) -> String {
    let line = |(i, [a, b]): (usize, [f64; 2])| {
        let cells = [("{i}", i as f64), ("{a}", a), ("{b}", b), ("{y}", (i % 2) as f64)];
        cells.iter().fold(format!("{form}\n"), |line, (key, x)| line.replace(key, &x.to_string()))
    };
    X.into_iter().enumerate().map(line).collect()
}

#[test]
fn each_program_s_layout_gives_the_same_rows() {
    const UNNAMED: [&str; 2] = ["column 1", "column 2"];
    for (header, form, headings) in [
        // pandas
        ("0,1,target", "{a},{b},{y}", ["0", "1"]),
        ("0,1,2", "{a},{b},{y}", ["0", "1"]),
        (",0,1,2", "{i},{a},{b},{y}", ["0", "1"]),
        (",0,1,target", "{i},{a},{b},{y}", ["0", "1"]),
        (",a,b,y", "row no. {i},{a},{b},{y}", ["a", "b"]),
        // NumPy
        ("# a,b,y", "{a},{b},{y}", ["a", "b"]),
        ("# a b y", "{a}e+00 {b}e+00 {y}", ["a", "b"]),
        ("# a\tb\ty", "{a}\t{b}\t{y}", ["a", "b"]),
        ("# made in 2024 by one of our scripts", "{a} {b} {y}", UNNAMED),
        ("#", "{a} {b} {y}", UNNAMED),
        ("#", "{a},{b},{y}", UNNAMED),
        ("# of rooms,b,y", "{a},{b},{y}", ["# of rooms", "b"]),
        // R
        ("\"a\"\t\"b\"\t\"y\"", "\"{i}\"\t{a}\t{b}\t\"{y}\"", ["a", "b"]),
        ("\"a\" \"b, mm\" \"y\"", "\"car, no. {i}\" {a} {b} \"{y}\"", ["a", "b, mm"]),
        ("a b y", "{i} {a} {b} {y}", ["a", "b"]),
        ("Our cars\na;b;y", "{i};{a};{b};{y}", ["a", "b"]),
        // Weka
        ("'a','b c',y", "'{a}',{b},'{y}'", ["a", "b c"]),
        (r"'a, mm','Jo\'s',y", "{a},{b},{y}", ["a, mm", "Jo's"]),
        // UCI
        ("", "  {a}   {b}  {y} ", UNNAMED),
        ("", "{a}   {b}\t{y}", UNNAMED),
        ("", "{a}, {b}, {y}", UNNAMED),
        ("Our small set", "{a},\t{b},\t{y}", UNNAMED),
    ] {
        let text = format!("{header}\n{}", body(form));
        let table = read(new(), &text);
        assert_eq!(
            (rows(&table), names(&table)),
            (X.map(Vec::from).into(), headings.into()),
            "{text}"
        );
        assert_eq!(table.class_labels().unwrap(), [0, 1, 0, 1], "{text}");
        assert!(!table.notes().iter().any(Note::is_warning), "{text}");
        assert_eq!(rows(&read(predicting(&table), &text)), X, "{text}");
    }
}

#[test]
fn runs_of_spaces_are_one_delimiter_unless_each_separates_a_cell() {
    let aligned = " 0.50   12.0  0\n10.25    3.5  1\n 1.00  110.0  0\n";
    for reader in [new(), new().delimiter(b' ')] {
        assert_eq!(rows(&read(reader, aligned)), [[0.5, 12.0], [10.25, 3.5], [1.0, 110.0]]);
    }
    assert_eq!(read(new(), "1\t2\t0\n3\t\t4\t1\n5\t6\t0\n").labels(), ["0", "1", "0"]);
    let gaps = read(new().delimiter(b' ').missing(Missing::Mean), "a b y\n1  0\n3 4 1\n");
    assert_eq!(rows(&gaps), [[1.0, 4.0], [3.0, 4.0]]);
    assert!(error(new(), "1 2 0\n3 4\n5 6 0\n7 8 1\n").contains("line 2: this row has 2 cells"));

    assert_eq!(rows(&read(new().ignore_labels(), "mass\n1 234\n5 678\n")), [[1234.0], [5678.0]]);
    let colours = [[100.0, 100.0, 200.0], [255.0, 128.0, 100.0]];
    for text in ["r g b\n100 100 200\n255 128 100\n", "100 100 200\n255 128 100\n"] {
        assert_eq!(rows(&read(new().ignore_labels(), text)), colours);
    }
    let pair = read(new(), "a,b,y\n1,2,p\n3,4,q\n");
    assert_eq!(rows(&read(predicting(&pair), "1 200\n5 500\n")), [[1.0, 200.0], [5.0, 500.0]]);
    let sizes = read(new(), "x,size,y\n8,1  2,a\n9,3  4,b\n");
    assert_eq!(
        rows(&read(predicting(&sizes), "7\t3  4\n6\t1  2\n")),
        [[7.0, 0.0, 1.0], [6.0, 1.0, 0.0]]
    );
    let cities = read(new(), "city,y\nNew York 1,a\nLos Angeles 2,b\nNew York 1,a\n");
    assert_eq!(rows(&read(predicting(&cities), "New York 1\n")), [[0.0, 1.0]]);
}

#[test]
fn a_row_of_0_1_2_is_a_header_unless_it_could_be_data() {
    for text in
        ["0,1,a\n1,0,b\n1,1,a\n", "0,1,2\n3,4,5\n6,7,8\n", "0,1\n0.5,0\n0.7,1\n", "0,a\n1,b\n2,c\n"]
    {
        assert_eq!(read(new(), text).file_rows(), 3, "{text}");
    }
    let numbered = read(new(), &format!("0,1,target\n{}", body("{a},{b},c{y}")));
    assert_eq!((rows(&numbered), names(&numbered)), (X.map(Vec::from).into(), vec!["0", "1"]));
    let counts = read(new(), "0,1,target\n3,4,a\n5,6,b\n7,8,a\n9,1,b\n2,3,a\n");
    assert_eq!(counts.labels(), ["a", "b", "a", "b", "a"]);
    assert_eq!(read(predicting(&numbered), "5,5\n1,0\n0,1\n7,7\n").file_rows(), 4);
    assert_eq!(rows(&read(predicting(&numbered), "0,1\n5,6\n")), [[5.0, 6.0]]);
    assert_eq!(rows(&read(predicting(&numbered), "1,0\n5,6\n")), [[6.0, 5.0]]);
    let cosines = "0,1\n0.1,0.995\n0.2,0.98\n";
    let named = read(new(), "a,b,y\n1,2,p\n3,4,q\n");
    assert_eq!([new(), predicting(&named)].map(|reader| read(reader, cosines).file_rows()), [3; 2]);
    let whole = read(new(), &format!("0,1,2\n{}", "3,4,0\n5,6,1\n".repeat(3)));
    assert!(whole.file_rows() == 6 && whole.notes().contains(&Note::NumbersAsHeader));
    let joined = format!("0,1,2,3,0\n{}", body("{a},{b},{a},{b},{y}"));
    assert!(error(new(), &joined).contains("two columns are called `0`"));
}

#[test]
fn an_index_is_left_out_even_if_it_repeats() {
    let first = |index: [&str; 6]| {
        let lines = index.iter().zip(0..).map(|(name, k)| format!("{name},{k}.5,{}\n", k % 2));
        names(&read(new(), &format!(",x,y\n{}", lines.collect::<String>())))[0].to_owned()
    };
    assert_eq!(first(["0", "1", "2", "0", "1", "2"]), "x");
    assert_eq!(first(["4", "0", "4", "2", "5", "2"]), "x");
    assert_eq!(first(["0", "1", "1", "0", "0", "1"]), "column 1");
    assert_eq!(first(["25", "31", "47", "25", "31", "60"]), "x");
    assert_eq!(first(["u", "v", "w", "u", "v", "w"]), "x");
    assert_eq!(first(["u", "v", "v", "u", "v", "u"]), "column 1");
    // A short header is not read as R's if the first column holds measurements.
    assert!(error(new(), "x,y\n1.5,2,a\n2.5,3,b\n3.5,1,a\n").contains("this row has"));

    assert!(error(new(), "Sales,2020\n1,2,a\n2,3,b\n3,1,a\n").contains("this row has"));
    let pair = read(new(), "a,b,y\n1,2,p\n3,4,q\n");
    assert!(error(predicting(&pair), "a,b\n5,1,0\n").contains("this row has"));
    assert_eq!(read(predicting(&pair), "a,b\n1,1,0\n2,6,1\n").notes(), [Note::RowNames]);

    let single = read(new(), "x,y\n1.5,a\n2.5,b\n");
    for text in [",x\n0,7.5\n1,8.5\n2,9.5\n", "\"x\"\n\"1\" 7.5\n\"2\" 8.5\n\"3\" 9.5\n"] {
        assert_eq!(rows(&read(predicting(&single), text)), [[7.5], [8.5], [9.5]], "{text}");
    }
}

#[test]
fn a_schema_whose_names_kept_their_quotes_or_hash_still_matches() {
    let quoted = Column::text("'c'", ["'1'", "'?'"].map(|value| (value.to_owned(), 0.5)));
    let schema = Schema::new([Column::numeric("# a", 0.0), quoted], None, Missing::Refuse);
    for text in ["# a,'c'\n5,'1'\n6,'?'\n", "'c',a\n'1',5\n'?',6\n"] {
        let table = read(new().schema(&schema).ignore_labels(), text);
        assert_eq!(rows(&table), [[5.0, 1.0, 0.0], [6.0, 0.0, 1.0]]);
    }
    assert_eq!(names(&read(new().ignore("# a"), "# a,b,y\n1,2,0\n")), ["b"]);

    let columns = ["column 1", "column 2"].map(|name| Column::numeric(name, 0.0));
    let schema = Schema::new(columns, Some("column 3".into()), Missing::Refuse);
    let text = format!("0,1,target\n{}", body("{a},{b},c{y}"));
    assert_eq!(rows(&read(new().schema(&schema).ignore_labels(), &text))[1..], X);
}

#[test]
fn only_a_pair_of_single_quotes_around_a_cell_is_taken_away() {
    let labels = ["'tis", "'twas", "5'", "'a' or 'b'", "'007"];
    let text: String = labels.iter().map(|label| format!("1,{label}\n")).collect();
    assert_eq!(read(new(), &text).labels(), labels);
    assert_eq!(read(new(), "x,y\n1,\"'a'\"\n2,'b'\n").labels(), ["'a'", "b"]);
    assert_eq!(read(new().label("'the y'"), "'the y',x\na,1\nb,2\n").labels(), ["a", "b"]);
    assert_eq!(read(new().delimiter(b'\''), "'x'y\n'1'a\n'2'b\n").labels(), ["a", "b"]);
    assert_eq!(read(new(), "x,y\n1,'a, b'\n2,'c, d'\n").labels(), ["a, b", "c, d"]);
}

#[test]
fn neither_a_title_nor_the_spaces_in_a_text_pass_for_the_delimiter() {
    let titled = read(new(), "Report, 2024\n6,5\t-7,25\ta, b\n2,5\t7,75\tc, d\n1,5\t3,25\ta, b\n");
    assert_eq!(rows(&titled), [[6.5, -7.25], [2.5, 7.75], [1.5, 3.25]]);
    let text = "city\nRio de Janeiro\nOslo\nRio de Janeiro\nSalt Lake City\n";
    assert_eq!(names(&read(new().ignore_labels(), text)), ["city"]);
}

#[test]
fn the_schema_s_headings_settle_the_delimiter() {
    let training = read(new(), "a,b,y\n1,2,p\n3,4,q\n");
    let text = "a|b|note; or; two\n1|2|u; v; w\n3|4|u; v; w\n";
    assert_eq!(rows(&read(predicting(&training), text)), [[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!(rows(&read(predicting(&training), "b a\n2 1\n")), [[1.0, 2.0]]);
}

#[test]
fn the_missing_markers_can_be_listed_and_are_remembered() {
    let text = "\"region\",x,\"y\"\n\"EU\",1,\"a\"\n\"NA\",-,\"NA\"\n\"NA\",3,\"a\"\n";
    assert!(
        error(new(), text).contains("line 3: this row's cell in the column `region` is missing")
    );
    let table = read(new().missing_markers(["-"]).missing(Missing::Mean), text);
    assert_eq!(rows(&table), [[1.0, 0.0, 1.0], [0.0, 1.0, 2.0], [0.0, 1.0, 3.0]]);
    let again = read(new().schema(table.schema()), text);
    assert_eq!(
        (rows(&again), again.labels()),
        (rows(&table), &["a", "NA", "a"].map(String::from)[..])
    );
    assert!(error(new().missing_markers([""; 0]), "x,y\n1,a\n,b\n").contains("is missing"));
    assert!(error(new().missing_markers(["-999"]), text).contains("`-999` is a number"));
}

#[test]
fn a_later_file_without_a_header_says_how_it_was_read() {
    let training = read(new().ignore("1"), "1,5,6,0\n2,7,8,1\n");
    let reading = |reader, text| {
        let table = read(reader, text);
        let note = table.notes().iter().find(|note| matches!(note, Note::ByPosition { .. }));
        (rows(&table).concat(), note.map(|note| (note.to_string(), note.is_warning())))
    };
    let note = |columns: &str, is_warning| {
        Some((
            format!("the columns go by position, and the features are in columns {columns}"),
            is_warning,
        ))
    };
    let ambiguous = "2 to 3, as in training; that is wrong if the last one is the label";
    assert_eq!(reading(predicting(&training), "5,6\n"), (vec![5.0, 6.0], None));
    assert_eq!(
        reading(predicting(&training), "1,5,6,0\n"),
        (vec![5.0, 6.0], note("2 to 3", false))
    );
    assert_eq!(reading(predicting(&training), "5,6,0\n"), (vec![6.0, 0.0], note(ambiguous, true)));
    for reader in [predicting(&training).label("3"), new().schema(training.schema())] {
        assert_eq!(reading(reader, "5,6,0\n"), (vec![5.0, 6.0], note("1 to 2", false)));
    }
}

#[test]
fn other_formats_are_named_by_both_readers() {
    let arff = "% Weather\n@RELATION w\n@attribute x numeric\n@attribute z numeric\n@attribute y {a,b,c}\n@data\n1,2,a\n3,4,b\n5,6,c\n7,8,a\n";
    for (bytes, expected) in [
        (
            arff.as_bytes(),
            "ARFF; save it as CSV, or skip the lines down to `@data`, which is line 6,",
        ),
        (b"PK\x03\x04\x14\0", "Excel workbook (.xlsx)"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel workbook (.xls)"),
        (b"PAR1\x15\x04", "Parquet; save it as CSV"),
    ] {
        for error in
            [new().read(bytes, "t").unwrap_err(), Reader::new().read(bytes, "t").unwrap_err()]
        {
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
    assert_eq!(read(new().skip_lines(6), arff).labels(), ["a", "b", "c", "a"]);
    assert_eq!(names(&read(new(), "PAR1,y\n1,a\n")), ["PAR1"]);
}
