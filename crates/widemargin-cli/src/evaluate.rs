//! `widemargin evaluate`

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use widemargin::io::Reader;
use widemargin::{Label, MAX_CLASSES, Model};

use crate::args::Evaluate;
use crate::confusion::Confusion;
use crate::residuals::Residuals;
use crate::{files, terminal};

pub fn run(args: &Evaluate) -> Result<()> {
    let model = files::load_model(&args.model)?;
    let data = files::read_data_for(&model, &args.data, Reader::new())?;
    let numbers = |labels: &[Label]| labels.iter().map(files::integer).collect::<Result<Vec<_>>>();
    let (known, predicted) = match &model {
        Model::Classifier(model) => (numbers(model.classes())?, numbers(&model.predict(&data)?)?),
        Model::Detector(model) => {
            let sign = |is_inlier| if is_inlier { 1 } else { -1 };
            (vec![-1, 1], model.predict(&data)?.into_iter().map(sign).collect())
        }
        Model::Regressor(model) => {
            let residuals = Residuals::new(data.labels(), &model.predict(&data)?);
            return if args.json {
                terminal::print_json(&residuals.json())
            } else {
                terminal::print(&residuals.text())
            };
        }
        _ => bail!(files::UNKNOWN_KIND),
    };
    let confusion = confusion(&known, &data.class_labels()?, &predicted)?;
    if args.json {
        terminal::print_json(&confusion.json())
    } else {
        terminal::print(&confusion.text())
    }
}

fn confusion(known: &[i64], truth: &[i64], predicted: &[i64]) -> Result<Confusion> {
    let classes: BTreeSet<i64> = known.iter().chain(truth).copied().collect();
    let unseen = classes.len() - known.len();
    ensure!(
        unseen <= MAX_CLASSES,
        "the data has {unseen} labels that the model does not know; the limit is {MAX_CLASSES}"
    );
    if unseen > 0 {
        let unknown = classes.iter().filter(|label| !known.contains(label));
        let shown: Vec<String> = unknown.take(10).map(i64::to_string).collect();
        let more = if unseen > shown.len() { ", ..." } else { "" };
        terminal::warn(&format!(
            "rows count as errors if the model does not know their label: {}{more}",
            shown.join(", ")
        ));
    }
    Ok(Confusion::new(classes.into_iter().collect(), truth, predicted))
}
