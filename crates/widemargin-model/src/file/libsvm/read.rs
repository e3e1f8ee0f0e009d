//! Reads a LIBSVM model. No count in the header is believed until that many values have been seen.

use widemargin_core::{Csr, IndexBase, Stop, memory};
use widemargin_kernel::{Family, Kernel};

use super::header::{self, Header, fault, finite, quoted};
use super::{FAMILIES, KINDS, Pair};
use crate::file::validation::{TERM_BYTES, are_distinct, corrupt, require};
use crate::parts::support_vectors::{Support, Vectors};
use crate::parts::trained::Trained;
use crate::probability::calibration::Calibration;
use crate::probability::platt::Sigmoid;
use crate::types::fit::Fit;
use crate::{Error, Kind, Label, MAX_CLASSES, Multiclass, Rule};

pub(in crate::file) fn read(bytes: &[u8]) -> Result<(Vec<Label>, Trained), Error> {
    let text = header::text(bytes);
    let mut lines = header::lines(&text);
    let header = Header::read(&mut lines)?;

    let (kind, kernel) = (header.choice("svm_type", &KINDS)?, kernel(&header)?);
    let Classes { labels, order, counts } = Classes::new(&header, kind)?;
    let machines = if order.is_empty() { 1 } else { Multiclass::OneVsOne.machines(order.len()) };
    let rhos = header.reals("rho", machines)?;
    let mut fits = memory::filled(Fit::unstarted(Stop::Given), machines)?;
    Pair::all(&order)
        .zip(rhos)
        .for_each(|(pair, rho)| fits[pair.machine].bias = pair.convert(0.0 - rho));

    let listing = Listing::read(lines, &order, &counts)?;
    memory::probe(TERM_BYTES * listing.terms.len())?;
    let (support, base) = match kernel.family() {
        Family::Precomputed => (listing.by_serial(machines)?, IndexBase::One),
        _ => listing.by_features(machines),
    };
    // A cut in the last vector leaves a valid, different one.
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

fn kernel(header: &Header<'_>) -> Result<Kernel, Error> {
    let real = |key| header.reals(key, 1).map(|values| values[0]);
    let kernel = match header.choice("kernel_type", &FAMILIES)? {
        Family::Linear => Kernel::linear(),
        Family::Polynomial => {
            Kernel::polynomial(header.integers("degree", 1)?[0], real("gamma")?, real("coef0")?)
        }
        Family::Rbf => Kernel::rbf(real("gamma")?),
        Family::Sigmoid => Kernel::sigmoid(real("gamma")?, real("coef0")?),
        _ => Kernel::precomputed(),
    };
    kernel.check().map_err(corrupt).map(|()| kernel)
}

struct Classes {
    /// Sorted.
    labels: Vec<Label>,
    /// The class in each place.
    order: Vec<usize>,
    /// How many vectors each place has.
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
        let (labels, counts): (Vec<i32>, Vec<usize>) =
            (header.integers("label", classes)?, header.integers("nr_sv", classes)?);
        require(are_distinct(&labels), "a label is repeated")?;
        let sum = counts.iter().try_fold(0_usize, |sum, &count| sum.checked_add(count));
        require(sum == Some(total), "`nr_sv` does not add up to `total_sv`")?;

        let mut by_label: Vec<usize> = (0..classes).collect();
        by_label.sort_by_key(|&place| labels[place]);
        let labels = by_label.iter().map(|&place| labels[place].into()).collect();
        let mut order = vec![0; classes];
        by_label.iter().enumerate().for_each(|(class, &place)| order[place] = class);
        Ok(Self { labels, order, counts })
    }
}

/// The support vectors, in the file's order.
struct Listing {
    /// With the indices as written.
    vectors: Csr,
    /// `(our machine, vector, our coefficient)`
    terms: Vec<(usize, usize, f64)>,
}

impl Listing {
    fn read<'a>(
        mut lines: impl Iterator<Item = (usize, &'a str)>,
        order: &[usize],
        counts: &[usize],
    ) -> Result<Self, Error> {
        let mut listing = Self { vectors: Csr::default(), terms: Vec::new() };
        // For each machine, whether its earlier class has the positive coefficients. An indefinite
        // kernel can turn a whole machine round, but only lines out of order can mix the signs.
        let mut directions = vec![None; Pair::all(order).count()];
        let places =
            counts.iter().enumerate().flat_map(|(place, &count)| std::iter::repeat_n(place, count));
        for (vector, place) in places.enumerate() {
            let short =
                || corrupt(format_args!("it is cut short, after {vector} of its support vectors"));
            let (number, line) = lines.next().ok_or_else(short)?;
            let mut words = line.split_whitespace();
            memory::reserve(&mut listing.terms, counts.len())?;
            for other in (0..counts.len()).filter(|&other| other != place) {
                let lack = || fault(number, "a coefficient is missing, or is not a finite number");
                let value = words.next().and_then(finite).ok_or_else(lack)?;
                let pair = match order {
                    [] => Pair::LONE,
                    _ => Pair::of_places(order, place.min(other), place.max(other)),
                };
                if value != 0.0 {
                    let direction = (value > 0.0) == (place < other);
                    if *directions[pair.machine].get_or_insert(direction) != direction
                        && !order.is_empty()
                    {
                        return Err(fault(number, "the coefficients' signs do not fit `nr_sv`"));
                    }
                    listing.terms.push((pair.machine, vector, pair.convert(value)));
                }
            }
            let items = items(number, words)?;
            memory::reserve(&mut listing.vectors.indices, items.len())?;
            memory::reserve(&mut listing.vectors.values, items.len())?;
            listing.vectors.push(items);
        }
        match lines.next() {
            Some((number, _)) => {
                Err(fault(number, "the file goes on after its `total_sv` support vectors"))
            }
            None => Ok(listing),
        }
    }

    fn by_features(self, machines: usize) -> (Support, IndexBase) {
        let Self { mut vectors, terms } = self;
        let base = if vectors.indices.contains(&0) { IndexBase::Zero } else { IndexBase::One };
        vectors.indices.iter_mut().for_each(|index| *index -= base as u32);
        let width = vectors.indices.iter().max().map_or(0, |&last| last as usize + 1);
        let (rows, coefficients) =
            ((0..vectors.rows()).collect(), Csr::from_terms(machines, terms));
        (Support::new(rows, width, Vectors::Sparse(vectors), coefficients), base)
    }

    /// Under a precomputed kernel a vector is `0:serial`: its training row, counted from 1.
    fn by_serial(mut self, machines: usize) -> Result<Support, Error> {
        let row_of = |vector| match self.vectors.row(vector).next() {
            Some((0, serial))
                if serial.fract() == 0.0 && (1.0..=i32::MAX.into()).contains(&serial) =>
            {
                Ok(serial as usize - 1)
            }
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

fn items<'a>(
    line: usize,
    words: impl Iterator<Item = &'a str>,
) -> Result<Vec<(usize, f64)>, Error> {
    let parse = |word: &str| {
        let (index, value) = word.split_once(':')?;
        Some((usize::try_from(index.parse::<i32>().ok()?).ok()?, finite(value)?))
    };
    let refusal = |word| fault(line, format_args!("{} is not a valid `index:value`", quoted(word)));
    let mut items = Vec::new();
    for word in words {
        memory::reserve(&mut items, 1)?;
        items.push(parse(word).ok_or_else(|| refusal(word))?);
    }
    if items.is_sorted_by(|a, b| a.0 < b.0) {
        Ok(items)
    } else {
        Err(fault(line, "the indices do not increase"))
    }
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
    calibration.map(Some).ok_or_else(|| corrupt("its figures for probabilities are out of range"))
}
