//! A regression and its tube: along one feature, or as predicted against true.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, Canvas, Point, Stroke, Symbol};
use super::frame::{self, Axis, Frame};
use super::marks::colour;
use super::one_feature::SAMPLES;
use super::scene::{Row, Scene};
use super::slice::Slice;

pub fn along_feature(slice: &Slice<'_, 1>) -> Result<String> {
    let (scene, axis) = (slice.scene, slice.axis(0)?);
    let points: Vec<[f64; 1]> = axis.samples(SAMPLES).map(|x| [x]).collect();
    let values = slice.class_values(&points)?;
    let fit: Vec<Point> = points.iter().zip(&values[0]).map(|(&[x], f)| (x, f.advantage)).collect();
    let epsilon = scene.tube_half_width();
    let edges = fit.iter().flat_map(|&(_, f)| [f - epsilon, f + epsilon]);
    let heights = edges.chain(scene.rows.iter().map(|row| row.target));
    let frame = Frame {
        title: "The fit and its tube".to_owned(),
        subtitle: scene.subtitle(slice.subtitle_note()),
        axes: [axis, Axis::numeric(scene.label_name("target"), frame::padded_range(heights)?)],
    };
    let at = |row: &Row| (slice.coordinates(row.number)[0], row.target);
    canvas::draw(&frame, |canvas| draw_tube(canvas, scene, (&fit, "fit"), at))
}

pub fn predicted_against_true(scene: &Scene<'_>) -> Result<String> {
    let epsilon = scene.tube_half_width();
    let x_range = frame::padded_range(scene.rows.iter().flat_map(|row| [row.target, row.value]))?;
    let diagonal = [x_range.start, x_range.end].map(|x| (x, x));
    let y_range = x_range.start - epsilon..x_range.end + epsilon;
    // This only checks that the tube is not too wide to draw.
    frame::padded_range([y_range.start, y_range.end])?;
    let name = scene.label_name("target");
    let x = Axis::numeric(format!("true {name}"), x_range);
    let y = Axis::numeric(format!("predicted {name}"), y_range);
    let title = "Predicted against true".to_owned();
    let frame = Frame { title, subtitle: scene.subtitle(None), axes: [x, y] };
    let at = |row: &Row| (row.target, row.value);
    canvas::draw(&frame, |canvas| draw_tube(canvas, scene, (&diagonal, "no error"), at))
}

/// Draws the tube around the line `middle`, and each row at the point that `at` gives.
fn draw_tube(
    canvas: &mut Canvas<'_>,
    scene: &Scene<'_>,
    (middle, name): (&[Point], &str),
    at: impl Fn(&Row) -> Point,
) -> Result<()> {
    let edge = |offset: f64| middle.iter().map(move |&(x, f)| (x, f + offset));
    let epsilon = scene.tube_half_width();
    canvas.area(edge(epsilon).chain(edge(-epsilon).rev()), colour(1).mix(0.2))?;
    scene.scatter(canvas, at)?;
    canvas.line(edge(0.0), Stroke::Solid)?;
    canvas.add_legend(Symbol::Line(Stroke::Solid), name);
    if epsilon > 0.0 {
        canvas.line(edge(epsilon), Stroke::Dashed)?;
        canvas.line(edge(-epsilon), Stroke::Dashed)?;
        canvas.add_legend(Symbol::Line(Stroke::Dashed), "edge of the tube, ±ε");
    }
    Ok(())
}
