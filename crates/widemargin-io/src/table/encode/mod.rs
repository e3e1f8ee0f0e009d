//! Stage 4: turns the parsed cells into a schema, features and labels.

mod features;
mod labels;
mod missing;
mod schema;
mod warnings;

pub(super) use features::features;
pub(super) use labels::{LabelColumn, groups, label_ids, labels, weights};
pub(super) use missing::drop_incomplete_rows;
pub(super) use schema::learn_schema;
