//! `widemargin plot`, and the picture of `widemargin tune`.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use widemargin::{Destination, Family, IndexBase, Model};

use crate::args::Plot;
use crate::input::Data;
use crate::output::files;
use crate::output::table::printable;
use crate::output::terminal;
use crate::picture::scene::Scene;
use crate::picture::slice::Slice;
use crate::picture::{
    histogram as distribution, one_feature as line, regression, two_features as plane,
};
use crate::report::summary::feature_name;

pub fn destination(path: &Path, inputs: &[&Path]) -> Result<Destination> {
    let is_other = |ending: &std::ffi::OsStr| {
        ["png", "jpg", "jpeg", "pdf", "gif"].iter().any(|other| ending.eq_ignore_ascii_case(other))
    };
    ensure!(
        !path.extension().is_some_and(is_other),
        "pictures are SVG, so {} would be misnamed",
        path.display()
    );
    files::destination(path, inputs)
}

pub fn run(args: &Plot) -> Result<()> {
    let destination = destination(&args.output, &[&args.model, &args.data])?;
    let model = files::load_model(&args.model)?;
    let (kind, is_precomputed) = (model.kind(), model.kernel().family() == Family::Precomputed);
    ensure!(
        !is_precomputed || args.features.is_empty(),
        "a precomputed kernel has no features to slice along"
    );
    let most = if kind.is_regression() { 1 } else { 2 };
    let features: Vec<usize> = match model.features() {
        width if args.features.is_empty() && width <= most && !is_precomputed => {
            (0..width).collect()
        }
        _ => {
            args.features.iter().map(|name| feature(&model, name.trim())).collect::<Result<_>>()?
        }
    };
    let is_supervised = kind.is_classification() || kind.is_regression();
    let data = if is_supervised || !features.is_empty() {
        Data::for_model(&model, &args.data, &args.layout, is_supervised)?
    } else {
        with_any_labels(&model, args)?
    };
    // A row's place in the scene, and a few figures for each machine and class.
    data.require_room(160 + 48 * model.machines().len())?;
    let mut scene = Scene::new(&model, &data)?;
    let svg = match (&features[..], kind.is_regression()) {
        ([], true) => regression::against_truth(&scene)?,
        ([], false) => {
            let is_labelled = is_supervised || scene.group_by(&data.classes().unwrap_or_default());
            distribution::draw(&scene, is_labelled)?
        }
        (&[only], true) => regression::along(&Slice::new(&scene, [only])?)?,
        (&[only], false) => line::draw(&Slice::new(&scene, [only])?)?,
        (&[first, second], false) if first != second => {
            plane::draw(&Slice::new(&scene, [first, second])?)?
        }
        _ => bail!(
            "--features takes one feature for a regression, and otherwise one or two different ones"
        ),
    };
    if !scene.is_training
        && !model.support_rows().is_empty()
        && (features.len() < 2 || model.support_vectors().is_none())
    {
        terminal::note(
            "no support vectors are marked, since they are not known to be among these rows",
        );
    }
    files::save(&destination, svg.as_bytes())
}

/// Reads the rows with their labels, if they have them. Only a file can be read again to find that out.
fn with_any_labels(model: &Model, Plot { data, layout, .. }: &Plot) -> Result<Data> {
    let read = |is_labelled| Data::for_model(model, data, layout, is_labelled);
    if data.is_file() { read(true).or_else(|_| read(false)) } else { read(layout.label.is_some()) }
}

/// By its name, or by its index if the model has no names.
fn feature(model: &Model, name: &str) -> Result<usize> {
    let shown = printable(&name.into());
    if model.schema().is_none() {
        let base = model.index_base().unwrap_or(IndexBase::One) as usize;
        let feature = name
            .parse::<usize>()
            .ok()
            .and_then(|index| index.checked_sub(base))
            .filter(|&j| j < model.features());
        return feature.ok_or_else(|| {
            anyhow!(
                "there is no feature `{shown}`; the model's are numbered from {base} to {}",
                (model.features() + base).saturating_sub(1)
            )
        });
    }
    let names: Vec<String> = (0..model.features())
        .map(|j| feature_name(model.schema(), model.index_base(), j))
        .collect();
    let alike = || names.iter().position(|known| known.to_lowercase() == shown.to_lowercase());
    let found = names.iter().position(|known| *known == shown).or_else(alike);
    found.ok_or_else(|| {
        anyhow!("there is no feature `{shown}`; `widemargin inspect` lists the model's")
    })
}
