//! Every layout shows the same matrix, and malformed ones are refused.

use widemargin_core::{AsFeatures, DataError, Features, IndexBase, MAX_COLUMNS, Row};

const MATRIX: [[f64; 3]; 3] = [[1.0, 0.0, 2.0], [0.0, 0.0, 0.0], [0.0, -3.0, 4.0]];
const VALUES: [f64; 4] = [1.0, 2.0, -3.0, 4.0];

fn assert_shows_matrix(view: &(impl AsFeatures + ?Sized)) {
    let view = view.as_features().unwrap();
    assert_eq!(view.iter().map(Row::to_vec).collect::<Vec<_>>(), MATRIX);
    assert_eq!([1, 0, 3].map(|j| view.row(2).get(j)), [-3.0, 0.0, 0.0]);
    assert_eq!(view.row(0).dot(view.row(2)), 8.0);
    assert_eq!(view.row(0).squared_distance(view.row(2)), 14.0);
    assert_eq!(view.row(2).squared_distance(Row::dense(&[1.0_f32])), 26.0);
    assert_eq!(view.row(1).squared_distance(Row::dense(&[0.0, 0.0, 0.0, 2.0])), 4.0);
}

#[test]
fn every_layout_shows_the_same_matrix() {
    let single = MATRIX.map(|row| row.map(|x| x as f32));
    assert_shows_matrix(&MATRIX);
    assert_shows_matrix(&single[..]);
    assert_shows_matrix(&MATRIX.map(Vec::from).to_vec());
    assert_shows_matrix(&single.map(Vec::from));
    assert_shows_matrix(&MATRIX.each_ref().map(|row| &row[..]));
    assert_shows_matrix(&single.each_ref().map(|row| &row[..]));
    assert_shows_matrix(&Features::csr(&[0_i32, 2, 2, 4], &[0_i32, 2, 1, 2], &VALUES, 3).unwrap());
    let values = VALUES.map(|x| x as f32);
    assert_shows_matrix(
        &Features::csr(&[0_usize, 2, 2, 4], &[0_i64, 2, 1, 2], &values, 3).unwrap(),
    );
    assert_shows_matrix(&Features::from_fn(3, 3, &|i, j| MATRIX[i][j]).unwrap());
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarray_matrices_are_views_in_either_order() {
    assert_shows_matrix(&ndarray::arr2(&MATRIX));
    assert_shows_matrix(&ndarray::Array2::from_shape_fn((3, 3), |(j, i)| MATRIX[i][j]).t());
}

#[cfg(feature = "faer-0_24")]
#[test]
fn faer_matrices_are_views() {
    let matrix = faer::Mat::from_fn(3, 3, |i, j| MATRIX[i][j]);
    assert_shows_matrix(&matrix);
    assert_shows_matrix(&matrix.as_ref());
}

#[test]
fn malformed_matrices_are_refused() {
    let csr =
        |offsets: &[i32], indices: &[i32]| Features::csr(offsets, indices, &VALUES, 3).unwrap_err();
    for offsets in [&[][..], &[1, 4], &[0, 3], &[0, 5, 4], &[0, -1, 4]] {
        assert_eq!(csr(offsets, &[0, 2, 1, 2]), DataError::Offsets);
    }
    assert_eq!(csr(&[0, 2, 4], &[0, 2, 1]), DataError::Offsets);
    for indices in [[0, 2, 2, 1], [0, 2, 1, 1], [0, 2, 1, 3], [0, 2, 1, -1]] {
        assert_eq!(csr(&[0, 2, 4], &indices), DataError::Indices { row: 1 });
    }
    assert!(matches!(Features::dense(&VALUES, usize::MAX, 2), Err(DataError::Shape { .. })));
    assert!(matches!(Features::dense::<f64>(&[], 0, MAX_COLUMNS + 1), Err(DataError::TooWide(_))));
    assert_eq!(
        [vec![1.0], vec![1.0, 2.0]].as_features().unwrap_err(),
        DataError::Width { row: 1, found: 2, expected: 1 }
    );
    assert!(Row::sparse(&[1_u32, 0], &[1.0, 2.0], 2).is_err());
}

#[test]
fn values_and_widths_are_checked_on_request() {
    let view = [[0.0, 1.0], [2.0, f64::NAN]].as_features().unwrap();
    assert_eq!(view.check_finite(), Err(DataError::NotFinite { row: 1, column: 1 }));
    assert_eq!(view.check_width(3), Err(DataError::Width { row: 0, found: 2, expected: 3 }));
    assert_eq!(view.indexed_from(IndexBase::One).check_width(3), Ok(()));
}

#[test]
fn a_selection_can_be_selected_from() {
    let x = Features::dense(&[1.0, 2.0, 3.0], 3, 1).unwrap();
    let some = x.select(&[2, 2, 0]);
    assert_eq!(some.select(&[2, 1]).iter().map(|row| row.get(0)).collect::<Vec<_>>(), [1.0, 3.0]);
}
