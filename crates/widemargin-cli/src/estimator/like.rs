//! `train --like`: fills in the flags from a model.

use anyhow::{Context, Result, ensure};
use widemargin::{
    Classifier, Family, Kind, Label, Loss, Model, Multiclass, Penalty, Scale, Scaling, Solver,
    defaults,
};

use crate::args::{ClassWeight, MachineFlags, SOLVERS, Train};
use crate::input::Recipe;
use crate::output::{printable, terminal};
use crate::report::summary;

/// The flags that define the machine cannot be given with `--like`. Any other that is given wins.
/// Returns the column of groups if this fit has no use for it.
pub fn take_settings(args: &mut Train, model: &Model) -> Result<Option<String>> {
    let (kind, kernel, classifier) = (model.kind(), model.kernel(), summary::classifier(model));
    ensure!(
        model.c().or(model.nu()).is_some(),
        "--like needs a model that widemargin trained: a LIBSVM file does not record C or nu"
    );
    ensure!(kernel.family() != Family::Precomputed, "--like cannot take a precomputed kernel");
    ensure!(
        !args.stream || model.scaling().is_none() && model.schema().is_none(),
        "--stream can neither scale nor read a table, and the model of --like needs that"
    );
    args.machine = MachineFlags {
        kernel: kernel.family(),
        c: model.c(),
        hard_margin: false,
        gamma: kernel.gamma(),
        sigma: None,
        degree: kernel.degree(),
        nu: model.nu(),
        epsilon: summary::regressor(model)
            .filter(|_| kind == Kind::Svr)
            .and_then(|it| it.epsilon()),
    };
    args.probabilities |= model.has_probabilities();
    let fit = &mut args.training.fit;
    (fit.kind, fit.coef0) = (kind, kernel.coef0());
    fit.scale = Some(model.scaling().map_or(Scale::None, Scaling::scale));
    fit.multiclass =
        classifier.map(Classifier::multiclass).filter(|&it| it != Multiclass::default());
    fit.loss = model.loss().filter(|&it| it != Loss::Hinge);
    fit.penalty = model.penalty().filter(|&it| it != Penalty::L2);
    fit.no_bias = model.has_bias() == Some(false);
    fit.tolerance =
        fit.tolerance.or(Some(model.tolerance()).filter(|&it| it != defaults::TOLERANCE));
    // Labels such as 1 and 2 that were read as text must be so again.
    let has_text_labels = classifier.is_some_and(|it| matches!(it.classes()[0], Label::Text(_)));
    let label = args.training.reading.label.as_deref().or_else(|| model.schema()?.label());
    let are_numbers = classifier
        .is_some_and(|it| it.classes().iter().all(|it| it.to_string().parse::<f64>().is_ok()));
    args.training
        .roles
        .text
        .extend(label.filter(|_| has_text_labels && are_numbers).map(String::from));
    let mut recipe = Recipe::of(model)?;
    if let Some(scaler) = &recipe.scaler {
        terminal::warn(&format!(
            "the model of --like was scaled by {}, and this fit scales in another way, so its C and gamma may not suit: use `tune`",
            printable(scaler)
        ));
    }
    // `--stream` chooses this solver, which `auto` never does, without a flag that the recipe would record.
    if !args.stream && model.machines().any(|it| it.solver() == Some(Solver::Subgradient)) {
        recipe.solver = Some(SOLVERS.names(&[Solver::Subgradient]));
    }
    take_recipe(args, recipe)
}

fn take_recipe(args: &mut Train, recipe: Recipe) -> Result<Option<String>> {
    let (fit, roles) = (&mut args.training.fit, &mut args.training.roles);
    if fit.class_weight.is_empty() {
        let factors = recipe
            .class_weights
            .into_iter()
            .flatten()
            .map(|(label, it)| ClassWeight::Inherited(label, it));
        let balanced = (recipe.balanced == Some(true)).then_some(ClassWeight::Balanced);
        fit.class_weight = factors.chain(balanced).collect();
    }
    if fit.solver == Solver::Auto {
        let solver = SOLVERS.find(recipe.solver.as_deref().unwrap_or("auto"));
        fit.solver =
            *solver.context("the model was trained by a solver that this release lacks")?;
        (fit.epochs, fit.batch) = (fit.epochs.or(recipe.epochs), fit.batch.or(recipe.batch));
    }
    fit.normal = fit.normal.take().or(recipe.normal);
    fit.gap = fit.gap.or(recipe.gap);
    fit.smallest_margin = fit.smallest_margin.or(recipe.smallest_margin);
    fit.seed = fit.seed.or(recipe.seed);
    roles.weight = column("weight", roles.weight.take(), recipe.weight);
    let needs_groups =
        args.probabilities && fit.kind != Kind::OneClass || args.testing.holdout.is_some();
    if roles.group.is_none() && !needs_groups {
        return Ok(recipe.group);
    }
    roles.group = column("group", roles.group.take(), recipe.group);
    Ok(None)
}

/// The column with this role: none if an empty name is given, and the model's if no name is.
fn column(role: &str, given: Option<String>, inherited: Option<String>) -> Option<String> {
    if let (None, Some(name)) = (&given, &inherited) {
        terminal::note(&format!(
            "as in the model of --like, the column `{}` has the rows' {role}s (--{role} '' says that none has)",
            printable(name)
        ));
    }
    given.or(inherited).filter(|name| !name.is_empty())
}
