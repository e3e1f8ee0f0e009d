//! The model along one or two features, with other numbers at their means and other texts at their commonest.

use std::ops::Range;

use anyhow::{Result, ensure};
use widemargin::Features;

use super::frame::{self, Axis};
use super::scene::{Scene, Standing};
use crate::report::summary::feature_name;

/// Each point of a slice is a whole row.
const MAX_FEATURES: usize = 5000;
const VALUES_AT_ONCE: usize = 1 << 23;

pub struct Slice<'a, const N: usize> {
    pub scene: &'a Scene<'a>,
    features: [usize; N],
    means: Vec<f64>,
    /// For an axis that is a text value, the feature that falls as it rises.
    complements: Vec<(usize, usize)>,
}

impl<'a, const N: usize> Slice<'a, N> {
    pub fn new(scene: &'a Scene<'a>, features: [usize; N]) -> Result<Self> {
        let width = scene.model.features();
        ensure!(
            width <= MAX_FEATURES,
            "a slice takes a model of at most {MAX_FEATURES} features, and this has {width}"
        );
        let mut means = vec![0.0; width];
        for (j, value) in scene.x.iter().flat_map(|row| row.iter()).filter(|&(j, _)| j < width) {
            means[j] += value / scene.rows.len() as f64;
        }
        // A blend of a text column's values would lie far from every row.
        let (mut first, mut complements) = (0, Vec::new());
        for column in scene.model.schema().iter().flat_map(|schema| schema.columns()) {
            let own = first..first + column.means().len();
            let held = own.clone().filter(|j| !features.contains(j) && column.values().is_some());
            if let Some(commonest) = held.max_by(|&a, &b| means[a].total_cmp(&means[b])) {
                own.clone().for_each(|j| means[j] = f64::from(j == commonest));
                complements
                    .extend((0..N).filter(|&k| own.contains(&features[k])).map(|k| (k, commonest)));
            }
            first = own.end;
        }
        Ok(Self { scene, features, means, complements })
    }

    pub fn remark(&self) -> Option<&'static str> {
        (self.means.len() > N).then_some("lines: other features at typical values")
    }

    pub fn place(&self, row: usize) -> [f64; N] {
        self.features.map(|j| self.scene.x.row(row).get(j))
    }

    /// Where the model's own support vectors lie, in the data's units, unless the rows show that.
    pub fn absent_vectors(&self) -> Vec<[f64; N]> {
        let Scene { model, is_training, .. } = *self.scene;
        let frames = self.features.map(|j| match model.scaling() {
            Some(scaling) => scaling
                .columns()
                .find(|column| column.0 == j)
                .map_or((self.means[j], 0.0), |(_, centre, unit)| (centre, unit)),
            None => (0.0, 1.0),
        });
        let vectors =
            model.support_vectors().filter(|_| !is_training).into_iter().flat_map(Features::iter);
        vectors
            .map(|vector| {
                std::array::from_fn(|k| frames[k].0 + frames[k].1 * vector.get(self.features[k]))
            })
            .collect()
    }

    pub fn axis(&self, k: usize) -> Result<Axis> {
        let places =
            (0..self.scene.rows.len()).map(|row| self.place(row)).chain(self.absent_vectors());
        let range: Range<f64> = frame::span(places.map(|place| place[k]))?;
        let model = self.scene.model;
        Ok(Axis::of(feature_name(model.schema(), model.index_base(), self.features[k]), range))
    }

    /// For each class, its standing at each of these places.
    pub fn standings(&self, places: &[[f64; N]]) -> Result<Vec<Vec<Standing>>> {
        let (width, mut all) = (self.means.len(), Vec::<Vec<Standing>>::new());
        for places in places.chunks(VALUES_AT_ONCE / width) {
            let mut values = self.means.repeat(places.len());
            for (row, place) in values.chunks_mut(width).zip(places) {
                self.features.iter().zip(place).for_each(|(&j, &value)| row[j] = value);
                self.complements.iter().for_each(|&(k, j)| row[j] -= place[k]);
            }
            let part = self.scene.standings(Features::dense(&values, places.len(), width)?)?;
            all.resize(part.len(), Vec::new());
            all.iter_mut().zip(part).for_each(|(all, part)| all.extend(part));
        }
        Ok(all)
    }
}
