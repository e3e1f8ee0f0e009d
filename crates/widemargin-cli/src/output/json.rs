//! JSON that is generated while it is written, since a `Value` takes ten times its text's memory.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;
use widemargin::Label;

pub fn label_json(label: &Label) -> Value {
    match *label {
        Label::Boolean(value) => value.into(),
        Label::Integer(value) => value.into(),
        _ => label.to_string().into(),
    }
}

/// Serialises as an array of the items that the function yields.
pub struct LazyList<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for LazyList<F> {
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
