//! Writes LIBSVM text.

use std::fmt;
use std::io::{self, BufWriter, Write};

use widemargin_core::{AsFeatures, IndexBase};

use crate::MAX_INDEX;

/// Writes LIBSVM text whose numbers read back exactly. Zeros are left out. Indices count from 1,
/// unless `x` was read from a file that counts from 0.
///
/// What the format cannot hold is refused as [`io::ErrorKind::InvalidInput`], before anything is
/// written.
pub fn write_libsvm(
    out: impl Write,
    x: &(impl AsFeatures + ?Sized),
    labels: &[f64],
) -> io::Result<()> {
    let invalid =
        |cause: &dyn fmt::Display| io::Error::new(io::ErrorKind::InvalidInput, cause.to_string());
    let x = x.as_features().map_err(|error| invalid(&error))?;
    x.check_finite().map_err(|error| invalid(&error))?;
    if labels.len() != x.rows() || !labels.iter().all(|label| label.is_finite()) {
        return Err(invalid(&"there must be one finite label for each row"));
    }
    let base = x.index_base().unwrap_or(IndexBase::One) as usize;
    if x.columns() + base > MAX_INDEX as usize + 1 {
        return Err(invalid(&format_args!("the last column's index would be above {MAX_INDEX}")));
    }

    let mut out = BufWriter::new(out);
    for (i, (row, &label)) in x.iter().zip(labels).enumerate() {
        write!(out, "{}", ExactNumber(label))?;
        // A reader counts from 0 only if that index occurs, so write it even if its value is zero.
        if base == 0 && i == 0 && row.get(0) == 0.0 {
            write!(out, " 0:0")?;
        }
        for (column, value) in row.iter().filter(|&(_, value)| value != 0.0) {
            write!(out, " {}:{}", column + base, ExactNumber(value))?;
        }
        writeln!(out)?;
    }
    out.flush()
}

/// Prints the fewest digits that read back exactly, with an exponent only for very small and very large values.
struct ExactNumber(f64);

impl fmt::Display for ExactNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value) = *self;
        let is_moderate = value == 0.0 || (1e-5..1e16).contains(&value.abs());
        if is_moderate { write!(f, "{value}") } else { write!(f, "{value:e}") }
    }
}
