//! Writes a model's scaling as a range file for `svm-scale -r`.
//!
//! That program maps each listed feature's range to −1 … 1, and sets the others to 0. The range `centre ± unit`
//! therefore gives `(x − centre) / unit`, for every kind of scaling.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::write::{Buffer, Real, first_index};
use crate::Error;
use crate::parts::Trained;
use crate::preprocess::Unlisted;

/// A one-class model needs a line for every feature, even if very wide data never had it.
const MAX_KEPT_FEATURES: usize = 1 << 22;

pub(crate) fn write_range(trained: &Trained) -> Result<String, Error> {
    let Some(scaling) = &trained.scaling else {
        return Err(Error::Conflict(
            "the model does not scale its features, so it has no range file",
        ));
    };
    let kept = if trained.unlisted == Unlisted::Kept { scaling.width } else { 0 };
    if kept > MAX_KEPT_FEATURES {
        let reason = format!("its range file would list over {MAX_KEPT_FEATURES} features");
        return Err(Error::Export(reason));
    }
    let unchanged = (0..kept).map(|column| (column, 0.0, 1.0));
    let maps =
        unchanged.chain(scaling.columns()).map(|(column, centre, unit)| (column, (centre, unit)));
    let mut out = Buffer("x\n-1 1\n".into());
    for (column, (centre, unit)) in BTreeMap::from_iter(maps) {
        let (index, least, most) = (column + first_index(trained), centre - unit, centre + unit);
        if index == 0 && centre != 0.0 {
            let reason = "svm-scale does not centre feature 0 in a row that omits it; count the data's indices from 1, or scale by max-abs";
            return Err(Error::Export(reason.into()));
        }
        // svm-scale prints six digits, and the range must not lose more.
        if ((most - least) / unit - 2.0).abs() > 1e-6 {
            let reason = format!("svm-scale cannot compute with the range of feature {index}");
            return Err(Error::Export(reason));
        }
        writeln!(out, "{index} {} {}", Real(least), Real(most)).or(Err(Error::OutOfMemory))?;
    }
    Ok(out.0)
}
