//! How a model file's description stores the schema of a table.

use serde::{Deserialize, Serialize};
use widemargin_core::{Column, Missing, Schema};

use crate::Error;
use crate::file::validation::{by_name, require_some};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredSchema {
    columns: Vec<StoredColumn>,
    label: Option<String>,
    missing: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    missing_markers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredColumn {
    name: String,
    values: Option<Vec<String>>,
    means: Vec<f64>,
}

impl StoredSchema {
    pub(super) fn new(schema: &Schema) -> Self {
        let column = |column: &Column| StoredColumn {
            name: column.name().to_owned(),
            values: column.values().map(<[_]>::to_vec),
            means: column.means().to_vec(),
        };
        Self {
            columns: schema.columns().iter().map(column).collect(),
            label: schema.label().map(String::from),
            missing: schema.missing().name().to_owned(),
            missing_markers: schema.missing_markers().map(<[_]>::to_vec),
            encoding: schema.encoding().map(String::from),
        }
    }

    pub(super) fn read(self, width: usize) -> Result<Schema, Error> {
        let column = |StoredColumn { name, values, means }| {
            let Some(values) = values else {
                return (means.len() == 1).then(|| Column::numeric(name, means[0]));
            };
            let is_valid = values.len() == means.len() && values.is_sorted_by(|a, b| a < b);
            is_valid.then(|| Column::text(name, values.into_iter().zip(means)))
        };
        let columns: Option<Vec<Column>> = self.columns.into_iter().map(column).collect();
        let policies = [Missing::Refuse, Missing::Drop, Missing::Mean];
        let missing = by_name(&policies, Missing::name, &self.missing, "policy").ok();
        let schema = columns.zip(missing).map(|(columns, missing)| {
            Schema::new(columns, self.label, missing).of_file(self.encoding, self.missing_markers)
        });
        let schema = schema.filter(|schema| schema.features().count() == width);
        require_some(schema, "its schema is malformed, or does not fit its features")
    }
}
