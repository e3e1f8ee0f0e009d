//! `widemargin plot`: chooses the picture that suits a model and its features, and saves it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use widemargin::{Destination, Family, IndexBase, Model};

use crate::args::Plot;
use crate::input::{Data, load_model};
use crate::output::{files, printable, terminal};
use crate::picture::{Scene, Slice, histogram, one_feature, regression, two_features};
use crate::report::summary::feature_name;

/// Checks an output path as [`files::destination`] does, and refuses other image formats' endings.
fn destination(path: &Path, inputs: &[&Path]) -> Result<Destination> {
    let ending = path.extension().unwrap_or_default();
    if ["png", "jpg", "jpeg", "pdf", "gif"].iter().any(|other| ending.eq_ignore_ascii_case(other)) {
        bail!("pictures are SVG, so {} would be misnamed", path.display());
    }
    files::destination(path, inputs)
}

/// The destination of another command's `--plot`. If that is stdout, the command's report goes to stderr.
pub fn beside_report(path: Option<&Path>, inputs: &[&Path]) -> Result<Option<Destination>> {
    let plot = path.map(|path| destination(path, inputs)).transpose()?;
    Ok(plot.inspect(terminal::reserve_stdout_for))
}

pub fn run(args: &Plot) -> Result<()> {
    let destination = destination(&args.output, &[&args.model, &args.data])?;
    let model = load_model(&args.model)?;
    let (kind, is_precomputed) = (model.kind(), model.kernel().family() == Family::Precomputed);
    ensure!(
        !is_precomputed || args.features.is_empty(),
        "a precomputed kernel has no features to slice along"
    );
    let max_features = if kind.is_regression() { 1 } else { 2 };
    let has_few = model.features() <= max_features && !is_precomputed;
    let features: Vec<usize> = match &args.features[..] {
        [] if has_few => (0..model.features()).collect(),
        names => names.iter().map(|it| find_feature(&model, it.trim())).collect::<Result<_>>()?,
    };
    let is_supervised = kind.is_classification() || kind.is_regression();
    let data = if is_supervised || !features.is_empty() {
        Data::for_model(&model, &args.data, &args.reading, is_supervised)?
    } else {
        read_with_optional_labels(&model, args)?
    };
    // Each row needs an entry in the scene, and a few numbers for each machine and class.
    data.require_memory(160 + 48 * model.machines().len())?;
    let mut scene = Scene::new(&model, &data)?;
    let svg = match (&features[..], kind.is_regression()) {
        ([], true) => regression::predicted_against_true(&scene)?,
        ([], false) => {
            let is_labelled = is_supervised || scene.group_by(&data.classes().unwrap_or_default());
            histogram::draw(&scene, is_labelled)?
        }
        (&[only], true) => regression::along_feature(&Slice::new(&scene, [only])?)?,
        (&[only], false) => one_feature::draw(&Slice::new(&scene, [only])?)?,
        (&[first, second], false) if first != second => {
            two_features::draw(&Slice::new(&scene, [first, second])?)?
        }
        _ => bail!(
            "--features takes one feature for a regression, and otherwise one or two different ones"
        ),
    };
    let rings_stored_vectors = features.len() >= 2 && model.support_vectors().is_some();
    if !scene.is_training && !model.support_rows().is_empty() && !rings_stored_vectors {
        terminal::note(
            "no support vectors are marked, since they are not known to be among these rows",
        );
    }
    files::save(&destination, svg.as_bytes())
}

/// Reads the rows with labels if they have them. Finding out takes a second attempt, which a stream
/// does not allow, so there it depends on `--label`.
fn read_with_optional_labels(model: &Model, Plot { data, reading, .. }: &Plot) -> Result<Data> {
    let read = |is_labelled| Data::for_model(model, data, reading, is_labelled);
    if data.is_file() { read(true).or_else(|_| read(false)) } else { read(reading.label.is_some()) }
}

/// Finds a feature by its name, or by its index if the model has no names.
fn find_feature(model: &Model, name: &str) -> Result<usize> {
    let shown = printable(name);
    if model.schema().is_none() {
        let base = model.index_base().unwrap_or(IndexBase::One) as usize;
        let feature = name.parse::<usize>().ok().and_then(|index| index.checked_sub(base));
        return feature.filter(|&j| j < model.features()).with_context(|| {
            let last = (model.features() + base).saturating_sub(1);
            format!("there is no feature `{shown}`; the model's are numbered from {base} to {last}")
        });
    }
    let names: Vec<String> = (0..model.features()).map(|j| feature_name(model, j)).collect();
    let ignoring_case = || names.iter().position(|it| it.to_lowercase() == shown.to_lowercase());
    let found = names.iter().position(|known| *known == shown).or_else(ignoring_case);
    found.with_context(|| {
        format!("there is no feature `{shown}`; `widemargin inspect` lists the model's")
    })
}
