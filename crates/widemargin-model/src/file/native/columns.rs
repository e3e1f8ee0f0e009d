//! How a model file stores the schema and the scaling of the columns.

use serde::{Deserialize, Serialize};
use widemargin_core::{Column, Missing, Schema};
use widemargin_kernel::Family;

use super::container::{Reader, Writer};
use crate::file::validation::{by_name, require, require_some};
use crate::{Error, Scale, Scaling};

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
        let column = |StoredColumn { name, values, means }| match (values, &means[..]) {
            (None, &[mean]) => Some(Column::numeric(name, mean)),
            (Some(values), _)
                if values.len() == means.len() && values.is_sorted_by(|a, b| a < b) =>
            {
                Some(Column::text(name, values.into_iter().zip(means)))
            }
            _ => None,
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

pub(super) fn write_scaling(scaling: &Scaling, writer: &mut Writer) {
    writer.add("scaling.columns", scaling.listed.iter().copied());
    writer.add("scaling.centres", scaling.centres.iter().copied());
    writer.add("scaling.units", scaling.units.iter().copied());
}

pub(super) fn read_scaling(
    reader: &Reader<'_>,
    name: &str,
    width: usize,
    family: Family,
) -> Result<Scaling, Error> {
    let scales = [Scale::Standard, Scale::MinMax, Scale::MaxAbs];
    let scale = by_name(&scales, Scale::name, name, "scaling")?;
    let listed: Vec<u32> = reader.get("scaling.columns")?;
    let centres: Vec<f64> = reader.get("scaling.centres")?;
    let units: Vec<f64> = reader.get("scaling.units")?;
    let is_centre = |&x: &f64| if scale == Scale::MaxAbs { x == 0.0 } else { x.is_finite() };
    let is_valid = family != Family::Precomputed
        && [centres.len(), units.len()] == [listed.len(); 2]
        && listed.is_sorted_by(|a, b| a < b)
        && listed.last().is_none_or(|&last| (last as usize) < width)
        && centres.iter().all(is_centre)
        && units.iter().all(|unit| *unit > 0.0 && unit.is_finite());
    require(is_valid, "its scaling is out of range, or does not fit its features")?;
    Ok(Scaling { scale, width, listed, centres, units })
}
