//! JSON that is made as it is written. A `Value` takes over ten times the memory of its text.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

/// The list of what a function yields.
pub struct List<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// `object` with one more key at its end, unless `value` is `None`.
pub fn extended(
    object: impl Serialize,
    key: &'static str,
    value: Option<impl Serialize>,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Extended<O, V> {
        #[serde(flatten)]
        object: O,
        #[serde(flatten)]
        entry: BTreeMap<&'static str, V>,
    }
    Extended { object, entry: value.map(|value| (key, value)).into_iter().collect() }
}
