//! The library's three types of settings, as one.

use widemargin::io::TableReader;
use widemargin::{FitOptions, Grid, OneClass, Svc, Svr};

#[derive(Clone)]
pub enum Trainer {
    Svc(Svc),
    Svr(Svr),
    OneClass(OneClass),
}

/// The trainer after setters that all three types have.
macro_rules! adjusted {
    ($trainer:expr, |$settings:ident| $body:expr) => {
        match $trainer {
            Trainer::Svc($settings) => Trainer::Svc($body),
            Trainer::Svr($settings) => Trainer::Svr($body),
            Trainer::OneClass($settings) => Trainer::OneClass($body),
        }
    };
}
pub(crate) use adjusted;

impl Trainer {
    pub fn checked(self) -> Result<Self, widemargin::Error> {
        match &self {
            Self::Svc(settings) => settings.check(),
            Self::Svr(settings) => settings.check(),
            Self::OneClass(settings) => settings.check(),
        }
        .map(|()| self)
    }
}

/// Applies a setter if its flag was given.
pub trait Given: Sized {
    fn given<T>(self, value: Option<T>, setter: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => setter(self, value),
            None => self,
        }
    }
}

impl Given for Grid {}
impl Given for TableReader {}
impl<L> Given for FitOptions<'_, L> {}
impl Given for Svc {}
impl Given for Svr {}
impl Given for OneClass {}
