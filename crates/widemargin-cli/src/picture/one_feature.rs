//! One feature: the decision function above the rows, and where that crosses the boundary and the margin.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, Canvas, INK, Stroke};
use super::frame::{self, Axis, Frame};
use super::marks::colour;
use super::slice::Slice;
use super::two_features::TINT;

pub const SAMPLES: usize = 600;

pub fn draw(slice: &Slice<'_, 1>) -> Result<String> {
    let (scene, axis) = (slice.scene, slice.axis(0)?);
    let xs: Vec<f64> = axis.samples(SAMPLES).collect();
    let standings = slice.standings(&xs.iter().map(|&x| [x]).collect::<Vec<_>>())?;
    // Two classes' curves mirror each other, and the second is f(x).
    let curves = &standings[usize::from(standings.len() == 2)..];
    let levels: &[f64] = match (scene.has_margin(), curves.len()) {
        (false, _) => &[0.0],
        (true, 1) => &[-1.0, 0.0, 1.0],
        (true, _) => &[0.0, 1.0],
    };
    let heights = curves.iter().flatten().map(|at| at.clearance).chain(levels.iter().copied());
    let range = frame::span(heights)?;
    // Below the curves, each class has a row of its own.
    let (top, pitch) =
        (range.start, (range.end - range.start) * (0.5 / scene.classes.len() as f64).min(0.09));
    let range = top - pitch * scene.classes.len() as f64..range.end;
    let jitter = |row: usize| 0.25 + 0.5 * fastrand::Rng::with_seed(row as u64).f64();

    let frame = Frame {
        title: format!("The decision along {}", axis.title),
        subtitle: scene.subtitle(slice.remark()),
        axes: [axis, Axis::of(scene.decision_title(), range)],
    };
    canvas::draw(&frame, |canvas| {
        for (class, standings) in standings.iter().enumerate() {
            stripes(
                canvas,
                &frame,
                class,
                Stroke::Solid,
                xs.iter().copied().zip(standings.iter().map(|at| at.lead)),
            )?;
            if scene.has_margin() {
                stripes(
                    canvas,
                    &frame,
                    class,
                    Stroke::Dashed,
                    xs.iter().copied().zip(standings.iter().map(|at| at.clearance - 1.0)),
                )?;
            }
        }
        for &level in levels {
            canvas.curve([(xs[0], level), (xs[SAMPLES - 1], level)], canvas::RULE)?;
        }
        for (class, curve) in curves.iter().enumerate() {
            let ink = if curves.len() == 1 { INK } else { colour(class) };
            canvas.curve(xs.iter().zip(curve).map(|(&x, at)| (x, at.clearance)), ink)?;
        }
        scene.scatter(canvas, |row| {
            (slice.place(row.number)[0], top - pitch * (row.class as f64 + jitter(row.number)))
        })?;
        scene.explain_lines(canvas);
        Ok(())
    })
}

/// Tints where a function is not negative, and draws an upright line where it crosses zero.
fn stripes(
    canvas: &Canvas<'_, '_>,
    frame: &Frame,
    class: usize,
    stroke: Stroke,
    samples: impl Iterator<Item = (f64, f64)>,
) -> Result<()> {
    let (samples, [across, up]) =
        (Vec::from_iter(samples), frame.axes.each_ref().map(|axis| &axis.range));
    let crossing = |(&(a, fa), &(b, fb)): (&(f64, f64), &(f64, f64))| {
        ((fa >= 0.0) != (fb >= 0.0)).then(|| a + (b - a) * fa / (fa - fb))
    };
    let crossings: Vec<f64> = samples.iter().zip(&samples[1..]).filter_map(crossing).collect();
    let ends: Vec<f64> = (samples[0].1 >= 0.0)
        .then_some(across.start)
        .into_iter()
        .chain(crossings.clone())
        .chain([across.end])
        .collect();
    for &[from, to] in ends.as_chunks().0 {
        canvas.patch([(from, up.start), (to, up.end)], colour(class).mix(TINT))?;
    }
    crossings.into_iter().try_for_each(|x| canvas.line([(x, up.start), (x, up.end)], stroke))
}
