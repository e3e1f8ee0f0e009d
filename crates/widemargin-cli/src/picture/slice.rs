//! A model along one or two features. Each other numeric column is held at its mean, and each other
//! text column at its most common value.

use std::array::from_fn;

use anyhow::{Result, ensure};
use widemargin::Features;

use super::frame::{self, Axis};
use super::scene::{ClassValue, Scene};
use crate::report::summary::feature_name;

/// Each point of a slice is predicted as a dense row, so very wide models are refused.
const MAX_FEATURES: usize = 5000;
/// Points are predicted in batches of about this many feature values, to bound the memory.
const VALUES_AT_ONCE: usize = 1 << 23;

pub struct Slice<'a, const N: usize> {
    pub scene: &'a Scene<'a>,
    features: [usize; N],
    typical: Vec<f64>,
    /// Pairs of a one-hot axis and the feature of the same column that falls as that axis rises.
    complements: Vec<(usize, usize)>,
}

impl<'a, const N: usize> Slice<'a, N> {
    pub fn new(scene: &'a Scene<'a>, features: [usize; N]) -> Result<Self> {
        let width = scene.model.features();
        ensure!(
            width <= MAX_FEATURES,
            "a slice takes a model of at most {MAX_FEATURES} features, and this has {width}"
        );
        let mut typical = vec![0.0; width];
        for (j, value) in scene.x.iter().flat_map(|row| row.iter()).filter(|&(j, _)| j < width) {
            typical[j] += value / scene.rows.len() as f64;
        }
        // The mean of a one-hot column lies far from every row, so take its most common value.
        let (mut first, mut complements) = (0, Vec::new());
        for column in scene.model.schema().iter().flat_map(|schema| schema.columns()) {
            let own = first..first + column.means().len();
            let held = own.clone().filter(|j| !features.contains(j) && column.values().is_some());
            if let Some(commonest) = held.max_by(|&a, &b| typical[a].total_cmp(&typical[b])) {
                own.clone().for_each(|j| typical[j] = f64::from(j == commonest));
                let own_axes = (0..N).filter(|&k| own.contains(&features[k]));
                complements.extend(own_axes.map(|k| (k, commonest)));
            }
            first = own.end;
        }
        Ok(Self { scene, features, typical, complements })
    }

    pub fn subtitle_note(&self) -> Option<&'static str> {
        (self.typical.len() > N).then_some("lines: other features at typical values")
    }

    pub fn coordinates(&self, row: usize) -> [f64; N] {
        self.features.map(|j| self.scene.x.row(row).get(j))
    }

    /// The model's stored support vectors, in the data's units. It is empty if the rows are the
    /// training rows, since the support vectors are then among them.
    pub fn stored_support_vectors(&self) -> Vec<[f64; N]> {
        let Scene { model, is_training, .. } = *self.scene;
        let Some(vectors) = model.support_vectors().filter(|_| !is_training) else { return vec![] };
        let scalings = self.features.map(|j| {
            let Some(scaling) = model.scaling() else { return (0.0, 1.0) };
            let column = scaling.columns().find(|column| column.0 == j);
            column.map_or((self.typical[j], 0.0), |(_, centre, unit)| (centre, unit))
        });
        let unscale = |k: usize, value: f64| scalings[k].0 + scalings[k].1 * value;
        vectors.iter().map(|x| from_fn(|k| unscale(k, x.get(self.features[k])))).collect()
    }

    pub fn axis(&self, k: usize) -> Result<Axis> {
        let rows = (0..self.scene.rows.len()).map(|row| self.coordinates(row));
        let points = rows.chain(self.stored_support_vectors());
        let range = frame::padded_range(points.map(|point| point[k]))?;
        Ok(Axis::numeric(feature_name(self.scene.model, self.features[k]), range))
    }

    /// Each class's values at these points.
    pub fn class_values(&self, points: &[[f64; N]]) -> Result<Vec<Vec<ClassValue>>> {
        let (width, mut all) = (self.typical.len(), Vec::<Vec<ClassValue>>::new());
        for points in points.chunks(VALUES_AT_ONCE / width) {
            let mut values = self.typical.repeat(points.len());
            for (row, point) in values.chunks_mut(width).zip(points) {
                self.features.iter().zip(point).for_each(|(&j, &value)| row[j] = value);
                self.complements.iter().for_each(|&(k, j)| row[j] -= point[k]);
            }
            // The axes' padding reaches below zero, where this kernel is not defined.
            if self.scene.model.kernel().family().refuses_negative() {
                values.iter_mut().for_each(|value| *value = value.max(0.0));
            }
            let part = self.scene.class_values(Features::dense(&values, points.len(), width)?)?;
            all.resize(part.len(), Vec::new());
            all.iter_mut().zip(part).for_each(|(all, part)| all.extend(part));
        }
        Ok(all)
    }
}
