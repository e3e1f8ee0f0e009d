//! From `train`'s flags to the library's settings.

use anyhow::{Result, bail};
use widemargin::{Gamma, Kernel, Loss, Multiclass, Solver, Svc};

use crate::args::{KernelName, LossName, Scheme, SolverName, Train};

pub fn svc(args: &Train) -> Result<Svc> {
    if args.stream && args.kernel != KernelName::Linear {
        bail!("--stream needs the linear kernel: add --kernel linear");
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
    let svc = Svc::new()
        .kernel(kernel(args)?)
        .c(if args.hard_margin { f64::INFINITY } else { args.c })
        .loss(match args.loss {
            LossName::Hinge => Loss::Hinge,
            LossName::SquaredHinge => Loss::SquaredHinge,
        })
        .bias(!args.no_bias)
        .multiclass(match args.multiclass {
            Scheme::Ovo => Multiclass::OneVsOne,
            Scheme::Ovr => Multiclass::OneVsRest,
        })
        .solver(solver)
        .seed(args.seed)
        .memory((args.memory_mb as usize).saturating_mul(1 << 20))
        // An unfinished fit is still reported, so the refusal to save it is made by `train`.
        .accept_unfinished(true);
    let svc = args.smallest_margin.into_iter().fold(svc, Svc::smallest_margin);
    let svc = args.tolerance.into_iter().fold(svc, Svc::tolerance);
    let svc = args.gap.into_iter().fold(svc, Svc::gap);
    let svc = args.epochs.into_iter().fold(svc, Svc::epochs);
    let svc = args.batch.into_iter().fold(svc, Svc::batch);
    let svc = args.time_limit.into_iter().fold(svc, Svc::time_limit);
    svc.check()?;
    Ok(svc)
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
