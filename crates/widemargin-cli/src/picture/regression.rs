//! A regression and its tube: along one feature, or as predicted against true.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, Canvas, Point, Stroke, Symbol};
use super::frame::{self, Axis, Frame};
use super::marks::colour;
use super::one_feature::SAMPLES;
use super::scene::{Row, Scene};
use super::slice::Slice;

pub fn along(slice: &Slice<'_, 1>) -> Result<String> {
    let (scene, axis) = (slice.scene, slice.axis(0)?);
    let places: Vec<[f64; 1]> = axis.samples(SAMPLES).map(|x| [x]).collect();
    let fit: Vec<Point> =
        places.iter().zip(&slice.standings(&places)?[0]).map(|(&[x], at)| (x, at.lead)).collect();
    let epsilon = scene.epsilon().unwrap_or(0.0);
    let heights = fit
        .iter()
        .flat_map(|&(_, f)| [f - epsilon, f + epsilon])
        .chain(scene.rows.iter().map(|row| row.target));
    let frame = Frame {
        title: "The fit and its tube".to_owned(),
        subtitle: scene.subtitle(slice.remark()),
        axes: [axis, Axis::of(scene.label_name("target"), frame::span(heights)?)],
    };
    canvas::draw(&frame, |canvas| {
        tube(canvas, scene, (&fit, "fit"), |row| (slice.place(row.number)[0], row.target))
    })
}

pub fn against_truth(scene: &Scene<'_>) -> Result<String> {
    let epsilon = scene.epsilon().unwrap_or(0.0);
    let across = frame::span(scene.rows.iter().flat_map(|row| [row.target, row.value]))?;
    let diagonal = [across.start, across.end].map(|x| (x, x));
    let up = across.start - epsilon..across.end + epsilon;
    frame::span([up.start, up.end])?;
    let name = scene.label_name("target");
    let frame = Frame {
        title: "Predicted against true".to_owned(),
        subtitle: scene.subtitle(None),
        axes: [Axis::of(format!("true {name}"), across), Axis::of(format!("predicted {name}"), up)],
    };
    canvas::draw(&frame, |canvas| {
        tube(canvas, scene, (&diagonal, "no error"), |row| (row.target, row.value))
    })
}

/// The rows, about a named line and its tube.
fn tube(
    canvas: &mut Canvas<'_, '_>,
    scene: &Scene<'_>,
    (middle, name): (&[Point], &str),
    at: impl Fn(&Row) -> Point,
) -> Result<()> {
    let edge = |offset: f64| middle.iter().map(move |&(x, f)| (x, f + offset));
    let epsilon = scene.epsilon().unwrap_or(0.0);
    canvas.area(edge(epsilon).chain(edge(-epsilon).rev()), colour(1).mix(0.2))?;
    scene.scatter(canvas, at)?;
    canvas.line(edge(0.0), Stroke::Solid)?;
    canvas.explain(Symbol::Line(Stroke::Solid), name);
    if epsilon > 0.0 {
        [epsilon, -epsilon]
            .into_iter()
            .try_for_each(|offset| canvas.line(edge(offset), Stroke::Dashed))?;
        canvas.explain(Symbol::Line(Stroke::Dashed), "edge of the tube, ±ε");
    }
    Ok(())
}
