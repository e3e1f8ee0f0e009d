//! Reads a LIBSVM model. No count in the header is trusted until that many values have been read.

use std::iter::repeat_n;
use std::str::SplitWhitespace;

use widemargin_core::{Csr, IndexBase, Stop, memory};
use widemargin_kernel::{Family, Kernel};

use super::conventions::{FAMILIES, KINDS, Pair};
use super::header::{self, Header, finite, line_error, quoted};
use crate::file::validation::{are_distinct, corrupt, probe_terms, require, require_some};
use crate::parts::{Support, Trained, Vectors};
use crate::probability::{Calibration, Sigmoid};
use crate::types::Fit;
use crate::{Error, Kind, Label, MAX_CLASSES, Rule};

pub(in crate::file) fn read(bytes: &[u8]) -> Result<(Vec<Label>, Trained), Error> {
    let text = header::text(bytes);
    let mut lines = header::lines(&text);
    let header = Header::read(&mut lines)?;

    let (kind, kernel) = (header.choice("svm_type", &KINDS)?, kernel(&header)?);
    let Classes { labels, order, counts } = Classes::new(&header, kind)?;
    let machines = Pair::all(&order).count();
    let rhos = header.reals("rho", machines)?;
    let mut fits = memory::filled(Fit::without_solution(Stop::Given), machines)?;
    for (pair, rho) in Pair::all(&order).zip(rhos) {
        fits[pair.machine].bias = pair.convert(0.0 - rho);
    }

    let list = VectorList::read(lines, &order, &counts)?;
    probe_terms(list.terms.len())?;
    let (support, base) = match kernel.family() {
        Family::Precomputed => (list.into_precomputed(machines)?, IndexBase::One),
        _ => list.into_sparse(machines),
    };
    // A file that is truncated within its last vector still parses, so the missing line break is the only sign.
    let ends_line = text.trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
    let trained = Trained {
        may_be_cut_short: !ends_line && !support.rows.is_empty(),
        calibration: calibration(&header, kind, &order, machines)?,
        rule: Rule::Libsvm { order },
        index_base: Some(base),
        is_open_ended: true,
        ..Trained::new(kind, kernel, support, fits)
    };
    Ok((labels, trained))
}

/// Reads only the parameters that the kernel's family has, and ignores any others.
fn kernel(header: &Header<'_>) -> Result<Kernel, Error> {
    let family = header.choice("kernel_type", &FAMILIES)?;
    let template = Kernel::from_family(family, 1.0, 1, 0.0);
    let degree = if template.degree().is_some() { header.integers("degree", 1)?[0] } else { 0 };
    let gamma = if template.gamma().is_some() { header.reals("gamma", 1)?[0] } else { 0.0 };
    let coef0 = if template.coef0().is_some() { header.reals("coef0", 1)?[0] } else { 0.0 };
    let kernel = Kernel::from_family(family, gamma, degree, coef0);
    kernel.check().map_err(corrupt).map(|()| kernel)
}

struct Classes {
    /// The labels in sorted order, which is the order of our classes.
    labels: Vec<Label>,
    /// The class of each rank.
    order: Vec<usize>,
    /// How many support vectors each rank has.
    counts: Vec<usize>,
}

impl Classes {
    fn new(header: &Header<'_>, kind: Kind) -> Result<Self, Error> {
        let count = |key| header.integers::<usize>(key, 1).map(|values| values[0]);
        let (classes, total) = (count("nr_class")?, count("total_sv")?);
        if !kind.is_classification() {
            let has_classes = classes != 2 || header.has("label") || header.has("nr_sv");
            require(!has_classes, "its `svm_type` has no classes, but its header does")?;
            return Ok(Self { labels: Vec::new(), order: Vec::new(), counts: vec![total, 0] });
        }
        let allowed = format!("`nr_class` must be from 1 to the limit of {MAX_CLASSES}");
        require((1..=MAX_CLASSES).contains(&classes), &allowed)?;
        let labels: Vec<i32> = header.integers("label", classes)?;
        let counts: Vec<usize> = header.integers("nr_sv", classes)?;
        require(are_distinct(&labels), "a label is repeated")?;
        let sum = counts.iter().try_fold(0_usize, |sum, &count| sum.checked_add(count));
        require(sum == Some(total), "`nr_sv` does not add up to `total_sv`")?;

        let mut sorted = labels.clone();
        sorted.sort_unstable();
        let order = labels.iter().map(|label| sorted.partition_point(|it| it < label)).collect();
        Ok(Self { labels: sorted.into_iter().map(Label::from).collect(), order, counts })
    }
}

/// The support vectors, in the file's order.
struct VectorList {
    /// Their features, with the indices as the file has them.
    vectors: Csr,
    /// Each non-zero `(machine, vector, coefficient)`, with our numbering of machines and our sign.
    terms: Vec<(usize, usize, f64)>,
}

impl VectorList {
    fn read<'a>(
        mut lines: impl Iterator<Item = (usize, &'a str)>,
        order: &[usize],
        counts: &[usize],
    ) -> Result<Self, Error> {
        let mut list = Self { vectors: Csr::default(), terms: Vec::new() };
        // For each machine, whether its earlier class has the positive coefficients. An indefinite
        // kernel can flip all of a machine's signs, but only misplaced lines can mix them.
        let mut directions = vec![None; Pair::all(order).count()];
        let ranks = counts.iter().enumerate().flat_map(|(rank, &count)| repeat_n(rank, count));
        for (vector, rank) in ranks.enumerate() {
            let short =
                || corrupt(format!("it is cut short, after {vector} of its support vectors"));
            let (number, line) = lines.next().ok_or_else(short)?;
            let error = |what: &str| line_error(number, what);
            let mut words = line.split_whitespace();
            memory::reserve(&mut list.terms, counts.len())?;
            for other in (0..counts.len()).filter(|&other| other != rank) {
                let bad = || error("a coefficient is missing, or is not a finite number");
                let value = words.next().and_then(finite).ok_or_else(bad)?;
                let pair = Pair::of_ranks(order, rank.min(other), rank.max(other));
                if value != 0.0 {
                    let direction = (value > 0.0) == (rank < other);
                    let expected = *directions[pair.machine].get_or_insert(direction);
                    if direction != expected && !order.is_empty() {
                        return Err(error("the coefficients' signs do not fit `nr_sv`"));
                    }
                    list.terms.push((pair.machine, vector, pair.convert(value)));
                }
            }
            let features = parse_features(number, words)?;
            memory::reserve(&mut list.vectors.indices, features.len())?;
            memory::reserve(&mut list.vectors.values, features.len())?;
            list.vectors.push(features);
        }
        let surplus = "the file goes on after its `total_sv` support vectors";
        lines.next().map_or(Ok(list), |(number, _)| Err(line_error(number, surplus)))
    }

    /// The vectors as sparse rows, with the index base of the file: 0 if any index is 0, and otherwise 1.
    fn into_sparse(self, machines: usize) -> (Support, IndexBase) {
        let Self { mut vectors, terms } = self;
        let base = if vectors.indices.contains(&0) { IndexBase::Zero } else { IndexBase::One };
        vectors.indices.iter_mut().for_each(|index| *index -= base as u32);
        let width = vectors.indices.iter().max().map_or(0, |&last| last as usize + 1);
        let rows = (0..vectors.rows()).collect();
        let coefficients = Csr::from_terms(machines, terms);
        (Support::new(rows, width, Vectors::Sparse(vectors), coefficients), base)
    }

    /// Under a precomputed kernel a vector is `0:serial`: its training row, counted from 1.
    fn into_precomputed(mut self, machines: usize) -> Result<Support, Error> {
        let is_serial = |x: f64| x.fract() == 0.0 && (1.0..=i32::MAX.into()).contains(&x);
        let row_of = |vector| match self.vectors.row(vector).next() {
            Some((0, serial)) if is_serial(serial) => Ok(serial as usize - 1),
            _ => Err(corrupt("under a precomputed kernel, each support vector must be `0:serial`")),
        };
        let listed: Vec<usize> = (0..self.vectors.rows()).map(row_of).collect::<Result<_, _>>()?;
        let mut rows = listed.clone();
        rows.sort_unstable();
        rows.dedup();
        for (_, vector, _) in &mut self.terms {
            *vector = rows.partition_point(|&row| row < listed[*vector]);
        }
        let (width, coefficients) =
            (rows.last().map_or(0, |last| last + 1), Csr::from_terms(machines, self.terms));
        require(coefficients.values.iter().all(|u| u.is_finite()), "its coefficients overflow")?;
        Ok(Support::new(rows, width, Vectors::Absent, coefficients))
    }
}

/// Parses the `index:value` words of one support vector.
fn parse_features(line: usize, words: SplitWhitespace<'_>) -> Result<Vec<(usize, f64)>, Error> {
    let parse = |word: &str| {
        let (index, value) = word.split_once(':')?;
        Some((usize::try_from(index.parse::<i32>().ok()?).ok()?, finite(value)?))
    };
    let invalid = |word| line_error(line, format!("{} is not a valid `index:value`", quoted(word)));
    let mut features = Vec::new();
    for word in words {
        memory::reserve(&mut features, 1)?;
        features.push(parse(word).ok_or_else(|| invalid(word))?);
    }
    let increase = features.is_sorted_by(|a, b| a.0 < b.0);
    if increase { Ok(features) } else { Err(line_error(line, "the indices do not increase")) }
}

fn calibration(
    header: &Header<'_>,
    kind: Kind,
    order: &[usize],
    machines: usize,
) -> Result<Option<Calibration>, Error> {
    let numbers = match ["probA", "probB", "prob_density_marks"].map(|key| header.has(key)) {
        [false, false, false] => return Ok(None),
        [true, false, false] if kind.is_regression() => header.reals("probA", 1)?,
        [false, false, true] if kind == Kind::OneClass => header.reals("prob_density_marks", 10)?,
        [_, _, false] if kind.is_classification() => {
            let (a, b) = (header.reals("probA", machines)?, header.reals("probB", machines)?);
            let mut sigmoids = vec![Sigmoid::default(); machines];
            for (pair, (a, b)) in Pair::all(order).zip(a.into_iter().zip(b)) {
                sigmoids[pair.machine] = Sigmoid { a, b: pair.convert(b) };
            }
            return Ok(Some(Calibration::Sigmoids(sigmoids)));
        }
        _ => return Err(corrupt("its lines for probabilities do not fit its `svm_type`")),
    };
    let calibration = Calibration::from_numbers(&numbers, kind, machines);
    require_some(calibration, "its figures for probabilities are out of range").map(Some)
}
