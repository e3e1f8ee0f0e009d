//! Stage 2: infers from the first rows whatever the caller has not said about the table.

mod dialect;
mod header;
mod headings;
mod hints;
mod roles;

pub(super) use dialect::infer_dialect;
pub(super) use headings::Headings;
pub(super) use hints::Hints;
pub(super) use roles::ColumnRoles;
