//! The rows that a fit works on: the caller's, or a scaled copy.

use widemargin_core::Features;
use widemargin_model::training::{Scaled, Trained, Unlisted};

use super::Settings;
use crate::{Error, Scaling};

pub(crate) struct ScaledInput<'a> {
    given: Features<'a>,
    scaled: Option<(Scaling, Scaled)>,
}

impl<'a> ScaledInput<'a> {
    /// Fits the scaling to the rows that have weight, and fails if the copy would be too large.
    pub(crate) fn new(
        given: Features<'a>,
        settings: &Settings,
        weights: Option<&[f64]>,
    ) -> Result<Self, Error> {
        let scaling = Scaling::new(settings.scale, &given, weights)?;
        scaling
            .as_ref()
            .map(|scaling| scaling.checked_copy_bytes(given, settings.memory))
            .transpose()?;
        Ok(Self::scaled_by(given, scaling))
    }

    pub(crate) fn scaled_by(given: Features<'a>, scaling: Option<Scaling>) -> Self {
        let scaled = scaling.map(|scaling| {
            let copy = scaling.apply(given, Unlisted::Zeroed);
            (scaling, copy)
        });
        Self { given, scaled }
    }

    pub(crate) fn view(&self) -> Features<'_> {
        self.scaled.as_ref().map_or(self.given, |(_, copy)| copy.view())
    }

    /// Makes a model that was trained on the [view](Self::view) accept rows like the caller's.
    pub(crate) fn attach_scaling_and_schema(self, trained: Trained) -> Trained {
        Trained {
            scaling: self.scaled.map(|(scaling, _)| scaling),
            schema: self.given.schema().cloned(),
            index_base: self.given.index_base(),
            ..trained
        }
    }
}
