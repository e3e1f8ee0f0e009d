//! Finds a class by what a user, or another program, would write for it.

use std::collections::BTreeMap;

use widemargin::Label;

use crate::output::table::printable;

pub struct ClassNames<'a> {
    exact: BTreeMap<String, &'a Label>,
    /// `None` where only their spelling tells two classes apart.
    by_plain_form: BTreeMap<String, Option<&'a Label>>,
}

impl<'a> ClassNames<'a> {
    pub fn new(classes: impl IntoIterator<Item = &'a Label>) -> Self {
        let exact: BTreeMap<_, _> =
            classes.into_iter().map(|class| (class.to_string(), class)).collect();
        let mut by_plain_form = BTreeMap::new();
        for (name, &class) in &exact {
            by_plain_form
                .entry(plain_form(name))
                .and_modify(|it| *it = None)
                .or_insert(Some(class));
        }
        Self { exact, by_plain_form }
    }

    pub fn find(&self, text: &str) -> Option<Label> {
        let alike = || *self.by_plain_form.get(&plain_form(text))?;
        self.exact.get(text).copied().or_else(alike).cloned()
    }
}

/// The first few labels, for a message.
pub fn listed<'a>(mut labels: impl Iterator<Item = &'a Label>) -> String {
    let shown: Vec<String> = labels.by_ref().take(10).map(printable).collect();
    shown.join(", ") + labels.next().map_or("", |_| ", ...")
}

/// The same for `TRUE` and `True`, and for `1`, `+1.0` and `'1'`.
fn plain_form(text: &str) -> String {
    /// From here on, different integers read as the same `f64`.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    let text = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(text);
    match text.parse::<f64>() {
        Ok(number) if number.abs() < INEXACT => (number + 0.0).to_string(),
        _ => text.trim().to_lowercase(),
    }
}
