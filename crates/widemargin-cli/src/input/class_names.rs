//! Finds a class by its name, in any spelling that a user or another program might give it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use widemargin::Label;

use crate::output::{label_list, printable};

pub struct ClassNames<'a> {
    exact: BTreeMap<String, &'a Label>,
    /// It holds `None` where two classes have the same normal form, which is then ambiguous.
    by_normal_form: BTreeMap<String, Option<&'a Label>>,
}

impl<'a> ClassNames<'a> {
    pub fn new(classes: impl IntoIterator<Item = &'a Label>) -> Self {
        let mut distinct = BTreeSet::new();
        distinct.extend(classes);
        let exact =
            BTreeMap::from_iter(distinct.into_iter().map(|class| (class.to_string(), class)));
        let mut by_normal_form = BTreeMap::new();
        for (name, &class) in &exact {
            let entry = by_normal_form.entry(normal_form(name));
            entry.and_modify(|ambiguous| *ambiguous = None).or_insert(Some(class));
        }
        Self { exact, by_normal_form }
    }

    pub fn len(&self) -> usize {
        self.exact.len()
    }

    pub fn find(&self, text: &str) -> Option<Label> {
        let equivalent = || *self.by_normal_form.get(&normal_form(text))?;
        self.exact.get(text).copied().or_else(equivalent).cloned()
    }

    /// The class that a flag names, which must be one of these.
    pub fn require(&self, flag: &str, text: &str) -> Result<Label> {
        self.find(text).with_context(|| {
            let classes = label_list(self.exact.values().copied());
            format!("{flag} names the label `{}`, which is none of {classes}", printable(text))
        })
    }
}

/// A spelling that is the same for `TRUE` and `True`, and for `1`, `+1.0` and `'1'`.
fn normal_form(text: &str) -> String {
    /// From this size on, different integers can parse to the same `f64`.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    let text = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(text);
    match text.parse::<f64>() {
        Ok(number) if number.abs() < INEXACT => (number + 0.0).to_string(),
        _ => text.trim().to_lowercase(),
    }
}
