//! Writes a LIBSVM model.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use widemargin_core::IndexBase;

use super::conventions::{FAMILIES, KINDS, Pair};
use crate::parts::Trained;
use crate::probability::Calibration;
use crate::{Error, Label};

/// The support vector lines in file order. Each `(rank, vector)` has the `(column, coefficient)` of its non-zeros.
type Lines = BTreeMap<(usize, usize), Vec<(usize, f64)>>;

pub(crate) fn write(labels: &[Label], trained: &Trained) -> Result<String, Error> {
    let refuse = |reason: &str| Error::Export(reason.to_owned());
    let kernel =
        name(&FAMILIES, trained.kernel.family()).ok_or_else(|| refuse("it has a custom kernel"))?;
    if !trained.multiclass.is_pairwise(labels.len()) {
        return Err(refuse("it is one-vs-rest, and LIBSVM has only one-vs-one"));
    }
    if trained.scaling.is_some() {
        return Err(refuse("it scales its features, and LIBSVM's models cannot"));
    }
    let base = trained.index_base.unwrap_or(IndexBase::One) as usize;
    if trained.support.width + base > i32::MAX as usize + 1 {
        return Err(refuse("its last feature's index is above 2^31 - 1"));
    }
    let integer = |label: &Label| match *label {
        Label::Integer(value) if i32::try_from(value).is_ok() => Ok(value),
        _ => Err(refuse(&format!("the label {:?} is not a 32-bit integer", label.to_string()))),
    };
    let labels: Vec<i64> = labels.iter().map(integer).collect::<Result<_, _>>()?;
    // With the labels in sorted order, LIBSVM gives `f(x) = 0` to the greater class, as the native rule does.
    let order = trained.rule.libsvm_order(labels.len());

    let lines = lines(trained, &order);
    let mut out = Buffer(String::new());
    let text = ModelText { trained, kernel, labels, order, lines, base };
    text.header(&mut out).and_then(|()| text.vectors(&mut out)).or(Err(Error::OutOfMemory))?;
    Ok(out.0)
}

/// A string that returns an error, and does not abort, when memory runs out.
struct Buffer(String);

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
            let (rank, column) = if coefficient > 0.0 || order.is_empty() {
                (earlier, later - 1)
            } else {
                (later, earlier)
            };
            lines.entry((rank, vector)).or_default().push((column, coefficient));
        };
        match support.weights() {
            Some(_) => add((machine, 1.0)),
            None => support.by_machine.row(machine).filter(|&(_, u)| u != 0.0).for_each(add),
        }
    }
    lines
}

/// A model that LIBSVM's format can hold, arranged for writing.
struct ModelText<'a> {
    trained: &'a Trained,
    kernel: &'static str,
    labels: Vec<i64>,
    order: Vec<usize>,
    lines: Lines,
    base: usize,
}

impl ModelText<'_> {
    /// LIBSVM counts two classes in a model that has none.
    fn nr_class(&self) -> usize {
        if self.order.is_empty() { 2 } else { self.order.len() }
    }

    fn header(&self, out: &mut Buffer) -> fmt::Result {
        let Self { labels, order, .. } = self;
        let Trained { kind, kernel, fits, calibration, .. } = self.trained;
        let pairs = || Pair::all(order);
        line(out, "svm_type", name(&KINDS, *kind))?;
        line(out, "kernel_type", [self.kernel])?;
        kernel.degree().map_or(Ok(()), |degree| line(out, "degree", [degree]))?;
        kernel.gamma().map_or(Ok(()), |gamma| line(out, "gamma", [Real(gamma)]))?;
        kernel.coef0().map_or(Ok(()), |coef0| line(out, "coef0", [Real(coef0)]))?;
        line(out, "nr_class", [self.nr_class()])?;
        line(out, "total_sv", [self.lines.len()])?;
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
            let count = |rank: usize| self.lines.range((rank, 0)..(rank + 1, 0)).count();
            line(out, "nr_sv", (0..order.len()).map(count))?;
        }
        writeln!(out, "SV")
    }

    fn vectors(&self, out: &mut Buffer) -> fmt::Result {
        let support = &self.trained.support;
        let weights = support.weights().map(|weights| weights.by_machine.view(support.width));
        let vectors = weights.or(support.view());
        for (&(_, vector), terms) in &self.lines {
            let mut coefficients = vec![0.0; self.nr_class() - 1];
            terms.iter().for_each(|&(column, coefficient)| coefficients[column] = coefficient);
            coefficients.into_iter().try_for_each(|value| write!(out, "{} ", Real(value)))?;
            match vectors {
                Some(vectors) => {
                    let mut items = vectors.row(vector).iter().filter(|&(_, value)| value != 0.0);
                    items.try_for_each(|(j, value)| {
                        write!(out, "{}:{} ", j + self.base, Real(value))
                    })?;
                }
                None => write!(out, "0:{} ", support.rows[vector] + 1)?,
            }
            out.write_char('\n')?;
        }
        Ok(())
    }
}

fn line(out: &mut Buffer, key: &str, values: impl IntoIterator<Item: fmt::Display>) -> fmt::Result {
    out.write_str(key)?;
    values.into_iter().try_for_each(|value| write!(out, " {value}"))?;
    out.write_char('\n')
}

/// Displays the shortest digits that read back exactly, and a whole number without its `.0`.
struct Real(f64);

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value) = *self;
        if value.fract() == 0.0 && value.abs() < 1e16 {
            write!(f, "{value}")
        } else {
            write!(f, "{value:?}")
        }
    }
}
