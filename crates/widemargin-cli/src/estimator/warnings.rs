//! Warnings about data that trains without an error, but probably not as the user meant.

use std::collections::{BTreeMap, BTreeSet};

use widemargin::{Features, Label, MAX_CLASSES, Report, Scale, Scaling};

use crate::output::{feature_name, label_list, parameter, printable, rough, terminal};

/// A class of one row is suspicious if another class has at least this many.
const LARGE_CLASS: f64 = 5.0;
/// In data of at most this many rows, a class of one row is no surprise.
const TOY_ROWS: f64 = 10.0;
/// With more classes than this, the labels may be a quantity or the wrong column.
const MANY_CLASSES: usize = 10;
/// If one feature's range is this many times another's, the other hardly affects a distance.
const MAX_RANGE_RATIO: f64 = 50.0;
const IF_QUANTITY: &str = "if the label is a quantity, use --type svr";

/// How many rows each class has. A row of weight `k` counts as `k`, and as at least one.
pub struct ClassSizes<'a> {
    pub sizes: BTreeMap<&'a Label, f64>,
    /// The heading of the label column, if the data is a table.
    pub column: Option<&'a str>,
}

impl ClassSizes<'_> {
    /// Prints the most serious warning that applies. `folds` is `None` outside a search.
    pub fn warn(&self, folds: Option<usize>) {
        let warning = (self.quantity_warning().or_else(|| self.single_row_warning()))
            .or_else(|| self.small_class_warning(folds?));
        // Beyond the limit on classes the fit fails with its own message, so no warning is needed.
        warning.filter(|_| self.sizes.len() <= MAX_CLASSES).inspect(|text| terminal::warn(text));
    }

    fn rows(&self) -> f64 {
        self.sizes.values().sum()
    }

    /// How many whole numbers lie from the least label to the greatest, if the labels are numbers.
    fn span(&self) -> Option<f64> {
        let &&Label::Integer(least) = self.sizes.keys().next()? else { return None };
        let &&Label::Integer(most) = self.sizes.keys().next_back()? else { return None };
        Some(most.abs_diff(least) as f64 + 1.0)
    }

    /// How many classes have fewer rows than `rows`, and the first of them.
    fn smaller_than(&self, rows: f64) -> Option<(usize, String)> {
        let mut small = self.sizes.iter().filter(|&(_, &size)| size < rows);
        let first = printable(small.next()?.0);
        Some((1 + small.count(), first))
    }

    /// Class numbers tend to be consecutive and to repeat. A quantity, such as a price, does neither.
    fn quantity_warning(&self) -> Option<String> {
        let classes = self.sizes.len();
        let (has_gaps, seldom_repeat) =
            (self.span()? > 2.0 * classes as f64, self.rows() < 2.0 * classes as f64);
        let max_classes = match (has_gaps, seldom_repeat) {
            (true, true) => MANY_CLASSES / 2,
            (false, true) => MANY_CLASSES,
            (true, false) => 2 * MANY_CLASSES,
            (false, false) => return None,
        };
        let labels = label_source(self.column);
        (classes > max_classes).then(|| format!(
            "the {classes} different numbers in {labels} are taken as {classes} classes (if they are a quantity, use --type svr)"
        ))
    }

    fn single_row_warning(&self) -> Option<String> {
        let (count, first) = self.smaller_than(2.0)?;
        let labels = label_source(self.column);
        let remedy = match self.span() {
            Some(_) if self.sizes.len() > MANY_CLASSES => IF_QUANTITY,
            _ if count > MANY_CLASSES && self.column.is_some() => "--label names another column",
            _ if self.sizes.len() == 2 => "--type one-class needs no second class",
            _ => &format!("mend the label, or leave the class out by --class-weight {first}=0"),
        };
        let is_suspicious =
            count > MANY_CLASSES || self.sizes.values().any(|&size| size >= LARGE_CLASS);
        (is_suspicious && self.rows() > TOY_ROWS).then(|| match count {
            1 => format!("the class `{first}` in {labels} has only one row, and may be a typing slip ({remedy})"),
            _ => format!("{count} classes in {labels}, such as `{first}`, have only one row each ({remedy})"),
        })
    }

    fn small_class_warning(&self, folds: usize) -> Option<String> {
        let (count, first) =
            self.smaller_than(folds as f64).filter(|_| (folds as f64) < self.rows())?;
        let remedy = if count > MANY_CLASSES { IF_QUANTITY } else { "see --folds" };
        Some(format!(
            "in {count} of the classes in {}, such as `{first}`, there are fewer rows than folds ({remedy})",
            label_source(self.column)
        ))
    }
}

/// Warns if a tube of half-width `epsilon` holds all of the targets, unless they are all the same.
pub fn warn_of_wide_tube(targets: impl Iterator<Item = f64>, epsilon: f64, column: Option<&str>) {
    let (least, most) = targets.fold((f64::MAX, f64::MIN), |(a, b), y| (a.min(y), b.max(y)));
    let half_range = most.midpoint(-least);
    if half_range > 0.0 && half_range <= epsilon {
        let [epsilon, least, most] = [epsilon, least, most].map(parameter);
        terminal::warn(&format!(
            "epsilon {epsilon} covers every target in {}, from {least} to {most}, so the regression is a constant (use a smaller --epsilon, such as {})",
            label_source(column),
            rough(half_range / 10.0)
        ));
    }
}

/// Groups or tiny classes can leave a class out of the held-out rows, whose scores then flatter the model.
pub fn warn_of_untested_classes(labels: &[Label], held_out: &[usize]) {
    let tested = BTreeSet::from_iter(held_out.iter().filter_map(|&row| labels.get(row)));
    let untested = BTreeSet::from_iter(labels.iter().filter(|label| !tested.contains(label)));
    if !untested.is_empty() {
        terminal::warn(&format!(
            "the test says nothing of these labels, which have no held-out row: {}",
            label_list(untested.into_iter())
        ));
    }
}

/// Warns if a quarter of the features or more have ranges that are negligible beside the widest.
pub fn warn_of_ranges(x: Features<'_>, weights: Option<&[f64]>) {
    // If the data is invalid, the fit reports that.
    let Ok(Some(scaling)) = Scaling::new(Scale::MinMax, &x, weights) else { return };
    let mut ranges: Vec<_> = scaling.columns().map(|(column, _, unit)| (unit, column)).collect();
    ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let Some(&(widest, wide)) = ranges.last() else { return };
    let (narrower, narrow) = ranges[(ranges.len() - 1) / 4];
    if widest >= MAX_RANGE_RATIO * narrower {
        let [wide, narrow] = [wide, narrow].map(|j| feature_name(x.schema(), x.index_base(), j));
        terminal::warn(&format!(
            "the range of {wide} is {} times that of {narrow}, and so drowns it (--scale auto evens them out)",
            rough(widest / narrower)
        ));
    }
}

/// Warns if rounding errors kept the gap high. `scaler` is this command's way to scale features.
pub fn warn_of_rounding(report: &Report, scaler: &str) {
    report.rounding_warning(scaler).inspect(|warning| terminal::warn(warning));
}

fn label_source(column: Option<&str>) -> String {
    column.map_or("the labels".to_owned(), |name| format!("the column `{}`", printable(name)))
}
