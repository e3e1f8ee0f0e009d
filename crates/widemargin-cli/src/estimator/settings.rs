//! From the flags to the library's settings.

use anyhow::{Result, bail};
use clap::ValueEnum;
use widemargin::{Gamma, Kernel, Loss, Multiclass, OneClass, Scale, Solver, Svc, Svr};

use crate::args::{
    Fitting, KernelName, KindName, Lists, LossName, Numbers, ScaleName, Scheme, SolverName,
};
use crate::estimator::trainer::{Given, Trainer, adjusted};

pub fn values(list: &[Numbers]) -> Vec<f64> {
    list.iter().flat_map(|item| item.0.clone()).collect()
}

fn first(list: &[Numbers]) -> Option<f64> {
    values(list).first().copied()
}

/// The settings with the first value of each list. They are not yet checked.
pub fn trainer(args: &Fitting, lists: &Lists, usual_scale: Scale) -> Result<Trainer> {
    refuse_idle_flags(args, lists)?;
    let (c, nu) = (first(&lists.c), first(&lists.nu).unwrap_or(0.5));
    let trainer = match args.kind {
        KindName::Svc => Trainer::Svc(svc(args).given(c, Svc::c)),
        KindName::NuSvc => Trainer::Svc(svc(args).nu(nu)),
        KindName::Svr => {
            Trainer::Svr(Svr::new().given(c, Svr::c).given(first(&lists.epsilon), Svr::epsilon))
        }
        KindName::NuSvr => Trainer::Svr(Svr::new().given(c, Svr::c).nu(nu)),
        KindName::OneClass => Trainer::OneClass(OneClass::new().nu(nu)),
    };
    let scale = args.scale.map_or(usual_scale, |scale| match scale {
        ScaleName::None => Scale::None,
        ScaleName::Standard => Scale::Standard,
        ScaleName::MinMax => Scale::MinMax,
        ScaleName::MaxAbs => Scale::MaxAbs,
        ScaleName::Auto => Scale::Auto,
    });
    Ok(adjusted!(trainer, |settings| {
        settings
            .kernel(kernel(lists.kernel[0], args, lists))
            .scale(scale)
            .given(args.tolerance, |settings, tolerance| settings.tolerance(tolerance))
            .given(args.gap, |settings, gap| settings.gap(gap))
            .given(args.time_limit, |settings, limit| settings.time_limit(limit))
            .seed(args.seed)
            .memory((args.memory_mb as usize).saturating_mul(1 << 20))
            .accept_unfinished(args.accept_unfinished)
    }))
}

fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn names(values: &[impl ValueEnum]) -> String {
    values.iter().map(name).collect::<Vec<_>>().join(", ")
}

fn refuse_idle_flags(args: &Fitting, lists: &Lists) -> Result<()> {
    use KernelName::{Poly, Rbf, Sigmoid};
    use KindName::{NuSvc, NuSvr, OneClass, Svc, Svr};
    let is_linear_solver = !matches!(args.solver, SolverName::Auto | SolverName::Smo);
    for (flag, is_given, kinds) in [
        ("--hard-margin", values(&lists.c).contains(&f64::INFINITY), &[Svc][..]),
        ("--c", !lists.c.is_empty(), &[Svc, Svr, NuSvr]),
        ("--nu", !lists.nu.is_empty(), &[NuSvc, NuSvr, OneClass]),
        ("--epsilon", !lists.epsilon.is_empty(), &[Svr]),
        ("--multiclass", args.multiclass.is_some(), &[Svc, NuSvc]),
        ("--class-weight", !args.class_weight.is_empty(), &[Svc, NuSvc]),
        ("--smallest-margin", args.smallest_margin.is_some(), &[Svc, NuSvc]),
        ("--loss", args.loss.is_some(), &[Svc]),
        ("--no-bias", args.no_bias, &[Svc]),
        ("a --solver other than smo", is_linear_solver, &[Svc]),
        ("--epochs", args.epochs.is_some(), &[Svc]),
        ("--batch", args.batch.is_some(), &[Svc]),
    ] {
        if is_given && !kinds.contains(&args.kind) {
            bail!(
                "{flag} has no meaning for --type {}, only for {}",
                name(&args.kind),
                names(kinds)
            );
        }
    }
    for (flag, is_given, kernels) in [
        ("--gamma", !lists.gamma.is_empty(), &[Rbf, Poly, Sigmoid][..]),
        ("--sigma", !lists.sigma.is_empty(), &[Rbf]),
        ("--degree", !lists.degree.is_empty(), &[Poly]),
        ("--coef0", args.coef0.is_some(), &[Poly, Sigmoid]),
    ] {
        if is_given && !lists.kernel.iter().any(|kernel| kernels.contains(kernel)) {
            bail!("{flag} has no meaning for --kernel {}", names(&lists.kernel));
        }
    }
    Ok(())
}

fn svc(args: &Fitting) -> Svc {
    let solver = match args.solver {
        SolverName::Auto => Solver::Auto,
        SolverName::Smo => Solver::Smo,
        SolverName::Subgradient => Solver::Subgradient,
        SolverName::Newton => Solver::Newton,
        SolverName::Coordinate => Solver::Coordinate,
    };
    let loss = args.loss.map(|loss| match loss {
        LossName::Hinge => Loss::Hinge,
        LossName::SquaredHinge => Loss::SquaredHinge,
    });
    let multiclass = args.multiclass.map(|scheme| match scheme {
        Scheme::Ovo => Multiclass::OneVsOne,
        Scheme::Ovr => Multiclass::OneVsRest,
    });
    Svc::new()
        .solver(solver)
        .bias(!args.no_bias)
        .given(loss, Svc::loss)
        .given(multiclass, Svc::multiclass)
        .given(args.smallest_margin, Svc::smallest_margin)
        .given(args.epochs, Svc::epochs)
        .given(args.batch, Svc::batch)
}

/// With the first value of each list.
pub fn kernel(name: KernelName, args: &Fitting, lists: &Lists) -> Kernel {
    let (gamma, coef0) =
        (first(&lists.gamma).map_or(Gamma::Auto, Gamma::Value), args.coef0.unwrap_or(0.0));
    match name {
        KernelName::Rbf => first(&lists.sigma).map_or(Kernel::rbf(gamma), Kernel::rbf_sigma),
        KernelName::Linear => Kernel::linear(),
        KernelName::Poly => {
            Kernel::polynomial(lists.degree.first().copied().unwrap_or(3), gamma, coef0)
        }
        KernelName::Sigmoid => Kernel::sigmoid(gamma, coef0),
    }
}
