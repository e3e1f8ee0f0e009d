//! `widemargin example`: three interleaved spirals, which no straight line separates.

use std::f64::consts::TAU;

use anyhow::{Context, Result};
use widemargin::io::TableReader;
use widemargin::{FitOptions, Grid, Model, Scale, Svc};

use super::tune::SearchResult;
use crate::args::Example;
use crate::estimator::test_set;
use crate::input::Data;
use crate::output::{files, terminal};

const ARMS: [&str; 3] = ["ash", "birch", "cedar"];

/// Generates CSV text. Its two features have very different units, as a spreadsheet's often do.
fn spirals(rows: usize, random: &mut fastrand::Rng) -> String {
    let line = |arm: usize| {
        let radius = 0.1 + 0.9 * random.f64();
        let angle = TAU * (0.8 * radius + arm as f64 / ARMS.len() as f64);
        let [x, y] =
            [angle.cos(), angle.sin()].map(|x| radius * x + 0.2 * (random.f64() - random.f64()));
        format!("{:.0},{:.3},{}\n", 1500.0 + 1000.0 * x, 2.0 + y, ARMS[arm])
    };
    let rows: String = (0..ARMS.len()).cycle().take(rows).map(line).collect();
    format!("mass,length,arm\n{rows}")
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
    let test = TableReader::new().schema(table.schema()).read(test_text.as_bytes(), test_name)?;
    let (data, test) = (Data::Table(table.into()), Data::Table(test.into()));

    let grid = Grid::new().c(Grid::USUAL_C).gamma(Grid::USUAL_GAMMA);
    let svc = Svc::new().scale(Scale::Auto);
    let tuned = svc.tune(&data.features(), &data.classes()?, &grid, FitOptions::new())?;
    let result = SearchResult::new(tuned, Model::Classifier);
    terminal::print_with(|out| {
        writeln!(out, "Tuning on {name}, {} points of three spirals", data.file_rows())?;
        text.lines().take(3).try_for_each(|line| writeln!(out, "  {line}"))?;
        writeln!(out, "  ...\n")?;
        result.write_text(out)?;
        Ok(writeln!(out, "\nEvaluating on {test_name}")?)
    })?;
    let report = test_set::evaluate(&result.model, &test, None, None)?;
    terminal::print_with(|out| Ok(report.write_text(out)?))
}
