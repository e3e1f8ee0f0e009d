//! `widemargin train`

use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use serde_json::json;
use widemargin::io::{Dataset, Reader};
use widemargin::{Classifier, Error, FitOptions, Label, Model, Spool, Stop, Svc, Witness};

use crate::args::{ClassWeight, Train};
use crate::describe::{self, label_json};
use crate::terminal::{self, FitBar};
use crate::trainer::Trainer;
use crate::{files, settings};

/// Beyond this relative gap, finishing the epochs is no assurance.
const ROUGH_GAP: f64 = 0.25;

enum Data {
    /// With its labels as classes, if it is to have any.
    Loaded(Dataset, Vec<Label>),
    Spooled(Spool<Label>),
}

pub fn run(args: &Train) -> Result<()> {
    let trainer = settings::trainer(args)?;
    let destination = files::destination(&args.output, &[&args.data])?;
    let mut data = read(args, &trainer)?;

    let start = Instant::now();
    let outcome = fit(&trainer, &mut data, &args.class_weight);
    let seconds = start.elapsed().as_secs_f64();
    if let (Some(Error::NotSeparable(witness)), Data::Loaded(_, labels)) =
        (outcome.as_ref().err().and_then(|error| error.downcast_ref()), &data)
    {
        return refuse(witness, labels, args.json.then_some(seconds));
    }
    let model = outcome.map_err(|error| match error.downcast_ref() {
        Some(Error::MarginCollapsed) => {
            anyhow!("{error} (a lower --smallest-margin searches further)")
        }
        _ => error,
    })?;

    let report = model.report();
    let is_kept = report.stop().is_finished() || args.accept_unfinished;
    if is_kept {
        files::save(&destination, &model.to_bytes()?)?;
    }
    if args.json {
        let mut json = describe::json(&model);
        json["fit_seconds"] = seconds.into();
        terminal::print_json(&json)?;
    } else if is_kept {
        let rows = match &data {
            Data::Loaded(data, _) => data.features().rows() as u64,
            Data::Spooled(spool) => spool.rows(),
        };
        let saved =
            format!("trained on {rows} rows in {seconds:.3} s, saved to {}", args.output.display());
        terminal::print(&format!("{}{saved}\n", describe::summary(&model)))?;
    }
    if report.stop() == Stop::Completed && report.relative_gap().is_some_and(|gap| gap > ROUGH_GAP)
    {
        terminal::warn(
            "this fit may be far from the optimum: scale the features, or use more --epochs or a smaller --batch",
        );
    }
    if !is_kept {
        bail!("{}; no model was saved (--accept-unfinished saves it)", Error::Unfinished(report));
    }
    Ok(())
}

fn read(args: &Train, trainer: &Trainer) -> Result<Data> {
    if args.stream {
        let (source, name) = files::open(&args.data)?;
        return Ok(Data::Spooled(Spool::from_libsvm(source, &name)?));
    }
    let is_unlabelled = matches!(trainer, Trainer::OneClass(_));
    let reader = if is_unlabelled { Reader::new().ignore_labels() } else { Reader::new() };
    let data = files::read_data(&args.data, reader)?;
    let classes =
        if matches!(trainer, Trainer::Svc(_)) { data.class_labels()? } else { Vec::new() };
    Ok(Data::Loaded(data, classes.into_iter().map(Label::Integer).collect()))
}

fn fit(trainer: &Trainer, data: &mut Data, weights: &[ClassWeight]) -> Result<Model> {
    let bar = FitBar::new(true)?;
    let observer = |progress: &_| bar.show(progress);
    let options = FitOptions::new().observer(&observer);
    Ok(match (trainer, data) {
        (Trainer::Svc(svc), data) => Model::Classifier(fit_classes(svc, data, weights, &bar)?),
        (Trainer::Svr(svr), Data::Loaded(x, _)) => {
            Model::Regressor(svr.fit_with(x, x.labels(), options)?)
        }
        (Trainer::OneClass(one_class), Data::Loaded(x, _)) => {
            Model::Detector(one_class.fit_with(x, options)?)
        }
        (_, Data::Spooled(_)) => bail!("only a classifier can learn from a stream"),
    })
}

fn fit_classes(
    svc: &Svc,
    data: &mut Data,
    weights: &[ClassWeight],
    bar: &FitBar,
) -> Result<Classifier<Label>> {
    let named = |weight: &ClassWeight| match *weight {
        ClassWeight::Of(label, weight) => Some((Label::Integer(label), weight)),
        ClassWeight::Balanced => None,
    };
    let class_weights: Vec<_> = weights.iter().filter_map(named).collect();
    let observer = |progress: &_| bar.show(progress);
    let mut options = FitOptions::new().class_weights(&class_weights).observer(&observer);
    if weights.contains(&ClassWeight::Balanced) {
        options = options.balanced();
    }

    let outcome = match data {
        Data::Loaded(x, y) => svc.fit_with(x, y, options),
        Data::Spooled(spool) => svc.fit_spool(spool, options),
    };
    outcome.map_err(|error| match error {
        Error::ClassWeight { position } => {
            let label = &class_weights[position].0;
            let is_repeated = class_weights[..position].iter().any(|(earlier, _)| earlier == label);
            anyhow!(
                "--class-weight names the label {label}{}",
                if is_repeated { " twice" } else { ", which no row has" }
            )
        }
        other => other.into(),
    })
}

/// Fails with the proof that there is no hard margin. With the fit's seconds, prints it as JSON too.
fn refuse(witness: &Witness, labels: &[Label], seconds: Option<f64>) -> Result<()> {
    let label = |point: &[(usize, f64)]| {
        let first = &labels[point.first()?.0];
        point.iter().all(|&(row, _)| labels[row] == *first).then_some(first)
    };
    let classes = [witness.negative(), witness.positive()].map(label);
    if let Some(seconds) = seconds {
        terminal::print_json(&json!({
            "stop": "not_separable",
            "classes": classes.into_iter().flatten().map(label_json).collect::<Vec<_>>(),
            "width": witness.width(),
            "witness": { "negative": witness.negative(), "positive": witness.positive() },
            "fit_seconds": seconds,
        }))?;
    }
    let [negative, positive] =
        classes.map(|label| label.map_or("the rest".to_owned(), |label| format!("class {label}")));
    let (verdict, remedy) = if witness.width() == 0.0 {
        ("", "")
    } else {
        (
            " by the smallest margin allowed",
            ", or else scale the features or lower --smallest-margin",
        )
    };
    bail!(
        "{positive} and {negative} are not separable{verdict}: {witness}; use a finite C, such as --c 1{remedy}"
    )
}
