//! Encodings: Unicode wins, and a legacy one is named, remembered or guessed.

use widemargin_io::{Format, Note, Table, TableReader};

use crate::{new, predicting, rows};

/// `Plzeň` and `Brno`, in windows-1250.
const CITIES: &[u8] = b"city,y\nPlze\xf2,a\nBrno,b\nPlze\xf2,a\n";

fn read(reader: TableReader, bytes: &[u8]) -> Table {
    reader.read(Format::detect(bytes, "t").unwrap().1, "t").unwrap()
}

fn is_guess(note: &Note) -> bool {
    matches!(note, Note::GuessedEncoding(_))
}

#[test]
fn a_legacy_encoding_is_remembered_and_a_guess_is_noted() {
    let training = read(new().encoding("cp1250"), CITIES);
    assert_eq!(training.schema().columns()[0].values().unwrap(), ["Brno", "Plzeň"]);
    assert_eq!(training.schema().encoding(), Some("windows-1250"));
    let utf16: Vec<u8> =
        "\u{feff}city\nPlzeň\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [b"city\nPlze\xf2\n", "city\nPlzeň\n".as_bytes(), &utf16] {
        let table = read(predicting(&training), bytes);
        assert!(rows(&table) == [[0.0, 1.0]] && table.notes().is_empty(), "{:?}", table.notes());
    }
    assert_eq!(
        rows(&read(predicting(&training).encoding("latin1"), b"city\nPlze\xf2\n")),
        [[0.0; 2]]
    );

    let guessed = read(new(), CITIES);
    assert!(guessed.notes().iter().any(is_guess) && !training.notes().iter().any(is_guess));
    assert!(guessed.schema().encoding().is_some());
    let error = new().encoding("czech").read(CITIES, "t").unwrap_err();
    assert!(error.to_string().contains("`czech` is no known encoding"));
}

#[test]
fn unicode_wins_over_a_named_encoding() {
    let reader = || new().encoding("windows-1250");
    let valid = read(reader(), "x,y\n1,Plzeň\n".as_bytes());
    assert_eq!((valid.labels(), valid.schema().encoding()), (&["Plzeň".to_owned()][..], None));
    let marked = read(reader(), b"\xef\xbb\xbfx,y\n1,Plze\xc5\x88\n2,\xf2\n");
    assert_eq!(marked.labels(), ["Plzeň", "\u{fffd}"]);
    assert!(marked.notes().contains(&Note::Undecodable("UTF-8")));
}

#[test]
fn characters_and_line_endings_may_straddle_the_chunks_that_are_read() {
    // The rows' length is odd, so the chunks end at each of their bytes in turn.
    let ascii = b"1,a\r\n".repeat(20_000);
    for (row, encoding) in [("2,表a\r\n".as_bytes(), "utf-8"), (b"2,\x95\x5ca\r\n", "shift_jis")] {
        let row = [&b" "[..1 - row.len() % 2], row].concat();
        let bytes = [b"x,y\r\n", &ascii[..], &row.repeat(70_000)].concat();
        let table = read(new().encoding(encoding), &bytes);
        assert!(
            table.file_rows() == 90_000 && table.labels()[20_000..].iter().all(|it| it == "表a")
        );
        let error = new().read(&[&bytes[..], b"3"].concat()[..], "t").unwrap_err();
        assert_eq!(error.line(), Some(90_002));
    }
}
