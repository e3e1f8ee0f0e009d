//! `widemargin example`: three interleaved spirals, which no straight line separates.

use std::f64::consts::TAU;

use anyhow::{Context, Result};
use widemargin::io::TableReader;
use widemargin::{FitOptions, Grid, Model, Scale, Svc};

use crate::args::Example;
use crate::commands::evaluate;
use crate::commands::tune::Found;
use crate::input::Data;
use crate::output::files;
use crate::output::terminal;

const ARMS: [&str; 3] = ["ash", "birch", "cedar"];

/// The two features have very different units, as a spreadsheet's do.
fn spirals(rows: usize, random: &mut fastrand::Rng) -> String {
    let line = |arm: usize| {
        let radius = 0.1 + 0.9 * random.f64();
        let angle = TAU * (0.8 * radius + arm as f64 / ARMS.len() as f64);
        let [x, y] =
            [angle.cos(), angle.sin()].map(|x| radius * x + 0.2 * (random.f64() - random.f64()));
        format!("{:.0},{:.3},{}\n", 1500.0 + 1000.0 * x, 2.0 + y, ARMS[arm])
    };
    ["mass,length,arm\n".to_owned()]
        .into_iter()
        .chain((0..ARMS.len()).cycle().take(rows).map(line))
        .collect()
}

pub fn run(args: &Example) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let files = [("spirals.csv", 450), ("spirals-test.csv", 600)]
        .map(|(name, rows)| (name, spirals(rows, &mut random)));
    if let Some(folder) = &args.save {
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        let [training, test] =
            files.each_ref().map(|(name, _)| files::destination(&folder.join(name), &[]));
        files::save_all(&[(&training?, files[0].1.as_bytes()), (&test?, files[1].1.as_bytes())])?;
    }
    let [(name, text), (test_name, test_text)] = &files;
    let table = TableReader::new().read(text.as_bytes(), name)?;
    let test = Data::Table(
        TableReader::new().schema(table.schema()).read(test_text.as_bytes(), test_name)?.into(),
    );
    let data = Data::Table(table.into());

    let grid = Grid::new().c(Grid::USUAL_C).gamma(Grid::USUAL_GAMMA);
    let tuned = Svc::new().scale(Scale::Auto).tune(
        &data.features(),
        &data.classes()?,
        &grid,
        FitOptions::new(),
    )?;
    let found = Found::new(tuned, Model::Classifier);
    let head: String = text.lines().take(3).map(|line| format!("  {line}\n")).collect();
    terminal::print(&format!(
        "Tuning on {name}, {} points of three spirals\n{head}  ...\n\n{}\nEvaluating on {test_name}\n",
        data.file_rows(),
        found.text()
    ))?;
    evaluate::report(&found.model, &test, false)
}
