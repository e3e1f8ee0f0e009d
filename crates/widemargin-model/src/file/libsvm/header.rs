//! Splits a LIBSVM model file into lines, and parses the header: the lines before the support vectors.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::Error;
use crate::file::validation::corrupt;

const KEYS: [&str; 13] = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
];

/// Decodes the file as UTF-8, unless a byte-order mark says otherwise.
pub(super) fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines that are not blank, each with its line number.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

fn known_key(word: &str) -> Option<&'static str> {
    KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(word))
}

/// Whether the file starts with one of LIBSVM's keys.
pub(in crate::file) fn is_model(bytes: &[u8]) -> bool {
    text(&bytes[..bytes.len().min(256)]).split_whitespace().next().and_then(known_key).is_some()
}

pub(super) fn line_error(line: usize, what: impl std::fmt::Display) -> Error {
    corrupt(format_args!("line {line}: {what}"))
}

/// A word as it may appear in a message: short, and with control characters escaped.
pub(super) fn quoted(word: &str) -> String {
    format!("`{}`", word.chars().take(40).collect::<String>().escape_debug())
}

/// Each key's line number, and the rest of that line.
pub(super) struct Header<'a>(BTreeMap<&'static str, (usize, &'a str)>);

impl<'a> Header<'a> {
    /// Takes the lines up to `SV`, which may come in any order.
    pub(super) fn read(lines: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<Self, Error> {
        let mut header = BTreeMap::new();
        for (number, line) in lines {
            if line.eq_ignore_ascii_case("SV") {
                return Ok(Self(header));
            }
            let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let unknown = || line_error(number, format!("{} is no key of LIBSVM's", quoted(word)));
            if header.insert(known_key(word).ok_or_else(unknown)?, (number, rest)).is_some() {
                return Err(line_error(number, format_args!("`{word}` is repeated")));
            }
        }
        Err(corrupt("it ends before the line `SV`, so it is cut short"))
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Parses a key's values, of which there must be exactly `count`. `what` describes a valid one, for the message.
    fn parsed<T>(
        &self,
        key: &str,
        count: usize,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let missing = || corrupt(format_args!("it has no `{key}` before the line `SV`"));
        let &(line, rest) = self.0.get(key).ok_or_else(missing)?;
        let error = |what: String| line_error(line, what);
        let found = rest.split_whitespace().count();
        if found != count {
            return Err(error(format!("`{key}` has {found} values, and needs {count}")));
        }
        let invalid = |word| error(format!("{} in `{key}` is not {what}", quoted(word)));
        rest.split_whitespace().map(|word| parse(word).ok_or_else(|| invalid(word))).collect()
    }

    pub(super) fn reals(&self, key: &str, count: usize) -> Result<Vec<f64>, Error> {
        self.parsed(key, count, "a finite number", finite)
    }

    pub(super) fn integers<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>, Error> {
        self.parsed(key, count, "a whole number in range", |word| word.parse().ok())
    }

    /// The one of `choices` that the key's value names.
    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(T, &str)]) -> Result<T, Error> {
        let find = |word: &str| choices.iter().find(|(_, name)| name.eq_ignore_ascii_case(word));
        Ok(self.parsed(key, 1, "one that LIBSVM has", find)?[0].0)
    }
}

pub(super) fn finite(word: &str) -> Option<f64> {
    word.parse().ok().filter(|value: &f64| value.is_finite())
}
