//! Means and ratios that are absent where they would divide by zero.

pub(super) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The weighted mean of `(value, weight)`, unless there is no weight.
pub(super) fn mean(terms: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let counted = terms.filter(|&(_, weight)| weight > 0.0);
    let (sum, total) = counted
        .fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + weight * value, total + weight));
    ratio(sum, total)
}

/// The unweighted mean of the values that are present.
pub(crate) fn plain_mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    mean(values.flatten().map(|value| (value, 1.0)))
}

/// The root mean square distance from `centre` of the values that are present.
pub(crate) fn spread(values: impl Iterator<Item = Option<f64>>, centre: f64) -> Option<f64> {
    plain_mean(values.map(|value| Some((value? - centre).powi(2)))).map(f64::sqrt)
}
