//! The picture for two features: each class's region, the boundary and the margin.

use anyhow::Result;
use contour::ContourBuilder;
use plotters::style::Color;

use super::canvas::{self, Canvas, Point, Stroke, Symbol};
use super::frame::{Axis, Frame};
use super::marks::colour;
use super::scene::sample;
use super::slice::Slice;

/// The model is evaluated on a square lattice with this many points a side.
const LATTICE_SIDE: usize = 220;
/// If the rows are not the training rows, at most this many stored support vectors are ringed.
const MAX_STORED_RINGS: usize = 250;
/// The opacity of a class's tint, which is laid once on its region and again beyond the margin.
pub const TINT: f64 = 0.11;

pub fn draw(slice: &Slice<'_, 2>) -> Result<String> {
    let (scene, axes) = (slice.scene, [slice.axis(0)?, slice.axis(1)?]);
    let [xs, ys] = axes.each_ref().map(|axis| axis.samples(LATTICE_SIDE));
    let lattice: Vec<_> = ys.flat_map(|y| xs.clone().map(move |x| [x, y])).collect();
    let mut outlines = Vec::new();
    for (class, values) in slice.class_values(&lattice)?.iter().enumerate() {
        for &stroke in scene.strokes() {
            let field = values.iter().map(|value| value.level(stroke)).collect();
            outlines.push((class, stroke, contours(field)?));
        }
    }

    let detail = if scene.has_margin() { "and its margin" } else { "around the inliers" };
    let subtitle = scene.subtitle(slice.subtitle_note());
    let frame = Frame { title: format!("The boundary {detail}"), subtitle, axes };
    let place = |&point: &Point| to_data_units(point, &frame.axes);
    canvas::draw(&frame, |canvas| {
        for (class, _, rings) in &outlines {
            // Edges of no area join the curves into one polygon. Holes wind the other way, so stay empty.
            let outline = rings.iter().flat_map(|ring| ring.iter().chain(rings[0].first()));
            canvas.area(outline.map(place), colour(*class).mix(TINT))?;
        }
        for (_, stroke, rings) in &outlines {
            let parts = rings.iter().flat_map(|ring| ring.split(is_out_of_view));
            for part in parts.filter(|part| part.len() > 1) {
                canvas.line(part.iter().map(place), *stroke)?;
            }
        }
        scene.scatter(canvas, |row| slice.coordinates(row.number).into())?;
        ring_stored_support_vectors(canvas, slice)?;
        scene.add_line_legend(canvas);
        let boundaries = outlines.iter().filter(|(_, stroke, _)| matches!(stroke, Stroke::Solid));
        if boundaries.flat_map(|(.., rings)| rings).flatten().all(is_out_of_view) {
            canvas.add_legend(Symbol::Note, "no boundary in view");
        }
        Ok(())
    })
}

fn ring_stored_support_vectors(canvas: &mut Canvas<'_>, slice: &Slice<'_, 2>) -> Result<()> {
    let vectors = slice.stored_support_vectors();
    let count = vectors.len();
    let rings = vectors.into_iter().map(|at| (Symbol::Ring, at.into())).collect();
    canvas.scatter(&sample(rings, MAX_STORED_RINGS))?;
    if count > 0 {
        canvas.add_legend(Symbol::Ring, "support vector");
    }
    if count > MAX_STORED_RINGS {
        canvas.add_legend(Symbol::Note, format!("{MAX_STORED_RINGS} of {count} are ringed"));
    }
    Ok(())
}

/// The closed curves around the areas where `field` is not negative. Their coordinates run from 0
/// to 1 across the picture, and leave that range where a curve follows the picture's edge.
fn contours(field: Vec<f64>) -> Result<Vec<Vec<Point>>> {
    let share = |position: f64| (position - 0.5) / (LATTICE_SIDE - 1) as f64;
    let lines = ContourBuilder::new(LATTICE_SIDE, LATTICE_SIDE, true).lines(&field, &[0.0])?;
    let rings = lines.iter().flat_map(|line| line.geometry());
    Ok(rings.map(|ring| ring.coords().map(|p| (share(p.x), share(p.y))).collect()).collect())
}

fn to_data_units((x, y): Point, axes: &[Axis; 2]) -> Point {
    let along = |share: f64, axis: &Axis| {
        axis.range.start + share.clamp(0.0, 1.0) * (axis.range.end - axis.range.start)
    };
    (along(x, &axes[0]), along(y, &axes[1]))
}

fn is_out_of_view(&(x, y): &Point) -> bool {
    ![x, y].iter().all(|share| (0.0..=1.0).contains(share))
}
