//! Turns the flags of `train`, `tune` and `cv` into the library's settings.

use anyhow::{Result, bail, ensure};
use widemargin::{
    Family, Gamma, Grid, Kernel, Kind, Loss, Metric, Penalty, Scale, Solver, Svc, Svr, Trainer,
    configure, defaults,
};

use crate::args::{CvFlags, FitFlags, GridFlags, KERNELS, KINDS, Numbers, ScoreFlags};
use crate::given::Given;

pub fn values(list: &[Numbers]) -> Vec<f64> {
    list.iter().flat_map(|item| item.0.clone()).collect()
}

fn first(list: &[Numbers]) -> Option<f64> {
    values(list).first().copied()
}

/// The metric of the flags, or else the default of this kind. Fails if it does not suit the kind.
/// A test's report has an average precision, and so gives `--positive` a meaning under any metric.
pub fn metric(flags: &ScoreFlags, kind: Kind, is_tested: bool) -> Result<Metric> {
    let metric = flags.metric.unwrap_or(match kind {
        Kind::OneClass => Metric::BalancedAccuracy,
        _ if kind.is_regression() => Metric::Rmse,
        _ => Metric::Accuracy,
    });
    ensure!(
        metric.is_for_regression() == kind.is_regression(),
        "RMSE, MAE and R² are the metrics of a regression, and the others are a classifier's"
    );
    ensure!(
        flags.positive.is_none()
            || (metric.has_positive() || is_tested) && kind.is_classification(),
        "--positive has no meaning but for a classifier's --metric binary-f1 or average-precision"
    );
    Ok(metric)
}

/// The [metric] of a search. Fails if its folds cannot be scored by that.
pub fn search_metric(flags: &CvFlags, fit: &FitFlags, is_tested: bool) -> Result<Metric> {
    ensure!(
        fit.kind != Kind::OneClass || fit.normal.is_some(),
        "a one-class machine has no labels to be scored by (--normal LABEL scores it against the other labels)"
    );
    let metric = metric(&flags.score, fit.kind, is_tested)?;
    ensure!(metric != Metric::LogLoss, "log loss needs probabilities, which a search's folds lack");
    Ok(metric)
}

/// A grid that varies nothing yet.
pub fn base_grid(folds: usize, metric: Metric, positive: Option<usize>) -> Grid {
    let positive = positive.filter(|_| metric.has_positive());
    Grid::new().folds(folds).metric(metric).given(positive, Grid::positive_class)
}

/// The estimator with the first value of each list. The caller is left to check its ranges.
pub fn trainer(args: &FitFlags, grid: &GridFlags, default_scale: Scale) -> Result<Trainer> {
    refuse_inapplicable_flags(args, grid)?;
    // The L1 penalty has no other loss.
    let loss = args.loss.or((args.penalty == Some(Penalty::L1)).then_some(Loss::SquaredHinge));
    let svc = (Svc::new().solver(args.solver).bias(!args.no_bias).given(loss, Svc::loss))
        .given(args.penalty, Svc::penalty)
        .given(args.multiclass, Svc::multiclass)
        .given(args.smallest_margin, Svc::smallest_margin)
        .given(args.epochs, Svc::epochs)
        .given(args.batch, Svc::batch);
    let svr = (Svr::new().solver(args.solver).bias(!args.no_bias).given(loss, Svr::loss))
        .given(args.epochs, Svr::epochs)
        .given(args.batch, Svr::batch);
    let scale = match args.scale.unwrap_or(default_scale) {
        Scale::Auto if grid.kernel == [Family::Precomputed] => Scale::None,
        scale => scale,
    };
    let [c, nu, epsilon] = [&grid.c, &grid.nu, &grid.epsilon].map(|list| first(list));
    Ok(configure!(Trainer::new(args.kind, (svc, svr), c, nu, epsilon), |settings| {
        settings
            .kernel(kernel(grid.kernel[0], args, grid))
            .scale(scale)
            .given(args.tolerance, |settings, tolerance| settings.tolerance(tolerance))
            .given(args.gap, |settings, gap| settings.gap(gap))
            .given(args.time_limit, |settings, limit| settings.time_limit(limit))
            .given(args.seed, |settings, seed| settings.seed(seed))
            .memory((args.memory_mb as usize).saturating_mul(1 << 20))
            .accept_unfinished(args.accept_unfinished)
    }))
}

fn refuse_inapplicable_flags(args: &FitFlags, grid: &GridFlags) -> Result<()> {
    use Kind::{NuSvc, NuSvr, OneClass, Svc, Svr};
    let is_linear_solver = !matches!(args.solver, Solver::Auto | Solver::Smo);
    for (flag, is_given, kinds) in [
        ("--hard-margin", values(&grid.c).contains(&f64::INFINITY), &[Svc][..]),
        ("--c", !grid.c.is_empty(), &[Svc, Svr, NuSvr]),
        ("--nu", !grid.nu.is_empty(), &[NuSvc, NuSvr, OneClass]),
        ("--epsilon", !grid.epsilon.is_empty(), &[Svr]),
        ("--normal", args.normal.is_some(), &[OneClass]),
        ("--multiclass", args.multiclass.is_some(), &[Svc, NuSvc]),
        ("--class-weight", !args.class_weight.is_empty(), &[Svc, NuSvc]),
        ("--smallest-margin", args.smallest_margin.is_some(), &[Svc, NuSvc]),
        ("--penalty", args.penalty.is_some(), &[Svc]),
        ("--loss", args.loss.is_some(), &[Svc, Svr]),
        ("--no-bias", args.no_bias, &[Svc, Svr]),
        ("a --solver other than smo", is_linear_solver, &[Svc, Svr]),
        ("--epochs", args.epochs.is_some(), &[Svc, Svr]),
        ("--batch", args.batch.is_some(), &[Svc, Svr]),
    ] {
        if is_given && !kinds.contains(&args.kind) {
            let (given, allowed) = (KINDS.names(&[args.kind]), KINDS.names(kinds));
            bail!("{flag} has no meaning for --type {given}, only for {allowed}");
        }
    }
    let any = |has: fn(&Kernel) -> bool| grid.kernel.iter().any(|&it| has(&kernel(it, args, grid)));
    let is_precomputed = grid.kernel.contains(&Family::Precomputed);
    for (flag, is_given, has_meaning) in [
        ("--gamma", !grid.gamma.is_empty(), any(|it| it.family().has_gamma())),
        ("--sigma", !grid.sigma.is_empty(), grid.kernel.contains(&Family::Rbf)),
        ("--degree", !grid.degree.is_empty(), any(|it| it.degree().is_some())),
        ("--coef0", args.coef0.is_some(), any(|it| it.coef0().is_some())),
        ("--assume-psd", args.assume_psd, is_precomputed),
    ] {
        if is_given && !has_meaning {
            bail!("{flag} has no meaning for --kernel {}", KERNELS.names(&grid.kernel));
        }
    }
    ensure!(
        !is_precomputed || grid.kernel.len() == 1,
        "a precomputed kernel has no features for another kernel to use"
    );
    Ok(())
}

/// The kernel of this family, with the first value of each list.
pub fn kernel(family: Family, args: &FitFlags, grid: &GridFlags) -> Kernel {
    if let (Family::Rbf, Some(sigma)) = (family, first(&grid.sigma)) {
        return Kernel::rbf_sigma(sigma);
    }
    let gamma = first(&grid.gamma).map_or(Gamma::Auto, Gamma::Value);
    let degree = grid.degree.first().copied().unwrap_or(defaults::DEGREE);
    let kernel = Kernel::from_family(family, gamma, degree, args.coef0.unwrap_or(0.0));
    if args.assume_psd { kernel.assume_positive_semidefinite() } else { kernel }
}
