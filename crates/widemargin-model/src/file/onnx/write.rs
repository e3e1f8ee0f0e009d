//! Joins the stages into a graph, and gives it its outputs.

use super::features::{self, ROWS, Rows};
use super::graph::{Graph, Precision, Tensor};
use super::kernel::KernelPlan;
use super::machines::decision_values;
use super::metadata::metadata;
use super::proto::{DataType, Dimension};
use super::row_blocks::in_row_blocks;
use super::scores::{Scorer, inlier_probabilities};
use crate::parts::Trained;
use crate::probability::Calibration;
use crate::{Error, Kind, Label, Rule, tuning};

/// What the output `scores` holds. The others serve skl2onnx, which expects scikit-learn's `decision_function`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scores {
    /// The scores that decide the label.
    OfRule,
    /// The native rule's scores without probabilities, whichever rule decides the label.
    TieBroken,
    /// Each machine's decision value.
    OfMachines,
}

pub(crate) fn write(
    labels: &[Label],
    trained: &Trained,
    precision: Precision,
    shown: Scores,
) -> Result<Vec<u8>, Error> {
    let graph = Graph::new(precision);
    let sides = trained.multiclass.sides(labels.len());
    let outlier_and_inlier = [Label::Integer(-1), Label::Integer(1)];
    let classes = if trained.kind == Kind::OneClass { &outlier_and_inlier } else { labels };
    let predictor = Predictor {
        trained,
        classes,
        scorer: Scorer::new(classes.len(), &sides, &trained.rule),
        kernel: KernelPlan::new(&graph, trained)?,
        shown,
    };
    let x = features::inputs(&graph, trained)?;
    let figures = match predictor.block_rows(x.width) {
        Some(rows) => in_row_blocks(x.all, rows, |all| predictor.figures(Rows { all, ..x }))?,
        None => predictor.figures(x)?,
    };
    predictor.declare_outputs(&figures);
    graph.finish(metadata(classes, trained))
}

struct Predictor<'a> {
    trained: &'a Trained,
    classes: &'a [Label],
    scorer: Scorer<'a>,
    kernel: Option<KernelPlan<'a>>,
    shown: Scores,
}

impl Predictor<'_> {
    /// How many rows to predict at a time; `None` if no step takes more memory than the input or an output.
    fn block_rows(&self, features: usize) -> Option<usize> {
        let (k, vectors) = (self.classes.len(), self.trained.support.rows.len());
        let tile = vectors.min(tuning::ONNX_TILE_VECTORS);
        let for_kernel = self.kernel.as_ref().map_or(0, |kernel| tile * kernel.depth());
        let for_row = for_kernel.max(if self.scorer.is_pairwise() { k * k } else { k });
        (for_row > features.max(k)).then(|| tuning::ONNX_BLOCK_VALUES.div_ceil(for_row))
    }

    /// A regression's values. Otherwise the scores that decide the label, those that are shown, and any probabilities.
    /// All are NaN for a row that the model would refuse, because a feature or a decision value is not finite.
    fn figures<'g>(&self, x: Rows<'g>) -> Result<Vec<Tensor<'g>>, Error> {
        let Self { trained, scorer, .. } = self;
        let mut x = features::imputed(x, trained);
        if let Some(scaling) = &trained.scaling {
            x = features::scaled(x, scaling, trained.unlisted)?;
        }
        let zeros = x.all.zero_if_finite();
        let values = decision_values(x, zeros, trained, scorer.sides, self.kernel.as_ref())?;
        let probabilities = match &trained.calibration {
            Some(Calibration::Sigmoids(sigmoids)) => Some(scorer.probabilities(values, sigmoids)),
            Some(Calibration::DensityMarks(marks)) => Some(inlier_probabilities(values, marks)),
            Some(Calibration::Laplace(_)) | None => None,
        };
        let zeros = values.zero_if_finite();
        if trained.kind.is_regression() {
            return Ok(vec![values + zeros]);
        }
        let is_native = trained.rule == Rule::Native;
        let deciding = probabilities.filter(|_| is_native && trained.kind.is_classification());
        let deciding = deciding.unwrap_or_else(|| scorer.scores(values, is_native));
        let shown = match self.shown {
            Scores::OfRule => deciding,
            Scores::TieBroken => scorer.scores(values, true),
            Scores::OfMachines => values,
        };
        Ok([deciding, shown].into_iter().chain(probabilities).map(|it| it + zeros).collect())
    }

    fn declare_outputs(&self, figures: &[Tensor<'_>]) {
        let (graph, k) = (figures[0].graph, self.classes.len());
        let declare = |name: &str, tensor: Tensor<'_>, kind, shape| {
            let output = graph.named(name);
            graph.add_node(["", "Identity"], &[tensor], &[output], Vec::new());
            graph.declare_output(output, kind, shape);
        };
        let list = || vec![Dimension::named(ROWS)];
        if self.trained.kind.is_regression() {
            return declare("value", figures[0].sum(1), graph.real_type(), list());
        }
        let (labels, kind) = self.labels(figures[0]);
        declare("label", labels, kind, list());
        let scores = if self.shown == Scores::OfMachines { self.trained.fits.len() } else { k };
        for (&tensor, (name, width)) in
            figures[1..].iter().zip([("scores", scores), ("probabilities", k)])
        {
            declare(name, tensor, graph.real_type(), features::shape(Dimension::fixed(width)));
        }
    }

    /// The class with the top score, or a label that stands for none if the scores are NaN.
    fn labels<'g>(&self, scores: Tensor<'g>) -> (Tensor<'g>, DataType) {
        let (graph, order) = (scores.graph, self.tie_order());
        let ordered = scores.select(1, order.iter().copied());
        let first_best = graph.apply("ArgMax", &[ordered], &[("axis", 1), ("keepdims", 0)]);
        let position = scores.sum(1).if_nan(graph.integers([order.len() as i64]), first_best);
        let classes = || order.iter().map(|&class| &self.classes[class]);
        let integer = |label: &Label| match *label {
            Label::Boolean(value) => Some(i64::from(value)),
            Label::Integer(value) => Some(value),
            Label::Text(_) => None,
        };
        let (labels, kind) = match classes().map(integer).collect::<Option<Vec<_>>>() {
            Some(all) => (graph.integers(all.into_iter().chain([i64::MIN])), DataType::Int64),
            None => {
                let all = classes().map(Label::to_string).chain([String::new()]);
                (graph.texts(all.collect()), DataType::String)
            }
        };
        (labels.gather(0, position), kind)
    }

    /// The classes in the order in which they win ties, as in [`Rule::winner`].
    fn tie_order(&self) -> Vec<usize> {
        match self.trained.rule.order() {
            None => (0..self.classes.len()).rev().collect(),
            Some([]) => vec![0, 1],
            Some(&[earlier, later]) => vec![later, earlier],
            Some(order) => order.to_vec(),
        }
    }
}
