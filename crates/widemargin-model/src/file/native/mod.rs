//! Our own model files, which `docs/model-format.md` specifies.

mod columns;
mod container;
mod description;
mod tensors;

use self::container::{Reader, Writer};
use self::description::Description;
use crate::file::validation::{corrupt, require};
use crate::parts::Trained;
use crate::preprocess::Unlisted;
use crate::{Error, Kernel, Label};

pub(crate) fn write(labels: &[Label], trained: &Trained) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::default();
    tensors::write(trained, &mut writer);
    trained.scaling.iter().for_each(|scaling| columns::write_scaling(scaling, &mut writer));
    writer.finish(&Description::new(trained, labels))
}

pub(super) fn read(bytes: &[u8], custom: Option<Kernel>) -> Result<(Vec<Label>, Trained), Error> {
    let (reader, json) = Reader::open(bytes)?;
    let mut description: Description = serde_json::from_value(json).map_err(corrupt)?;
    if let Some(name) = description.required.iter().find(|name| !reader.has(name)) {
        return Err(corrupt(format_args!("it lacks `{name}`, so it is damaged")));
    }
    let (kind, kernel, multiclass) =
        (description.kind()?, description.kernel(custom)?, description.multiclass()?);
    let (labels, fits) = (description.classes(kind)?, tensors::read_fits(&reader)?);
    let machines = if kind.is_classification() { multiclass.machines(labels.len()) } else { 1 };
    require(fits.len() == machines, "the number of machines does not fit its kind and classes")?;
    require(description.tolerance > 0.0, "the tolerance is not positive")?;

    let (width, family) = (description.features()?, kernel.family());
    let support = tensors::read_support(&reader, width, machines, family)?;
    let scaling =
        description.scale.as_ref().map(|name| columns::read_scaling(&reader, name, width, family));
    let trained = Trained {
        objective: description.objective(kind)?,
        tolerance: description.tolerance,
        multiclass,
        rule: description.rule(labels.len(), multiclass)?,
        index_base: description.index_base()?,
        schema: description.schema.take().map(|schema| schema.read(width)).transpose()?,
        scaling: scaling.transpose()?,
        unlisted: if description.keeps_unlisted { Unlisted::Kept } else { Unlisted::Zeroed },
        is_limited_by_rounding: description.limited_by_rounding,
        is_open_ended: description.open_ended,
        calibration: tensors::read_calibration(&reader, kind, machines)?,
        ..Trained::new(kind, kernel, support, fits)
    };
    Ok((labels, trained))
}
