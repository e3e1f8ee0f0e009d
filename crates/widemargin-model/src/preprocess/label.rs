//! Class labels in model files, and their conversions to and from the caller's types.

use std::fmt;

use crate::Error;

/// A class label as a model file holds it.
///
/// A model can be saved if its label type converts into this, and loaded as any type that converts
/// from it. `Classifier<Label>` loads whatever a file has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Label {
    /// `false` or `true`.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Any text.
    Text(String),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

impl From<Label> for String {
    fn from(label: Label) -> Self {
        label.to_string()
    }
}

/// Implements one of three conversions for each of a list of types.
macro_rules! convert {
    (Label if its text parses => $($type:ty),*) => {$(
        impl TryFrom<Label> for $type {
            type Error = Error;

            fn try_from(label: Label) -> Result<Self, Error> {
                label.to_string().parse().map_err(|_| label.conversion_error::<Self>())
            }
        }
    )*};
    ($($type:ty),* => Label::$variant:ident) => {$(
        impl From<$type> for Label {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
    ($($type:ty),* => Label if it fits) => {$(
        impl TryFrom<$type> for Label {
            type Error = Error;

            fn try_from(value: $type) -> Result<Self, Error> {
                let too_large = |_| Error::Label(format!("the label {value} does not fit 64 bits with a sign"));
                value.try_into().map(Self::Integer).map_err(too_large)
            }
        }
    )*};
}
convert!(bool => Label::Boolean);
convert!(i8, i16, i32, i64, u8, u16, u32 => Label::Integer);
convert!(String, &str, &String, char => Label::Text);
convert!(u64, usize, isize => Label if it fits);
convert!(Label if its text parses => bool, char, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl Label {
    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Boolean(value) => (*value).into(),
            Self::Integer(value) => (*value).into(),
            Self::Text(value) => value.as_str().into(),
        }
    }

    pub(crate) fn conversion_error<T>(&self) -> Error {
        let name = std::any::type_name::<T>();
        Error::Label(format!("the label {:?} does not convert to {name}", self.to_string()))
    }
}
