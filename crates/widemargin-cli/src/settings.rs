//! From `train`'s flags to the library's settings.

use anyhow::{Result, bail};
use clap::ValueEnum;
use widemargin::{Gamma, Kernel, Loss, Multiclass, OneClass, Solver, Svc, Svr};

use crate::args::{KernelName, KindName, LossName, Scheme, SolverName, Train};
use crate::trainer::{Given, Trainer, adjusted};

pub fn trainer(args: &Train) -> Result<Trainer> {
    refuse_idle_flags(args)?;
    let (nu, svr) = (args.nu.unwrap_or(0.5), Svr::new().given(args.c, Svr::c));
    let trainer = match args.kind {
        KindName::Svc => Trainer::Svc(svc(args)?),
        KindName::NuSvc => Trainer::Svc(svc(args)?.nu(nu)),
        KindName::Svr => Trainer::Svr(svr.given(args.epsilon, Svr::epsilon)),
        KindName::NuSvr => Trainer::Svr(svr.nu(nu)),
        KindName::OneClass => Trainer::OneClass(OneClass::new().nu(nu)),
    };
    let kernel = kernel(args)?;
    let trainer = adjusted!(trainer, |settings| {
        settings
            .kernel(kernel)
            .probabilities(args.probabilities)
            .given(args.tolerance, |settings, tolerance| settings.tolerance(tolerance))
            .given(args.gap, |settings, gap| settings.gap(gap))
            .given(args.time_limit, |settings, limit| settings.time_limit(limit))
            .seed(args.seed)
            .memory((args.memory_mb as usize).saturating_mul(1 << 20))
            // An unfinished fit is still reported, so the refusal to save it is made by `train`.
            .accept_unfinished(true)
    });
    Ok(trainer.checked()?)
}

fn refuse_idle_flags(args: &Train) -> Result<()> {
    use KindName::{NuSvc, NuSvr, OneClass, Svc, Svr};
    let is_linear_solver = !matches!(args.solver, SolverName::Auto | SolverName::Smo);
    let name = |kind: &KindName| kind.to_possible_value().map(|value| value.get_name().to_owned());
    for (flag, is_given, kinds) in [
        ("--c", args.c.is_some(), &[Svc, Svr, NuSvr][..]),
        ("--nu", args.nu.is_some(), &[NuSvc, NuSvr, OneClass]),
        ("--epsilon", args.epsilon.is_some(), &[Svr]),
        ("--multiclass", args.multiclass.is_some(), &[Svc, NuSvc]),
        ("--class-weight", !args.class_weight.is_empty(), &[Svc, NuSvc]),
        ("--smallest-margin", args.smallest_margin.is_some(), &[Svc, NuSvc]),
        ("--hard-margin", args.hard_margin, &[Svc]),
        ("--loss", args.loss.is_some(), &[Svc]),
        ("--no-bias", args.no_bias, &[Svc]),
        ("a --solver other than smo", is_linear_solver, &[Svc]),
        ("--epochs", args.epochs.is_some(), &[Svc]),
        ("--batch", args.batch.is_some(), &[Svc]),
        ("--stream", args.stream, &[Svc]),
    ] {
        if is_given && !kinds.contains(&args.kind) {
            let allowed: Vec<_> = kinds.iter().filter_map(name).collect();
            let given = name(&args.kind).unwrap_or_default();
            bail!("{flag} has no meaning for --type {given}, only for {}", allowed.join(", "));
        }
    }
    Ok(())
}

fn svc(args: &Train) -> Result<Svc> {
    if args.stream && args.kernel != KernelName::Linear {
        bail!("--stream needs the linear kernel: add --kernel linear");
    }
    if args.stream && args.probabilities {
        bail!("--probabilities needs cross-validation, which --stream does not allow");
    }
    let solver = match args.solver {
        SolverName::Auto | SolverName::Subgradient if args.stream => Solver::Subgradient,
        _ if args.stream => bail!("only --solver subgradient can learn with --stream"),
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
    Ok(Svc::new()
        .solver(solver)
        .bias(!args.no_bias)
        .given(args.c.or(args.hard_margin.then_some(f64::INFINITY)), Svc::c)
        .given(loss, Svc::loss)
        .given(multiclass, Svc::multiclass)
        .given(args.smallest_margin, Svc::smallest_margin)
        .given(args.epochs, Svc::epochs)
        .given(args.batch, Svc::batch))
}

fn kernel(args: &Train) -> Result<Kernel> {
    use KernelName::{Linear, Poly, Rbf, Sigmoid};
    let (gamma, coef0) = (args.gamma.map_or(Gamma::Auto, Gamma::Value), args.coef0.unwrap_or(0.0));
    let kernel = match args.kernel {
        Rbf => args.sigma.map_or(Kernel::rbf(gamma), Kernel::rbf_sigma),
        Linear => Kernel::linear(),
        Poly => Kernel::polynomial(args.degree.unwrap_or(3), gamma, coef0),
        Sigmoid => Kernel::sigmoid(gamma, coef0),
    };
    for (flag, is_given, kernels) in [
        ("--gamma", args.gamma.is_some(), &[Rbf, Poly, Sigmoid][..]),
        ("--sigma", args.sigma.is_some(), &[Rbf]),
        ("--degree", args.degree.is_some(), &[Poly]),
        ("--coef0", args.coef0.is_some(), &[Poly, Sigmoid]),
    ] {
        if is_given && !kernels.contains(&args.kernel) {
            bail!("{flag} has no meaning for --kernel {}", kernel.family().name());
        }
    }
    Ok(kernel)
}
