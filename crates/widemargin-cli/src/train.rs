//! `widemargin train`

use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use widemargin::io::Reader;
use widemargin::{Error, FitOptions, Gamma, Kernel, Label, Multiclass, Stop, Svc};

use crate::args::{ClassWeight, KernelName, Scheme, Train};
use crate::terminal::{self, FitBar};
use crate::{describe, files};

pub fn run(args: &Train) -> Result<()> {
    let svc = settings(args)?;
    let destination = files::destination(&args.output, &[&args.data])?;
    let data = files::read_data(&args.data, Reader::new())?;
    let labels: Vec<Label> = data.class_labels()?.into_iter().map(Label::Integer).collect();

    let named = |weight: &ClassWeight| {
        if let ClassWeight::Of(label, weight) = *weight {
            Some((Label::Integer(label), weight))
        } else {
            None
        }
    };
    let class_weights: Vec<_> = args.class_weight.iter().filter_map(named).collect();
    let bar = FitBar::new()?;
    let observer = |progress: &_| bar.show(progress);
    let mut options = FitOptions::new().class_weights(&class_weights).observer(&observer);
    if args.class_weight.contains(&ClassWeight::Balanced) {
        options = options.balanced();
    }

    let start = Instant::now();
    let model = svc.fit_with(&data, &labels, options).map_err(|error| match error {
        Error::ClassWeight { position } => {
            let label = &class_weights[position].0;
            let fault = if labels.contains(label) { "twice" } else { "but no row has it" };
            anyhow!("--class-weight names the label {label} {fault}")
        }
        other => other.into(),
    })?;
    let seconds = start.elapsed().as_secs_f64();
    drop(bar);

    let report = model.report();
    let is_kept = report.stop() == Stop::Converged || args.accept_unfinished;
    if is_kept {
        files::save(&destination, &model.to_bytes()?)?;
    }
    if args.json {
        let mut json = describe::json(&model);
        json["fit_seconds"] = seconds.into();
        terminal::print_json(&json)?;
    } else if is_kept {
        let saved = format!(
            "trained on {} rows in {seconds:.3} s, saved to {}",
            labels.len(),
            args.output.display()
        );
        terminal::print(&format!("{}{saved}\n", describe::summary(&model)))?;
    }
    if !is_kept {
        bail!("{}; no model was saved (--accept-unfinished saves it)", Error::Unfinished(report));
    }
    Ok(())
}

fn settings(args: &Train) -> Result<Svc> {
    let mut svc = Svc::new()
        .kernel(kernel(args)?)
        .c(args.c)
        .tolerance(args.tolerance)
        .memory((args.memory_mb as usize).saturating_mul(1 << 20))
        .multiclass(match args.multiclass {
            Scheme::Ovo => Multiclass::OneVsOne,
            Scheme::Ovr => Multiclass::OneVsRest,
        })
        // An unfinished fit is still reported, so the refusal to save it is made here.
        .accept_unfinished(true);
    if let Some(gap) = args.gap {
        svc = svc.gap(gap);
    }
    if let Some(limit) = args.time_limit {
        svc = svc.time_limit(limit);
    }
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
