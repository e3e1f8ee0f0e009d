//! Optional flags in a chain of setters.

pub trait Given: Sized {
    /// Calls the setter if its flag was given, and otherwise keeps the builder's default.
    fn given<T>(self, value: Option<T>, setter: impl FnMut(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, setter)
    }
}

impl<Builder> Given for Builder {}
