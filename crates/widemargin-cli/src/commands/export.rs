//! `widemargin export`: writes a model in another program's format, and warns of what differs there.

use anyhow::{Result, bail, ensure};
use widemargin::{Destination, Model, Rule};

use crate::args::{Export, ExportFormat, Precision};
use crate::input::load_model;
use crate::output::{files, terminal};

pub fn run(args: &Export) -> Result<()> {
    let is_onnx = args.format == ExportFormat::Onnx;
    ensure!(is_onnx || args.precision.is_none(), "--precision needs --format onnx");
    ensure!(
        !is_onnx || args.range.is_none(),
        "--range needs --format libsvm: an ONNX graph scales the features itself"
    );
    let destination = files::destination(&args.output, &[&args.model])?;
    let range = args.range.as_ref().map(|path| files::destination(path, &[&args.model]));
    let (range, model) = (range.transpose()?, load_model(&args.model)?);
    match (args.format, args.precision) {
        (ExportFormat::Libsvm, _) => save_libsvm(&model, &destination, range.as_ref()),
        (ExportFormat::Onnx, Some(Precision::F32)) => {
            files::save(&destination, &model.to_onnx_f32()?)
        }
        (ExportFormat::Onnx, _) => files::save(&destination, &model.to_onnx()?),
    }
}

fn save_libsvm(
    model: &Model,
    destination: &Destination,
    range: Option<&Destination>,
) -> Result<()> {
    match range {
        Some(range) if files::are_same(range.path(), destination.path()) => {
            bail!("-o and --range name the same file")
        }
        Some(range) => {
            let (text, ranges) = model.to_libsvm_with_range()?;
            files::save_all(&[(destination, text.as_bytes()), (range, ranges.as_bytes())])?;
        }
        None if model.scaling().is_some() => {
            // Whatever else the format cannot hold comes first.
            model.to_libsvm_with_range()?;
            bail!(
                "the model scales its features, so add --range FILE for `svm-scale -r`, or use --format onnx"
            )
        }
        None => files::save(destination, model.to_libsvm()?.as_bytes())?,
    }
    if model.schema().is_some() {
        terminal::warn(
            "LIBSVM's model has no columns: it takes the features in the order that `inspect` lists",
        );
    }
    match model {
        Model::Classifier(_) if *model.rule() != Rule::Native => {}
        Model::Classifier(_) if model.has_probabilities() => terminal::warn(
            "LIBSVM picks the most probable class, as this model does, only under `svm-predict -b 1`",
        ),
        Model::Classifier(classifier) if classifier.classes().len() > 2 => terminal::warn(
            "LIBSVM gives tied votes to the least label, where this model looks at the decision values",
        ),
        _ => {}
    }
    Ok(())
}
