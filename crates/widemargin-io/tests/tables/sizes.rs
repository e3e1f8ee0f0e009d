//! Tables of any width and length, and the limits.

use std::fmt::Write;
use std::io::{self, Read};

use proptest::prelude::*;
use proptest::sample::select;
use widemargin_io::{Format, Missing};

use crate::{config, error, names, new, predicting, read, rows};

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn a_clean_table_of_any_shape_reads_back_exactly(
        columns in prop_oneof![1..=4_usize, 5..=1000_usize, 1001..=20_000_usize, Just(20_000)],
        cells in prop_oneof![4 => 1..=2000_usize, 1 => 100_000..=200_000_usize],
        (delimiter, mark) in select(&[(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), (" ", ".")][..]),
        pool in prop::collection::vec((-1000..1000_i32, -1.0..1.0_f64), 97),
        style in 0..4_usize, has_header: bool, has_text_labels: bool,
    ) {
        let spell = |&(whole, real): &(i32, f64)| match style {
            0 => format!("{real}"),
            1 => format!("{real:.4}"),
            2 => format!("{real:.18e}"),
            _ => format!("{}", whole / 11),
        };
        let pool: Vec<(String, f64)> = pool.iter().map(spell).map(|text| (text.replace('.', mark), text.parse().unwrap())).collect();
        let cell = |row: usize, column: usize| &pool[(row * 31 + column) % pool.len()];
        let (count, labels) = ((cells / columns).max(3), if has_text_labels { ["\"a, b\"", "\"c; d\""] } else { ["-1", "1"] });

        let mut text = String::new();
        if has_header {
            (0..columns).for_each(|column| write!(text, "x{column}{delimiter}").unwrap());
            text += "y\n";
        }
        for row in 0..count {
            (0..columns).for_each(|column| text.extend([&cell(row, column).0, delimiter]));
            text.extend([labels[row % 2], "\n"]);
        }

        let (format, source) = Format::detect(text.as_bytes(), "t").unwrap();
        let table = new().read(source, "t").unwrap();
        let expected: Vec<Vec<f64>> = (0..count).map(|row| (0..columns).map(|column| cell(row, column).1).collect()).collect();
        prop_assert!(format == Some(Format::Table) && rows(&table) == expected);
        prop_assert!((0..count).all(|row| table.labels()[row] == labels[row % 2].trim_matches('"')));
        prop_assert!(rows(&read(predicting(&table), &text)) == expected);
    }
}

#[test]
fn a_table_of_one_column_is_read() {
    for text in ["x\n1.5\n-2\n", "1.5\n-2\n"] {
        assert_eq!(rows(&read(new().ignore_labels(), text)), [[1.5], [-2.0]]);
    }
}

#[test]
fn rows_beyond_the_sample_still_decide_types_and_decimal_marks() {
    const EARLY: usize = 3000;
    let table = |early: &dyn Fn(usize) -> String, late: &str| {
        let text: String = (0..EARLY).map(|row| early(row) + "\n").collect();
        read(new().missing(Missing::Mean), &(text + late))
    };
    // Codes keep their spelling, although the words that make their column text come after them.
    let codes = table(&|row| format!("0{}.50,a", row % 3), &"u,b\nv,b\n".repeat(EARLY));
    assert_eq!(
        codes.schema().columns()[0].values().unwrap(),
        ["00.50", "01.50", "02.50", "u", "v"]
    );
    let floats = |row: usize| String::from_iter((0..700).map(|j| format!("{j}.{row}5,")));
    let line =
        |row: usize| format!("{}{},a\n", floats(row), ["01", "02", "u", "u", "u"][row / 200]);
    let wide = read(new(), &String::from_iter((0..1000).map(line)));
    assert_eq!(wide.schema().columns()[700].values().unwrap(), ["01", "02", "u"]);
    let grams = table(&|row| format!("{}.{:03};a", 1 + row / 1000, row % 1000), "0,5;b\n");
    assert!(rows(&grams)[..EARLY].concat().into_iter().eq((1000..4000).map(f64::from)));
    let sparse = table(&|row| format!("{row}.5,,a"), "1,7,b\n");
    assert_eq!(names(&sparse), ["column 1", "column 2"]);
    let targets = table(&|row| format!("1,{row}.50"), "");
    assert_eq!(
        (targets.labels()[2999].as_str(), targets.targets().unwrap()[2999]),
        ("2999.50", 2999.5)
    );

    let text = format!("x,y\n{}\n\"3\n\",a\nNA,b\noops,a\n", "1,a\n".repeat(EARLY));
    assert!(error(new().missing(Missing::Drop), &text).contains("line 3006: the column `x`"));
}

#[test]
fn a_missing_text_may_give_more_values_than_its_row_has_cells() {
    let table = read(new().missing(Missing::Mean), "k,y\n?,p\n?,p\na,q\nb,p\nc,q\nd,p\n?,q\n");
    let one_hot = |k| (0..4).map(|j| f64::from(j == k)).collect();
    let mean = || vec![0.25; 4];
    assert_eq!(
        rows(&table),
        [mean(), mean(), one_hot(0), one_hot(1), one_hot(2), one_hot(3), mean()]
    );
}

/// A text that goes on for ever.
struct Endless(Vec<u8>, usize);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (&self.0[self.1..]).read(buffer)?;
        self.1 = (self.1 + len) % self.0.len();
        Ok(len)
    }
}

#[test]
fn an_endless_row_is_refused_at_its_limit() {
    for (start, repeated, expected) in [
        ("", ",".repeat(4096), "1048576 columns"),
        ("", "7".repeat(4096), "cell is longer than the limit of 16 MiB"),
        ("3,\"", "a,b\n".repeat(1024), "is a quotation mark never closed?"),
        ("", "7".repeat(4096) + ",", "row is longer than the limit of 32 MiB"),
    ] {
        let head = format!("x,y\n1,a\n2,b\n{start}");
        let source = head.as_bytes().chain(Endless(repeated.into(), 0));
        let message = new().read(source, "t").unwrap_err().to_string();
        assert!(message.starts_with("t, line 4: ") && message.contains(expected), "{message}");
    }
}
