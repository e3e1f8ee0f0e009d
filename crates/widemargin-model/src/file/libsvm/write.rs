//! Writes a LIBSVM model.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use widemargin_core::IndexBase;

use super::conventions::{FAMILIES, KINDS, Pair, nr_class};
use crate::parts::Trained;
use crate::probability::Calibration;
use crate::{Error, Label};

/// The support vector lines in file order. Each `(rank, vector)` has the `(column, coefficient)` of its non-zeros.
type Lines = BTreeMap<(usize, usize), Vec<(usize, f64)>>;

/// Leaves out any scaling, which needs a [range file](super::write_range).
pub(crate) fn write(labels: &[Label], trained: &Trained) -> Result<String, Error> {
    let refuse = |reason: &str| Error::Export(reason.to_owned());
    let family = trained.kernel.family();
    name(&FAMILIES, family).ok_or_else(|| refuse(&format!("it has a {} kernel", family.name())))?;
    if !trained.multiclass.is_pairwise(labels.len()) {
        return Err(refuse("it is one-vs-rest, and LIBSVM has only one-vs-one"));
    }
    if trained.support.width + first_index(trained) > i32::MAX as usize + 1 {
        return Err(refuse("its last feature's index is above 2^31 - 1"));
    }
    let integer = |label: &Label| match *label {
        Label::Integer(value) if i32::try_from(value).is_ok() => Ok(value),
        _ => Err(refuse(&format!("the label {:?} is not a 32-bit integer", label.to_string()))),
    };
    let labels: Vec<i64> = labels.iter().map(integer).collect::<Result<_, _>>()?;
    let mut out = Buffer(String::new());
    write_text(&mut out, trained, &labels).or(Err(Error::OutOfMemory))?;
    Ok(out.0)
}

/// The index that the file gives to column 0.
pub(super) fn first_index(trained: &Trained) -> usize {
    trained.index_base.unwrap_or(IndexBase::One) as usize
}

/// A string that returns an error, and does not abort, when memory runs out.
pub(super) struct Buffer(pub(super) String);

impl Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.try_reserve(text.len()).or(Err(fmt::Error))?;
        self.0.write_str(text)
    }
}

fn name<T: PartialEq>(names: &[(T, &'static str)], value: T) -> Option<&'static str> {
    names.iter().find(|(known, _)| *known == value).map(|&(_, name)| name)
}

/// Finds each vector's class from the sign of its coefficient. If only `w` is kept, machine `m`'s is vector `m`.
fn lines(trained: &Trained, order: &[usize]) -> Lines {
    let (support, mut lines) = (&trained.support, Lines::new());
    for pair @ Pair { ranks: [earlier, later], machine, .. } in Pair::all(order) {
        let mut add = |(vector, coefficient): (usize, f64)| {
            let coefficient = pair.convert(coefficient);
            let is_earlier = coefficient > 0.0 || order.is_empty();
            let (rank, column) = if is_earlier { (earlier, later - 1) } else { (later, earlier) };
            lines.entry((rank, vector)).or_default().push((column, coefficient));
        };
        match support.weights() {
            Some(_) => add((machine, 1.0)),
            None => support.by_machine.row(machine).filter(|&(_, u)| u != 0.0).for_each(add),
        }
    }
    lines
}

/// Writes the header, and then the support vectors.
fn write_text(out: &mut Buffer, trained: &Trained, labels: &[i64]) -> fmt::Result {
    let Trained { kind, kernel, fits, calibration, .. } = trained;
    // With the labels in sorted order, LIBSVM gives `f(x) = 0` to the greater class, as the native rule does.
    let order = &trained.rule.libsvm_order(labels.len());
    let lines = lines(trained, order);
    let pairs = || Pair::all(order);
    line(out, "svm_type", name(&KINDS, *kind))?;
    line(out, "kernel_type", name(&FAMILIES, kernel.family()))?;
    kernel.degree().map_or(Ok(()), |degree| line(out, "degree", [degree]))?;
    kernel.gamma().map_or(Ok(()), |gamma| line(out, "gamma", [Real(gamma)]))?;
    kernel.coef0().map_or(Ok(()), |coef0| line(out, "coef0", [Real(coef0)]))?;
    line(out, "nr_class", [nr_class(order)])?;
    line(out, "total_sv", [lines.len()])?;
    line(out, "rho", pairs().map(|pair| Real(0.0 - pair.convert(fits[pair.machine].bias))))?;
    if kind.is_classification() {
        line(out, "label", order.iter().map(|&class| labels[class]))?;
    }
    match calibration {
        Some(Calibration::Sigmoids(all)) => {
            line(out, "probA", pairs().map(|pair| Real(all[pair.machine].a)))?;
            line(out, "probB", pairs().map(|pair| Real(pair.convert(all[pair.machine].b))))?;
        }
        Some(Calibration::Laplace(scale)) => line(out, "probA", [Real(*scale)])?,
        Some(Calibration::DensityMarks(all)) => line(out, "prob_density_marks", all.map(Real))?,
        None => {}
    }
    if kind.is_classification() {
        let count = |rank: usize| lines.range((rank, 0)..(rank + 1, 0)).count();
        line(out, "nr_sv", (0..order.len()).map(count))?;
    }
    writeln!(out, "SV")?;
    write_vectors(out, trained, &lines, nr_class(order))
}

fn write_vectors(out: &mut Buffer, trained: &Trained, lines: &Lines, ranks: usize) -> fmt::Result {
    let (support, base) = (&trained.support, first_index(trained));
    let weights = support.weights().map(|weights| weights.by_machine.view(support.width));
    let vectors = weights.or(support.view());
    for (&(_, vector), terms) in lines {
        let mut coefficients = vec![0.0; ranks - 1];
        terms.iter().for_each(|&(column, coefficient)| coefficients[column] = coefficient);
        coefficients.into_iter().try_for_each(|value| write!(out, "{} ", Real(value)))?;
        if let Some(vectors) = vectors {
            let mut non_zeros = vectors.row(vector).iter().filter(|&(_, x)| x != 0.0);
            non_zeros.try_for_each(|(j, x)| write!(out, "{}:{} ", j + base, Real(x)))?;
        } else {
            write!(out, "0:{} ", support.rows[vector] + 1)?;
        }
        out.write_char('\n')?;
    }
    Ok(())
}

fn line(out: &mut Buffer, key: &str, values: impl IntoIterator<Item: fmt::Display>) -> fmt::Result {
    out.write_str(key)?;
    values.into_iter().try_for_each(|value| write!(out, " {value}"))?;
    out.write_char('\n')
}

/// Displays the shortest digits that read back exactly, and a whole number without its `.0`.
pub(super) struct Real(pub(super) f64);

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_whole = self.0.fract() == 0.0 && self.0.abs() < 1e16;
        if is_whole { write!(f, "{}", self.0) } else { write!(f, "{:?}", self.0) }
    }
}
