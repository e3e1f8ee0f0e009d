//! `widemargin predict`

use std::fmt::Write;

use anyhow::{Context, Result};
use widemargin::io::Reader;

use crate::args::Predict;
use crate::table::printable;
use crate::{files, terminal};

pub fn run(args: &Predict) -> Result<()> {
    let inputs = [args.model.as_path(), args.data.as_path()];
    let destination =
        args.output.as_deref().map(|path| files::destination(path, &inputs)).transpose()?;
    let model = files::load_model(&args.model)?;
    let data = files::read_data_for(&model, &args.data, Reader::new().ignore_labels())?;

    let mut text = String::new();
    if args.scores {
        for scores in model.scores(&data)?.chunks(model.classes().len()) {
            text += &printable(model.class_of(scores).context("a row has no scores")?);
            scores.iter().try_for_each(|score| write!(text, " {score:?}"))?;
            text.push('\n');
        }
    } else {
        model
            .predict(&data)?
            .iter()
            .try_for_each(|label| writeln!(text, "{}", printable(label)))?;
    }
    match destination {
        Some(destination) => files::save(&destination, text.as_bytes()),
        None => terminal::print(&text),
    }
}
