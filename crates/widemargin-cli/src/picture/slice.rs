//! The model along one or two features, with any others at their means.

use std::ops::Range;

use anyhow::{Result, ensure};
use widemargin::Features;

use super::canvas::{self, Axis};
use super::scene::{Scene, Standing};

/// Each point of a slice is a whole row.
const MAX_FEATURES: usize = 5000;
const VALUES_AT_ONCE: usize = 1 << 23;

pub struct Slice<'a, const N: usize> {
    pub scene: &'a Scene<'a>,
    features: [usize; N],
    means: Vec<f64>,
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
        Ok(Self { scene, features, means })
    }

    pub fn remark(&self) -> Option<&'static str> {
        (self.means.len() > N).then_some("lines: the other features at their means")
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
        let range: Range<f64> = canvas::span(places.map(|place| place[k]))?;
        Ok(Axis::of(self.scene.feature_name(self.features[k]), range))
    }

    /// For each class, its standing at each of these places.
    pub fn standings(&self, places: &[[f64; N]]) -> Result<Vec<Vec<Standing>>> {
        let (width, mut all) = (self.means.len(), Vec::<Vec<Standing>>::new());
        for places in places.chunks(VALUES_AT_ONCE / width) {
            let mut values = self.means.repeat(places.len());
            for (row, place) in values.chunks_mut(width).zip(places) {
                self.features.iter().zip(place).for_each(|(&j, &value)| row[j] = value);
            }
            let part = self.scene.standings(Features::dense(&values, places.len(), width)?)?;
            all.resize(part.len(), Vec::new());
            all.iter_mut().zip(part).for_each(|(all, part)| all.extend(part));
        }
        Ok(all)
    }
}
