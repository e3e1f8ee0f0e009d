//! The grid that `tune` searches, and warnings that its lists may not suit the data.

use std::collections::BTreeMap;

use anyhow::Result;
use widemargin::{Cell, Grid, Kind, Parameter, Scale, Scaling, Scores};

use super::{TrainingSet, settings};
use crate::args::{GridFlags, Numbers, Tune};
use crate::given::Given;
use crate::output::terminal;
use crate::report::grid::{GridAxis, signed_score};

const DEFAULT_NU_GRID: [f64; 7] = [0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7];

/// The power of four by which to multiply the default C and ε of a regression, which are in the
/// targets' units. It is about 1 if their standard deviation is between 0.5 and 16.
fn target_unit(targets: &[f64]) -> f64 {
    let spread = Scaling::new(Scale::Standard, targets.as_chunks::<1>().0, None).ok().flatten();
    let spread = spread.and_then(|scaling| scaling.columns().next()).map_or(1.0, |(.., unit)| unit);
    4_f64.powf((spread / spread.clamp(0.5, 16.0)).log(4.0).round())
}

/// Adds the lists of the flags, and the default list for each hyperparameter that they leave out.
pub fn of_flags(base: Grid, args: &Tune, training: &TrainingSet) -> Result<Grid> {
    let (flags, fit) = (&args.grid, &args.training.fit);
    let unit = if fit.kind.is_regression() { target_unit(training.data.targets()?) } else { 1.0 };
    let given = |list: &[Numbers]| (!list.is_empty()).then(|| settings::values(list));
    let has_default_gamma = flags.gamma.is_empty() && flags.sigma.is_empty();
    let mut kernels = Vec::new();
    for &family in &flags.kernel {
        let kernel = settings::kernel(family, fit, flags);
        if has_default_gamma && family.statistic().is_some_and(|it| it.is_distance()) {
            let scale = fit.scale.unwrap_or(Scale::Auto);
            let gammas = Grid::usual_gamma(&kernel, &training.data.features(), scale)?;
            kernels.extend(gammas.into_iter().map(|gamma| kernel.clone().with_gamma(gamma)));
        } else {
            kernels.push(kernel);
        }
    }
    let lacks_c = matches!(fit.kind, Kind::NuSvc | Kind::OneClass);
    let default_c = (!lacks_c).then(|| Grid::USUAL_C.map(|c| unit * c).to_vec());
    let default_nu = lacks_c.then(|| DEFAULT_NU_GRID.to_vec());
    let default_epsilon = (fit.kind == Kind::Svr).then(|| vec![unit / 10.0]);
    Ok(base
        .kernels(kernels)
        .given(given(&flags.c).or(default_c), Grid::c)
        .given(given(&flags.nu).or(default_nu), Grid::nu)
        .given(given(&flags.gamma), Grid::gamma)
        .given(given(&flags.sigma), Grid::sigma)
        .given(given(&flags.epsilon).or(default_epsilon), Grid::epsilon)
        .given((!flags.degree.is_empty()).then(|| flags.degree.clone()), Grid::degree)
        .given(flags.c.is_empty().then_some(Parameter::C), Grid::extendable)
        .given(flags.nu.is_empty().then_some(Parameter::Nu), Grid::extendable)
        .given(has_default_gamma.then_some(Parameter::Gamma), Grid::extendable)
        .given(args.search_time, Grid::search_time)
        .quick(args.quick))
}

pub fn warn_of_failures(scores: &Scores) {
    let mut counts: BTreeMap<(String, bool), usize> = BTreeMap::new();
    for (failure, cell) in scores.cells().iter().filter_map(|cell| Some((cell.failure()?, cell))) {
        *counts.entry((failure.to_string(), cell.mean().is_some())).or_default() += 1;
    }
    for ((failure, has_score), count) in counts {
        let fate = if has_score { "scored all the same" } else { "passed over" };
        let cells = scores.cells().len();
        terminal::warn(&format!("in {count} of the {cells} settings {failure}: {fate}"));
    }
}

/// Warns if the best cell is at the end of an axis, and better than every cell before that end.
pub fn warn_of_edges(scores: &Scores, best: &Cell, flags: &GridFlags) {
    if scores.is_cut_short() {
        return terminal::note(
            "the time ran out before the search was done, so a better setting may exist",
        );
    }
    for axis in GridAxis::varied(scores.cells()).into_iter().filter(|axis| axis.name != "kernel") {
        let Some(best_value) = axis.of(best) else { continue };
        let values: Vec<f64> = axis.distinct_values(scores.cells()).into_iter().flatten().collect();
        let is_largest = match values[..] {
            [least, _, ..] if best_value == least => false,
            [_, .., most] if best_value == most => true,
            _ => continue,
        };
        let is_at_limit = matches!(
            (axis.name, best_value),
            ("C", f64::INFINITY) | ("epsilon", 0.0) | ("nu" | "degree", 1.0)
        );
        let is_as_good = |cell: &Cell| {
            cell.is_complete()
                && axis.of(cell) != Some(best_value)
                && signed_score(scores, cell) >= signed_score(scores, best)
        };
        if is_at_limit || scores.cells().iter().any(is_as_good) {
            continue;
        }
        // σ falls as γ rises.
        let (name, is_largest) = match axis.name {
            "gamma" if !flags.sigma.is_empty() => ("sigma", !is_largest),
            name => (name, is_largest),
        };
        terminal::warn(&format!(
            "the best {name} is at the end of its list, so a better one may lie beyond (add {} values to --{})",
            if is_largest { "larger" } else { "smaller" },
            name.to_lowercase()
        ));
    }
}
