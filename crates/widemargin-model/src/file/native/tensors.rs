//! The tensors of a model file: support vectors, coefficients, each machine's figures, and the scaling.

use widemargin_core::Stop::{self, *};
use widemargin_core::{Csr, DataError, Features, memory};
use widemargin_kernel::Family;

use super::container::{Reader, Writer};
use crate::Solver::{self, Coordinate, Newton, Smo, Subgradient};
use crate::file::validation::{by_name, corrupt, probe_terms, require, require_some};
use crate::parts::{Support, Trained, Vectors, Weights};
use crate::types::Fit;
use crate::{Certificate, Error, Scale, Scaling};

/// The only tensor whose loss would leave a valid but different model, so the description requires it.
pub(super) const CALIBRATION: &str = "calibration";
/// A stop reason, or a solver, is stored as its position here.
const STOPS: [Stop; 8] =
    [Converged, IterationLimit, TimeLimit, Cancelled, Stalled, Completed, Given, Vanished];
const SOLVERS: [Option<Solver>; 5] =
    [None, Some(Smo), Some(Subgradient), Some(Newton), Some(Coordinate)];
/// The figures that a machine may lack. A tensor has no null, so NaN stands in for it.
const FIGURES: [&str; 5] = [
    "machines.squared_norm",
    "machines.implied",
    "machines.dual_objective",
    "machines.gap",
    "machines.kkt_violation",
];

pub(super) fn write(model: &Trained, writer: &mut Writer) {
    let (support, fits) = (&model.support, &model.fits);
    writer.add("support.rows", support.rows.iter().map(|&row| row as u64));
    match &support.vectors {
        Vectors::Dense(values) => writer.add("support.values", values.iter().copied()),
        Vectors::Sparse(csr) => write_csr("support", csr, writer),
        Vectors::Summed(weights) => write_csr("weights", &weights.by_machine, writer),
        Vectors::Absent => {}
    }
    write_csr("coefficients", &support.by_machine, writer);

    writer.add("machines.bias", fits.iter().map(|fit| fit.bias));
    writer.add("machines.stop", fits.iter().map(|fit| position(&STOPS, fit.stop)));
    writer.add("machines.solver", fits.iter().map(|fit| position(&SOLVERS, fit.solver)));
    writer.add("machines.iterations", fits.iter().map(|fit| fit.iterations));
    let figures = |&Fit { squared_norm, implied, certificate, .. }| {
        [squared_norm, implied, certificate.dual, certificate.gap, certificate.violation]
    };
    for (k, name) in FIGURES.into_iter().enumerate() {
        writer.add(name, fits.iter().map(|fit| figures(fit)[k].unwrap_or(f64::NAN)));
    }
    if let Some(scaling) = &model.scaling {
        writer.add("scaling.columns", scaling.listed.iter().copied());
        writer.add("scaling.centres", scaling.centres.iter().copied());
        writer.add("scaling.units", scaling.units.iter().copied());
    }
    if let Some(calibration) = &model.calibration {
        writer.add(CALIBRATION, calibration.numbers().into_iter());
    }
}

fn position<T: PartialEq>(known: &[T], value: T) -> u8 {
    known.iter().take_while(|&known| *known != value).count() as u8
}

fn write_csr(name: &str, csr: &Csr, writer: &mut Writer) {
    writer.add(&format!("{name}.offsets"), csr.offsets.iter().copied());
    writer.add(&format!("{name}.indices"), csr.indices.iter().copied());
    writer.add(&format!("{name}.values"), csr.values.iter().copied());
}

fn read_csr(name: &str, reader: &Reader<'_>, rows: usize, columns: usize) -> Result<Csr, Error> {
    let csr = Csr {
        offsets: reader.get(&format!("{name}.offsets"))?,
        indices: reader.get(&format!("{name}.indices"))?,
        values: reader.get(&format!("{name}.values"))?,
    };
    check_matrix(name, Features::csr(&csr.offsets, &csr.indices, &csr.values, columns), rows)?;
    Ok(csr)
}

fn check_matrix(
    name: &str,
    matrix: Result<Features<'_>, DataError>,
    rows: usize,
) -> Result<(), Error> {
    let found = matrix.and_then(|matrix| matrix.check_finite().map(|()| matrix.rows()));
    let found = found.map_err(|error| corrupt(format_args!("in `{name}`, {error}")))?;
    require(found == rows, &format!("`{name}` has {found} rows where {rows} are expected"))
}

pub(super) fn read_fits(reader: &Reader<'_>) -> Result<Vec<Fit>, Error> {
    let biases: Vec<f64> = reader.get("machines.bias")?;
    let stops: Vec<u8> = reader.get("machines.stop")?;
    let solvers: Vec<u8> = reader.get("machines.solver")?;
    let iterations: Vec<u64> = reader.get("machines.iterations")?;
    let figures = FIGURES.iter().map(|name| reader.get::<f64>(name));
    let figures: Vec<_> = figures.collect::<Result<_, _>>()?;
    let are_aligned = [stops.len(), solvers.len(), iterations.len()] == [biases.len(); 3]
        && figures.iter().all(|figure| figure.len() == biases.len());
    require(are_aligned, "the machines' vectors differ in length")?;

    let fit = |m: usize| {
        let [squared_norm, implied, dual, gap, violation] =
            [0, 1, 2, 3, 4].map(|k| Some(figures[k][m]).filter(|figure| !figure.is_nan()));
        let is_non_negative = |figure: &f64| (0.0..f64::INFINITY).contains(figure);
        let are_valid = biases[m].is_finite()
            && [squared_norm, dual].iter().flatten().all(|figure| figure.is_finite())
            && [implied, gap, violation].iter().flatten().all(is_non_negative);
        let stop = *STOPS.get(usize::from(stops[m]))?;
        let solver = *SOLVERS.get(usize::from(solvers[m]))?;
        let (bias, iterations) = (biases[m], iterations[m]);
        let certificate = Certificate::new(dual, gap, violation);
        let fit = Fit { bias, squared_norm, implied, certificate, solver, stop, iterations };
        are_valid.then_some(fit)
    };
    let mut fits = memory::with_capacity(biases.len())?;
    for m in 0..biases.len() {
        fits.push(require_some(fit(m), "a machine's figures are out of range")?);
    }
    Ok(fits)
}

pub(super) fn read_support(
    reader: &Reader<'_>,
    width: usize,
    machines: usize,
    family: Family,
) -> Result<Support, Error> {
    let rows = reader.get::<u64>("support.rows")?.into_iter().map(usize::try_from);
    let rows: Vec<usize> = rows.collect::<Result<_, _>>().map_err(corrupt)?;
    require(rows.is_sorted_by(|a, b| a < b), "the support rows are not increasing")?;

    let coefficients = read_csr("coefficients", reader, machines, rows.len())?;
    let vectors = if family == Family::Linear && reader.has("weights.values") {
        let weights = read_csr("weights", reader, machines, width)?;
        probe_terms(weights.values.len())?;
        Vectors::Summed(Weights::new(weights))
    } else if family == Family::Precomputed {
        let are_inside = rows.iter().all(|&row| row < width);
        require(are_inside, "a support row lies outside the kernel matrix")?;
        Vectors::Absent
    } else if reader.has("support.offsets") {
        Vectors::Sparse(read_csr("support", reader, rows.len(), width)?)
    } else {
        let values: Vec<f64> = reader.get("support.values")?;
        check_matrix("support", Features::dense(&values, rows.len(), width), rows.len())?;
        Vectors::Dense(values)
    };
    probe_terms(coefficients.values.len())?;
    Ok(Support::new(rows, width, vectors, coefficients))
}

pub(super) fn read_scaling(
    reader: &Reader<'_>,
    name: &str,
    model: &Trained,
) -> Result<Scaling, Error> {
    let (width, family) = (model.support.width, model.kernel.family());
    let scale = by_name(&Scale::FITTED, Scale::name, name, "scaling")?;
    let listed = reader.get("scaling.columns")?;
    let maps = [reader.get("scaling.centres")?, reader.get("scaling.units")?];
    let scaling = Scaling::from_parts(scale, width, listed, maps);
    let scaling = scaling.filter(|_| family != Family::Precomputed);
    require_some(scaling, "its scaling is out of range, or does not fit its features")
}
