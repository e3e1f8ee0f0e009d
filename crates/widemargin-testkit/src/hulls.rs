//! The distance between points of two classes' convex hulls, which bounds the margin.

/// The distance in feature space between two points, each a list of `(row, share)`; `None` unless each
/// is a convex combination of rows with its label, −1 for the first and +1 for the second.
///
/// No hyperplane separates the classes by a wider margin than this. It comes from kernel values, so it
/// is uncertain by about `1e-8 · √K(x, x)`.
pub fn hull_distance(
    kernel: &dyn Fn(usize, usize) -> f64,
    y: &[f64],
    negative: &[(usize, f64)],
    positive: &[(usize, f64)],
) -> Option<f64> {
    let is_in_hull = |point: &[(usize, f64)], label: f64| {
        point.iter().all(|&(row, share)| y.get(row) == Some(&label) && share >= 0.0)
            && (point.iter().map(|(_, share)| share).sum::<f64>() - 1.0).abs() <= 1e-9
    };
    let terms = || negative.iter().chain(positive).map(|&(row, share)| (row, y[row] * share));
    (is_in_hull(negative, -1.0) && is_in_hull(positive, 1.0)).then(|| {
        let square: f64 =
            terms().map(|(i, u)| u * terms().map(|(j, v)| v * kernel(i, j)).sum::<f64>()).sum();
        if square < 0.0 { 0.0 } else { square.sqrt() }
    })
}
