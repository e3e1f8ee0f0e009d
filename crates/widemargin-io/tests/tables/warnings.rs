//! Columns that should not be features get a warning, and ordinary ones get none.

use widemargin_io::{Note, TableReader};

use crate::{new, read};

/// Gives a column's cell from the row's number.
type Cells = fn(usize) -> usize;

/// The warnings for 120 rows whose first column has this heading and these cells.
fn warnings(reader: TableReader, heading: &str, cell: Cells) -> Vec<Note> {
    let line = |row| format!("{},{},{}\n", cell(row), row % 4, ["a", "b"][row / 60]);
    let table =
        read(reader, &format!("{heading},x,kind\n{}", (0..120).map(line).collect::<String>()));
    table.notes().iter().filter(|note| note.is_warning()).cloned().collect()
}

#[test]
fn a_column_of_ids_gets_a_warning() {
    let ids: [(&str, Cells); 5] = [
        ("Id", |row| row + 1),
        ("Unnamed: 0", |row| row),
        ("shuffled", |row| 5000 + row * 37 % 120),
        ("sampled", |row| row * 37 % 151),
        ("patient_id", |row| 842_302 + row.min(110) * 9973),
    ];
    for (heading, cell) in ids {
        assert_eq!(warnings(new(), heading, cell), [Note::Id(heading.into())]);
        assert_eq!(warnings(new().ignore(heading), heading, cell), []);
    }
    let measurements: [(&str, Cells); 5] = [
        ("PAID", |row| row * 37 % 100 * 91),
        ("age", |row| row * 37 % 90),
        ("income", |row| row * 9973),
        ("year", |row| 1900 + row),
        ("region_id", |row| row % 7),
    ];
    for (heading, cell) in measurements {
        assert_eq!(warnings(new(), heading, cell), [], "{heading}");
    }
    let heights: String = (58..73).map(|inches| format!("{inches},{},a\n", inches % 4)).collect();
    assert!(!read(new(), &heights).notes().iter().any(Note::is_warning));
    assert_eq!(warnings(new().ignore("x"), "dose", |row| row), []);
}
