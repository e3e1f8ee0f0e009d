//! LIBSVM's model files: a header of `key values` lines, then `SV`, then a line for each support vector.

mod conventions;
mod header;
mod range;
mod read;
mod write;

pub(super) use self::header::is_model;
pub(crate) use self::range::write_range;
pub(super) use self::read::read;
pub(crate) use self::write::write;
