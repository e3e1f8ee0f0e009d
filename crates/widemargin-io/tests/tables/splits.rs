//! Splitting a table gives what two files would: one to train on, and one read by its schema.

use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use widemargin_io::{Missing, TableReader};

use super::{config, predicting, read, rows};

fn line() -> impl Strategy<Value = String> {
    let home = select(&["north", "south", "east", "west", "isle"][..]);
    (weighted(0.8, -9..9_i32), weighted(0.8, home), 1..4).prop_map(|(mass, home, weight)| {
        let mass = mass.map_or("NA".to_owned(), |it| it.to_string());
        format!("{mass},{},{weight},k{weight}\n", home.unwrap_or("NA"))
    })
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn the_test_rows_shape_nothing(mut lines in prop::collection::vec((line(), any::<bool>()), 0..14)) {
        lines.extend([("5,north,1,k1\n".into(), false), ("900,moon,2,k9\n".into(), true), ("1,south,2,k2\n".into(), false)]);
        let part = |is_test| Vec::from_iter((0..lines.len()).filter(|&row| lines[row].1 == is_test));
        let file = |rows: &[usize]| rows.iter().fold("mass,home,w,kind\n".to_owned(), |text, &row| text + &lines[row].0);
        let reader = || TableReader::new().missing(Missing::Mean).weight("w");

        let whole = read(reader(), &file(&Vec::from_iter(0..lines.len())));
        let (training, test) = whole.split(&part(false), &part(true)).unwrap();
        let alone = read(reader(), &file(&part(false)));
        let later = read(predicting(&alone), &file(&part(true)));
        prop_assert!(training.schema().features().eq(alone.schema().features()));
        prop_assert_eq!((training.labels(), training.weights()), (alone.labels(), alone.weights()));
        for (found, expected) in [(&training, &alone), (&test, &later)] {
            let [found, expected] = [found, expected].map(|table| rows(table).concat());
            prop_assert_eq!(found.len(), expected.len());
            prop_assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?} {expected:?}");
        }
    }
}

#[test]
fn a_column_that_only_the_test_rows_fill_is_refused() {
    let table = read(TableReader::new().missing(Missing::Mean), "a,b,kind\n1,NA,x\n2,3,y\n");
    assert!(table.split(&[0], &[1]).unwrap_err().to_string().contains("`b`"));
}
