//! `widemargin evaluate`: compares a model's predictions with a file's labels.

use anyhow::{Result, ensure};

use super::plot;
use crate::args::{Evaluate, ModelAndData};
use crate::estimator::test_set;
use crate::input::{Data, Truth, load_model};
use crate::output::{files, terminal};
use crate::picture::curves;

pub fn run(args: &Evaluate) -> Result<()> {
    let ModelAndData { model, data, json, reading } = &args.input;
    let plot = plot::beside_report(args.plot.as_deref(), &[model, data])?;
    let (model, normal, positive) =
        (load_model(model)?, args.normal.as_deref(), args.positive.as_deref());
    Truth::check_flags(&model, normal, positive)?;
    ensure!(
        plot.is_none() || !model.kind().is_regression(),
        "a regression has no ROC curve (`widemargin plot` draws its predictions)"
    );
    let report = test_set::evaluate(
        &model,
        &Data::for_model(&model, data, reading, true)?,
        normal,
        positive,
    )?;
    if let Some(plot) = plot {
        files::save(&plot, curves::draw(&report)?.as_bytes())?;
    }
    if *json {
        terminal::print_json(&report.json())
    } else {
        terminal::print_with(|out| Ok(report.write_text(out)?))
    }
}
