//! The ROC curve and the precision-recall curve of the positive class, or else of each class against the rest.

use anyhow::{Result, ensure};
use plotters::style::Color;

use super::canvas::{self, Point, Stroke, Symbol};
use super::frame::{Axis, Frame};
use super::marks::{MAX_DRAWN_CLASSES, colour};
use crate::output::{or_dash, printable, score};
use crate::report::evaluation::EvaluationReport;

/// Points of a curve that are nearer than this, which is under a pixel, are drawn as one.
const RESOLUTION: f64 = 1e-3;

pub fn draw(report: &EvaluationReport) -> Result<String> {
    let evaluation = &report.evaluation;
    let mut classes = evaluation.ranked_classes();
    classes.retain(|&class| evaluation.roc_curve(class).is_some());
    ensure!(
        !classes.is_empty(),
        "the curves need rows both in one of the model's classes and outside it"
    );
    ensure!(
        classes.len() <= MAX_DRAWN_CLASSES,
        "a picture can have at most {MAX_DRAWN_CLASSES} classes"
    );

    let panel = |is_roc: bool| {
        let (title, [x, y], area) = match is_roc {
            true => ("ROC curve", ["false positive rate", "true positive rate"], "ROC AUC"),
            false => ("Precision against recall", ["recall", "precision"], "average precision"),
        };
        let subtitle = format!("{} rows; the legend gives each class's {area}", report.rows());
        let axes = [x, y].map(|title| Axis::numeric(title, -0.02..1.02));
        canvas::draw_panel(&Frame { title: title.to_owned(), subtitle, axes }, |canvas| {
            for (k, &class) in classes.iter().enumerate() {
                let curve = if is_roc {
                    evaluation.roc_curve(class)
                } else {
                    evaluation.precision_recall_curve(class).map(steps)
                };
                canvas.curve(thinned(curve.unwrap_or_default()), colour(k))?;
                let area = or_dash(evaluation.areas(class)[usize::from(!is_roc)].map(score));
                let name = printable(&report.classes[class]);
                canvas.add_legend(Symbol::Patch(colour(k).mix(1.0)), format!("{name}: {area}"));
            }
            if is_roc {
                canvas.line([(0.0, 0.0), (1.0, 1.0)], Stroke::Dashed)?;
                canvas.add_legend(Symbol::Line(Stroke::Dashed), "chance");
            }
            Ok(())
        })
    };
    Ok(canvas::side_by_side([panel(true)?, panel(false)?]))
}

/// The staircase whose area is the average precision.
fn steps(curve: Vec<Point>) -> Vec<Point> {
    curve.windows(2).flat_map(|pair| [(pair[0].0, pair[1].1), pair[1]]).collect()
}

fn thinned(mut curve: Vec<Point>) -> Vec<Point> {
    curve.dedup_by(|next, kept| (next.0 - kept.0).hypot(next.1 - kept.1) < RESOLUTION);
    curve
}
