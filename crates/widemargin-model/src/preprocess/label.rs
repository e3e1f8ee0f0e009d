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

macro_rules! into_label {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Label {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
into_label!(Boolean: bool);
into_label!(Integer: i8, i16, i32, i64, u8, u16, u32);
into_label!(Text: String, &str, &String, char);

macro_rules! try_into_label {
    ($($type:ty),*) => {$(
        impl TryFrom<$type> for Label {
            type Error = Error;

            fn try_from(value: $type) -> Result<Self, Error> {
                let too_large = |_| Error::Label(format!("the label {value} does not fit 64 bits with a sign"));
                value.try_into().map(Self::Integer).map_err(too_large)
            }
        }
    )*};
}
try_into_label!(u64, usize, isize);

impl From<Label> for String {
    fn from(label: Label) -> Self {
        label.to_string()
    }
}

/// A label converts to a type if its text parses as one.
macro_rules! from_label {
    ($($type:ty),*) => {$(
        impl TryFrom<Label> for $type {
            type Error = Error;

            fn try_from(label: Label) -> Result<Self, Error> {
                label.to_string().parse().map_err(|_| label.does_not_convert::<Self>())
            }
        }
    )*};
}
from_label!(bool, char, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl Label {
    pub(crate) fn does_not_convert<T>(&self) -> Error {
        let name = std::any::type_name::<T>();
        Error::Label(format!("the label {:?} does not convert to {name}", self.to_string()))
    }
}
