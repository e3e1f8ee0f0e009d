//! The picture for one feature: the decision function above the rows, with the boundary and margin.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, Canvas, INK, Point, Stroke};
use super::frame::{self, Axis, Frame};
use super::marks::colour;
use super::scene::Row;
use super::slice::Slice;
use super::two_features::TINT;

/// The number of points at which a curve is evaluated.
pub const SAMPLES: usize = 600;

pub fn draw(slice: &Slice<'_, 1>) -> Result<String> {
    let (scene, axis) = (slice.scene, slice.axis(0)?);
    let xs: Vec<f64> = axis.samples(SAMPLES).collect();
    let class_values = slice.class_values(&xs.iter().map(|&x| [x]).collect::<Vec<_>>())?;
    // Two classes' curves mirror each other, so only the second, which is f(x), is drawn.
    let curves = &class_values[usize::from(class_values.len() == 2)..];
    let levels: &[f64] = match (scene.has_margin(), curves.len()) {
        (false, _) => &[0.0],
        (true, 1) => &[-1.0, 0.0, 1.0],
        (true, _) => &[0.0, 1.0],
    };
    let heights = curves.iter().flatten().map(|value| value.margin).chain(levels.iter().copied());
    let range = frame::padded_range(heights)?;
    // Below the curves, each class has a strip for its marks.
    let (top, pitch) =
        (range.start, (range.end - range.start) * (0.5 / scene.classes.len() as f64).min(0.09));
    let range = top - pitch * scene.classes.len() as f64..range.end;
    let jitter = |row: usize| 0.25 + 0.5 * fastrand::Rng::with_seed(row as u64).f64();

    let frame = Frame {
        title: format!("The decision along {}", axis.title),
        subtitle: scene.subtitle(slice.subtitle_note()),
        axes: [axis, Axis::numeric(scene.decision_title(), range)],
    };
    canvas::draw(&frame, |canvas| {
        for (class, values) in class_values.iter().enumerate() {
            for &stroke in scene.strokes() {
                let samples = xs.iter().zip(values).map(|(&x, value)| (x, value.level(stroke)));
                shade_intervals(canvas, &frame, class, stroke, &Vec::from_iter(samples))?;
            }
        }
        for &level in levels {
            canvas.curve([(xs[0], level), (xs[SAMPLES - 1], level)], canvas::GRID_LINE)?;
        }
        for (class, curve) in curves.iter().enumerate() {
            let ink = if curves.len() == 1 { INK } else { colour(class) };
            canvas.curve(xs.iter().zip(curve).map(|(&x, value)| (x, value.margin)), ink)?;
        }
        let height = |row: &Row| top - pitch * (row.class as f64 + jitter(row.number));
        scene.scatter(canvas, |row| (slice.coordinates(row.number)[0], height(row)))?;
        scene.add_line_legend(canvas);
        Ok(())
    })
}

/// Tints the intervals where the sampled function is not negative, and draws a line at each zero.
fn shade_intervals(
    canvas: &Canvas<'_>,
    frame: &Frame,
    class: usize,
    stroke: Stroke,
    samples: &[Point],
) -> Result<()> {
    let [(left, right), (bottom, top)] =
        frame.axes.each_ref().map(|it| (it.range.start, it.range.end));
    let crossing = |(&(a, fa), &(b, fb)): (&Point, &Point)| {
        ((fa >= 0.0) != (fb >= 0.0)).then(|| a + (b - a) * fa / (fa - fb))
    };
    let crossings: Vec<f64> = samples.iter().zip(&samples[1..]).filter_map(crossing).collect();
    let start = (samples[0].1 >= 0.0).then_some(left);
    let ends: Vec<f64> = start.into_iter().chain(crossings.clone()).chain([right]).collect();
    for &[from, to] in ends.as_chunks().0 {
        canvas.patch([(from, bottom), (to, top)], colour(class).mix(TINT))?;
    }
    crossings.into_iter().try_for_each(|x| canvas.line([(x, bottom), (x, top)], stroke))
}
