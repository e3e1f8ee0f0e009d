//! LIBSVM text as people write it.

use std::io::{Read, Write};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use widemargin_io::{Dataset, IndexBase, MAX_INDEX, Reader, write_libsvm};

const CLEAN: &str = "1 1:0.5 3:-2\n-1\n1 2:1000\n";

fn read(bytes: impl AsRef<[u8]>) -> Dataset {
    Reader::new().read(bytes.as_ref(), "data.txt").unwrap()
}

fn rows(data: &Dataset) -> Vec<Vec<f64>> {
    data.features().iter().map(|row| row.to_vec()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_accepted_form_reads_as_the_clean_file() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN,
        "# title\n1 1:0.5 3:-2 # a: note\n-1#\n1 2:1000\n#",
        "1 qid:3 1:0.5 3:-2\n-1 QID:3\n1 qid:4 2:1000\n",
        "\n\n1 1:0.5 3:-2\n \t\n-1\n1 2:1000\n\n",
        "1 1:0.5 3:-2\r\n-1\r\n1 2:1000\r\n",
        "1 1:0.5 3:-2 # old Mac\r-1\r1 2:1000\r",
        "\u{feff}1 1:0.5 3:-2\n-1\n1 2:1000\n",
        "  1\t1:0.5   3:-2 \n-1\t\n1 2:1000",
        "+1 1:.5 3:-2.\n-1.0\n1.0 +2:1E3\n",
        "1 1:0.5 2:0 3:-2\n-1 1:0 2:-0.0\n1 2:1000\n",
        "1 1:  0.5 3: -2\n-1\n1 2:\t1000\n",
        "1 3:-2 1:0.5\n-1\n1 2:1000\n",
        "1 0:0.5 2:-2\n-1\n1 1:1000\n",
    ];
    let two_members = [gzip(&CLEAN.as_bytes()[..9]), gzip(&CLEAN.as_bytes()[9..])].concat();
    let binary = [
        gzip(CLEAN.as_bytes()),
        two_members,
        gzip(&utf16),
        utf16,
        [b"# caf\xe9\n", CLEAN.as_bytes()].concat(),
    ];
    for bytes in texts.map(Vec::from).into_iter().chain(binary) {
        let data = read(&bytes);
        assert_eq!(data.class_labels().unwrap(), [1, -1, 1], "{}", bytes.escape_ascii());
        assert_eq!(
            rows(&data),
            [[0.5, 0.0, -2.0], [0.0; 3], [0.0, 1000.0, 0.0]],
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn every_refusal_names_file_line_and_cause() {
    for (row, cause) in [
        ("1 1:nan", "`1:nan` is not a finite number"),
        ("1 1:-inf", "`1:-inf` is not a finite number"),
        ("1 1:1e999", "`1:1e999` is not a finite number"),
        ("1 1:2x", "`1:2x` is not a finite number"),
        ("1 1:2:3", "`1:2:3` is not a finite number"),
        ("nan 1:1", "the label `nan`"),
        ("my title", "needs a `#`"),
        ("1 2:1 1:3 2:0", "index 2 is repeated"),
        ("1 -1:1", "negative"),
        ("1 1.5:1", "not a whole number"),
        ("1 :1", "not a whole number"),
        ("1 2147483648:1", "above the limit"),
        ("1 99999999999999999999999:1", "above the limit"),
        ("1 1:1 7", "`7` has no colon"),
        ("1 2 1:1", "one label"),
        ("1 1:", "no value"),
        ("1 1: 2:3", "`1:` has no value"),
        ("1 1: x", "`1:x` is not a finite number"),
        ("1 1:0,5", "comma"),
        ("1,2 1:1", "several labels"),
        ("1;1:2;2:3", "CSV"),
        ("1:1 2:1", "no label"),
        ("\x1b[2J 1:1", r"`\u{1b}[2J`"),
        ("BZh91AY&SY", "not text"),
        ("1\0 \x001\0:\x001\0", "not text"),
        ("0.5 1:1", "regression"),
        ("9007199254740993 1:1", "too large"),
    ] {
        let text = format!("# comment\r\n1 1:1\n\n{row}\n1 1:1\n");
        let error =
            Reader::new().read(text.as_bytes(), "data.txt").and_then(|data| data.class_labels());
        let message = error.unwrap_err().to_string();
        assert!(
            message.starts_with("data.txt, line 4: ") && message.contains(cause),
            "{row}: {message}"
        );
    }
}

#[test]
fn empty_cut_and_endless_sources_are_refused() {
    let message =
        |source: &mut dyn Read| Reader::new().read(source, "data.txt").unwrap_err().to_string();
    for text in ["", "\n# nothing\n", "\u{feff}"] {
        assert_eq!(message(&mut text.as_bytes()), "data.txt: there are no data rows");
    }
    let zipped = gzip(CLEAN.as_bytes());
    assert!(message(&mut &zipped[..zipped.len() - 3]).starts_with("data.txt: "));
    assert!(message(&mut std::io::repeat(b'7')).contains("longer than the limit"));
    assert!(
        Reader::new().open("no/such/file").unwrap_err().to_string().starts_with("no/such/file: ")
    );
}

#[test]
fn a_given_index_base_overrides_the_inferred_one() {
    let with_base =
        |text: &str, base| Reader::new().index_base(base).read(text.as_bytes(), "").unwrap();
    assert_eq!(read("1 0:0 2:5").index_base(), IndexBase::Zero);
    assert_eq!(rows(&with_base("1 2:5", IndexBase::Zero)), [[0.0, 0.0, 5.0]]);

    let below_base = with_base("1 0:7 2:5", IndexBase::One);
    assert!(below_base.has_index_below_base());
    assert_eq!(
        below_base.features().row(0).iter().collect::<Vec<_>>(),
        [(1, 5.0), (MAX_INDEX as usize, 7.0)]
    );
}

#[test]
fn rows_to_predict_need_no_label() {
    let data = Reader::new().ignore_labels().read("2:1\n0.5 1:3".as_bytes(), "").unwrap();
    assert_eq!(rows(&data), [[0.0, 1.0], [3.0, 0.0]]);
}

#[test]
fn the_writer_keeps_the_base_and_refuses_what_it_cannot_hold() {
    let (data, mut text) = (read("1 0:0 1:2\n"), Vec::new());
    assert!(write_libsvm(&mut text, &[[f64::NAN]], &[1.0]).is_err());
    assert!(write_libsvm(&mut text, &[[1.0]], &[]).is_err());
    write_libsvm(&mut text, &data, data.labels()).unwrap();
    assert_eq!(text, b"1 0:0 1:2\n");
}

/// The seed is fixed, unless `PROPTEST_RNG_SEED` chooses another.
fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..Default::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn written_numbers_read_back_exactly(table in prop::collection::vec(any::<(f64, [f64; 3])>(), 1..20)) {
        let (labels, x): (Vec<f64>, Vec<[f64; 3]>) = table.into_iter().unzip();
        let mut text = Vec::new();
        write_libsvm(&mut text, &x, &labels).unwrap();
        let data = read(text);
        prop_assert_eq!(data.labels(), labels);
        for (row, expected) in data.features().iter().zip(x) {
            prop_assert_eq!([0, 1, 2].map(|j| row.get(j)), expected);
        }
    }

    #[test]
    fn any_text_gives_finite_rows_or_a_message(text in "([-+01.e: \t\r\n#,]|qid|inf|2147483647){0,30}") {
        match Reader::new().index_base(IndexBase::One).read(text.as_bytes(), "data.txt") {
            Ok(data) => {
                let x = data.features();
                prop_assert!(x.check_finite().is_ok() && data.labels().len() == x.rows());
                prop_assert!(x.iter().all(|row| row.iter().map(|(j, _)| j).chain([x.columns()]).is_sorted_by(|a, b| a < b)));
            }
            Err(error) => prop_assert!(error.to_string().starts_with("data.txt")),
        }
    }
}

#[test]
fn batches_add_up_to_the_whole() {
    let text = "-1 1:2 3:4\n+1 2:1\n".repeat(100_000) + "1 0:5\n";
    for reader in [Reader::new(), Reader::new().index_base(IndexBase::One)] {
        let (whole, mut batches) = (
            reader.read(text.as_bytes(), "").unwrap(),
            reader.batches(text.as_bytes(), "").unwrap(),
        );
        let parts: Vec<_> = batches.by_ref().map(Result::unwrap).collect();
        assert!(parts.len() > 1 && batches.index_base() == whole.index_base());
        assert!(parts.iter().flat_map(|part| part.labels()).eq(whole.labels()));
        let items = parts.iter().flat_map(|part| part.features().iter()).flat_map(|row| row.iter());
        assert!(items.eq(whole.features().iter().flat_map(|row| row.iter())));
    }
    let malformed = text + "1 x\n1 1:1\n";
    let last = Reader::new().batches(malformed.as_bytes(), "").unwrap().last().unwrap();
    assert_eq!(last.unwrap_err().line(), Some(200_002));
}
