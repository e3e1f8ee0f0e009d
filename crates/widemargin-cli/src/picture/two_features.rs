//! Two features: each class's region, the boundary and the margin.

use anyhow::Result;
use contour::ContourBuilder;
use plotters::style::Color;

use super::canvas::{self, Canvas, Point, Stroke, Symbol};
use super::frame::{Axis, Frame};
use super::marks::colour;
use super::scene::sample;
use super::slice::Slice;

/// The model is evaluated on a square lattice with this many points a side.
const SIDE: usize = 220;
/// The most support vectors that are ringed among other rows than their own.
const MOST_ABSENT: usize = 250;
/// A region is tinted once, and again beyond the margin.
pub const TINT: f64 = 0.11;

pub fn draw(slice: &Slice<'_, 2>) -> Result<String> {
    let (scene, axes) = (slice.scene, [slice.axis(0)?, slice.axis(1)?]);
    let lattice: Vec<_> =
        axes[1].samples(SIDE).flat_map(|y| axes[0].samples(SIDE).map(move |x| [x, y])).collect();
    let mut outlines = Vec::new();
    for (class, standings) in slice.standings(&lattice)?.iter().enumerate() {
        outlines.push((
            class,
            Stroke::Solid,
            region(standings.iter().map(|at| at.lead).collect())?,
        ));
        if scene.has_margin() {
            outlines.push((
                class,
                Stroke::Dashed,
                region(standings.iter().map(|at| at.clearance - 1.0).collect())?,
            ));
        }
    }

    let title = if scene.has_margin() {
        "The boundary and its margin"
    } else {
        "The boundary around the inliers"
    };
    let frame = Frame { title: title.to_owned(), subtitle: scene.subtitle(slice.remark()), axes };
    canvas::draw(&frame, |canvas| {
        for (class, _, rings) in &outlines {
            canvas.area(
                joined(rings).map(|point| placed(point, &frame.axes)),
                colour(*class).mix(TINT),
            )?;
        }
        outlines
            .iter()
            .try_for_each(|(_, stroke, rings)| trace(canvas, rings, *stroke, &frame.axes))?;
        scene.scatter(canvas, |row| slice.place(row.number).into())?;
        ring_absent_vectors(canvas, slice)?;
        scene.explain_lines(canvas);
        let boundaries = outlines.iter().filter(|(_, stroke, _)| matches!(stroke, Stroke::Solid));
        if boundaries.flat_map(|(.., rings)| rings).flatten().all(is_outside) {
            canvas.remark("no boundary in view");
        }
        Ok(())
    })
}

fn ring_absent_vectors(canvas: &mut Canvas<'_, '_>, slice: &Slice<'_, 2>) -> Result<()> {
    let all: Vec<_> =
        slice.absent_vectors().into_iter().map(|place| (Symbol::Ring, place.into())).collect();
    let (count, rings) = (all.len(), sample(all, MOST_ABSENT));
    canvas.scatter(&rings)?;
    if count > 0 {
        canvas.explain(Symbol::Ring, "support vector");
    }
    if count > MOST_ABSENT {
        canvas.remark(format!("{MOST_ABSENT} of {count} are ringed"));
    }
    Ok(())
}

/// The closed rings around where a field is not negative. The lattice runs from 0 to 1, and a ring passes
/// outside that where it follows the picture's edge.
fn region(field: Vec<f64>) -> Result<Vec<Vec<Point>>> {
    let share = |position: f64| (position - 0.5) / (SIDE - 1) as f64;
    let lines = ContourBuilder::new(SIDE, SIDE, true).lines(&field, &[0.0])?;
    let rings = lines.iter().flat_map(|line| line.geometry());
    Ok(rings
        .map(|ring| ring.coords().map(|point| (share(point.x), share(point.y))).collect())
        .collect())
}

/// One outline for all of the rings, by bridges that have no area. Holes run the other way, and so stay empty.
fn joined(rings: &[Vec<Point>]) -> impl Iterator<Item = Point> {
    rings.iter().flat_map(|ring| ring.iter().chain(rings[0].first())).copied()
}

fn placed((x, y): Point, axes: &[Axis; 2]) -> Point {
    let along = |share: f64, axis: &Axis| {
        axis.range.start + share.clamp(0.0, 1.0) * (axis.range.end - axis.range.start)
    };
    (along(x, &axes[0]), along(y, &axes[1]))
}

fn is_outside(&(x, y): &Point) -> bool {
    ![x, y].iter().all(|share| (0.0..=1.0).contains(share))
}

fn trace(
    canvas: &Canvas<'_, '_>,
    rings: &[Vec<Point>],
    stroke: Stroke,
    axes: &[Axis; 2],
) -> Result<()> {
    let mut parts =
        rings.iter().flat_map(|ring| ring.split(is_outside)).filter(|part| part.len() > 1);
    parts.try_for_each(|part| canvas.line(part.iter().map(|&point| placed(point, axes)), stroke))
}
