//! The generated data that the groups share.

use widemargin_testkit::strategies::{Dataset, Shape};

/// One data set for each of the kernel crate's paths.
pub fn layouts(rows: usize) -> [(&'static str, Dataset); 4] {
    [
        ("narrow", 16, 1.0),
        ("wide", 512, 1.0),
        ("sparse-narrow", 120, 0.1),
        ("sparse-wide", 5000, 0.01),
    ]
    .map(|(name, columns, density)| {
        (name, Dataset::generate(Shape::Overlapping, rows, columns, 2, density, 1))
    })
}
