//! Warnings about labels and targets that train without error, but hardly as the user meant.

use std::collections::BTreeMap;

use widemargin::{Label, MAX_CLASSES};

use crate::output::table::printable;
use crate::output::terminal;
use crate::report::grid as cells;

/// Beside a class of this many rows, a class of one stands out.
const WELL_FILLED: f64 = 5.0;
/// In so few rows, a class of one is no surprise.
const TOY_ROWS: f64 = 10.0;
/// More classes than this are many.
const MANY: usize = 10;

/// How many rows each class has. A row of weight `k` counts as `k`, and as at least one.
pub struct ClassSizes<'a> {
    pub sizes: BTreeMap<&'a Label, f64>,
    /// The heading of the labels.
    pub column: Option<&'a str>,
}

impl ClassSizes<'_> {
    /// Gives the gravest warning that applies. `folds` are those of a search.
    pub fn warn(&self, folds: Option<usize>) {
        let warning = (self.of_quantity().or_else(|| self.of_single_rows()))
            .or_else(|| self.of_small_classes(folds?));
        // Too many classes are an error.
        warning.filter(|_| self.sizes.len() <= MAX_CLASSES).inspect(|text| terminal::warn(text));
    }

    fn rows(&self) -> f64 {
        self.sizes.values().sum()
    }

    /// How many whole numbers lie from the least label to the greatest, if the labels are numbers.
    fn span(&self) -> Option<f64> {
        match (self.sizes.keys().next()?, self.sizes.keys().next_back()?) {
            (Label::Integer(least), Label::Integer(most)) => {
                Some(most.abs_diff(*least) as f64 + 1.0)
            }
            _ => None,
        }
    }

    /// How many classes have fewer rows than `rows`, and the first of them.
    fn smaller_than(&self, rows: f64) -> Option<(usize, String)> {
        let mut small = self.sizes.iter().filter(|&(_, &size)| size < rows);
        let first = printable(small.next()?.0);
        Some((1 + small.count(), first))
    }

    /// Classes are mostly numbered in a row, and repeat. Prices do neither.
    fn of_quantity(&self) -> Option<String> {
        let classes = self.sizes.len();
        let (has_gaps, seldom_repeat) =
            (self.span()? > 2.0 * classes as f64, self.rows() < 2.0 * classes as f64);
        let most = match (has_gaps, seldom_repeat) {
            (true, true) => MANY / 2,
            (false, true) => MANY,
            (true, false) => 2 * MANY,
            (false, false) => return None,
        };
        (classes > most).then(|| {
            format!(
                "the {classes} different numbers in {} are taken as {classes} classes (if they are a quantity, use --type svr)",
                labels(self.column)
            )
        })
    }

    fn of_single_rows(&self) -> Option<String> {
        let (count, first) = self.smaller_than(2.0)?;
        let labels = labels(self.column);
        let remedy = match self.span() {
            Some(_) if self.sizes.len() > MANY => {
                "if the label is a quantity, use --type svr".to_owned()
            }
            _ if count > MANY && self.column.is_some() => "--label names another column".to_owned(),
            _ if self.sizes.len() == 2 => "--type one-class needs no second class".to_owned(),
            _ => format!("mend the label, or leave the class out by --class-weight {first}=0"),
        };
        let stands_out = count > MANY || self.sizes.values().any(|&size| size >= WELL_FILLED);
        (stands_out && self.rows() > TOY_ROWS).then(|| match count {
            1 => format!("the class `{first}` in {labels} has only one row, and may be a typing slip ({remedy})"),
            _ => format!("{count} classes in {labels}, such as `{first}`, have only one row each ({remedy})"),
        })
    }

    fn of_small_classes(&self, folds: usize) -> Option<String> {
        let (count, first) =
            self.smaller_than(folds as f64).filter(|_| (folds as f64) < self.rows())?;
        let remedy =
            if count > MANY { "if the label is a quantity, use --type svr" } else { "see --folds" };
        Some(format!(
            "in {count} of the classes in {}, such as `{first}`, there are fewer rows than folds ({remedy})",
            labels(self.column)
        ))
    }
}

/// Warns if a tube of half-width `epsilon` holds all of the targets, unless they are all the same.
pub fn warn_of_wide_tube(targets: impl Iterator<Item = f64>, epsilon: f64, column: Option<&str>) {
    let (least, most) = targets.fold((f64::MAX, f64::MIN), |(a, b), y| (a.min(y), b.max(y)));
    let half_range = most.midpoint(-least);
    if half_range > 0.0 && half_range <= epsilon {
        terminal::warn(&format!(
            "epsilon {} covers every target in {}, from {} to {}, so the regression is a constant (use a smaller --epsilon, such as {})",
            cells::value(epsilon),
            labels(column),
            cells::value(least),
            cells::value(most),
            cells::rough(half_range / 10.0)
        ));
    }
}

fn labels(column: Option<&str>) -> String {
    column
        .map_or("the labels".to_owned(), |name| format!("the column `{}`", printable(&name.into())))
}
