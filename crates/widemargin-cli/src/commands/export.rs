//! `widemargin export`: writes a model in another program's format, and warns of what differs there.

use anyhow::Result;
use widemargin::{Model, Rule};

use crate::args::{Export, ExportFormat};
use crate::input::load_model;
use crate::output::{files, terminal};

pub fn run(args: &Export) -> Result<()> {
    let destination = files::destination(&args.output, &[&args.model])?;
    let model = load_model(&args.model)?;
    let text = match args.format {
        ExportFormat::Libsvm => model.to_libsvm()?,
    };
    files::save(&destination, text.as_bytes())?;
    if model.schema().is_some() {
        terminal::warn(
            "LIBSVM's model has no columns: it takes the features in the order that `inspect` lists",
        );
    }
    match &model {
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
