//! `widemargin example`: three interleaved spirals, which no straight line separates.

use std::f64::consts::TAU;

use anyhow::{Context, Result};
use widemargin::io::write_libsvm;
use widemargin::{Kernel, Label, Model, Svc};

use crate::args::Example;
use crate::confusion::Confusion;
use crate::{describe, files, terminal};

const ARMS: [i64; 3] = [1, 2, 3];

fn spirals(rows: usize, random: &mut fastrand::Rng) -> (Vec<[f64; 2]>, Vec<i64>) {
    let point = |&arm: &i64| {
        let radius = 0.1 + 0.9 * random.f64();
        let angle = TAU * (radius + arm as f64 / ARMS.len() as f64);
        let jittered =
            [angle.cos(), angle.sin()].map(|x| radius * x + 0.15 * (random.f64() - random.f64()));
        (jittered.map(|x| (x * 1e4).round() / 1e4), arm)
    };
    ARMS.iter().cycle().take(rows).map(point).unzip()
}

pub fn run(args: &Example) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let (train, test) = (spirals(1500, &mut random), spirals(600, &mut random));
    if let Some(folder) = &args.save {
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        for (name, (x, y)) in [("spirals.train", &train), ("spirals.test", &test)] {
            let mut text = Vec::new();
            write_libsvm(&mut text, x, &y.iter().map(|&label| label as f64).collect::<Vec<_>>())?;
            files::save(&files::destination(&folder.join(name), &[])?, &text)?;
        }
    }

    let labels: Vec<Label> = train.1.iter().copied().map(Label::Integer).collect();
    let model = Svc::new().kernel(Kernel::rbf(8.0)).c(10.0).fit(&train.0, &labels)?;
    let predicted: Vec<i64> =
        model.predict(&test.0)?.into_iter().map(i64::try_from).collect::<Result<_, _>>()?;
    terminal::print(&format!(
        "Training on {} points of three spirals\n{}\nEvaluating on {} others\n{}",
        train.1.len(),
        describe::summary(&Model::Classifier(model)),
        test.1.len(),
        Confusion::new(ARMS.to_vec(), &test.1, &predicted).text(),
    ))
}
