//! The picture for any number of features: a histogram of each class's decision values.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, GRID_LINE, INK, Stroke, Symbol};
use super::frame::{self, Axis, Frame};
use super::marks::colour;
use super::scene::Scene;

const BINS: f64 = 70.0;
/// Each class has a horizontal band, and its tallest bar takes this share of the band's height.
const HEIGHT: f64 = 0.85;

/// Unless `is_labelled`, the rows are grouped by the model's predictions.
pub fn draw(scene: &Scene<'_>, is_labelled: bool) -> Result<String> {
    let edges: &[f64] = match scene.classes.len() {
        _ if !scene.has_margin() => &[],
        2 => &[-1.0, 1.0],
        _ => &[1.0],
    };
    let values = || scene.rows.iter().map(|row| scene.decision_value(row));
    let range = frame::padded_range(values().chain(edges.iter().copied()).chain([0.0]))?;
    // A power of two as the width puts the boundary and the margin's edges between bins.
    let width = ((range.end - range.start) / BINS).log2().round().exp2();
    // Rounding scatters the support vectors to both sides of an edge, so count them all as inside.
    let bin = |f: f64| {
        let edge = edges.iter().find(|&edge| (f - edge).abs() <= scene.model.tolerance());
        (edge.map_or(f, |edge| edge - edge * width.min(1.0) / 2.0) / width).floor()
    };
    let (first, count) = (bin(range.start), (bin(range.end) - bin(range.start)) as usize + 1);
    // Each bin counts the rows that are not support vectors, and those that are.
    let mut histograms = vec![vec![[0.0_f64; 2]; count]; scene.classes.len()];
    for (row, f) in scene.rows.iter().zip(values()) {
        let k = ((bin(f) - first) as usize).min(count - 1);
        histograms[row.class][k][usize::from(row.is_support)] += 1.0;
    }

    let bands = scene.classes.len() as f64;
    let grouping = if is_labelled { scene.label_name("class") } else { "prediction".to_owned() };
    let reference = if scene.has_margin() { "margin" } else { "boundary" };
    let x = Axis::numeric(scene.decision_title(), range.clone());
    let y = Axis::categorical(grouping, scene.classes.iter().rev().cloned().collect());
    let subtitle = scene.subtitle(Some("each histogram has its own scale"));
    let frame =
        Frame { title: format!("Each row against the {reference}"), subtitle, axes: [x, y] };
    canvas::draw(&frame, |canvas| {
        if let Some(&edge) = edges.first() {
            canvas.patch([(edge.min(0.0), 0.0), (1.0, bands)], INK.mix(0.07))?;
        }
        for (class, bars) in histograms.iter().enumerate() {
            let (floor, fill) = (bands - 1.0 - class as f64, colour(class).mix(0.9));
            let tallest = bars.iter().map(|[others, support]| others + support).fold(1.0, f64::max);
            let filled = bars.iter().enumerate().filter(|&(_, bar)| *bar != [0.0; 2]);
            for (k, &[others, support]) in filled {
                let [left, right] = [0.04, 0.96]
                    .map(|side| (width * (first + k as f64 + side)).clamp(range.start, range.end));
                // A bar has a minimum height, so that one row among thousands is still visible.
                let unit = (HEIGHT / tallest).max(0.004 * bands / (others + support));
                canvas.patch([(left, floor), (right, floor + unit * (others + support))], fill)?;
                canvas.patch([(left, floor), (right, floor + unit * support)], INK.mix(0.6))?;
            }
            canvas.curve([(range.start, floor), (range.end, floor)], GRID_LINE)?;
            canvas.add_legend(Symbol::Patch(fill), &scene.classes[class]);
        }
        canvas.line([(0.0, 0.0), (0.0, bands)], Stroke::Solid)?;
        for &edge in edges {
            canvas.line([(edge, 0.0), (edge, bands)], Stroke::Dashed)?;
        }
        if scene.rows.iter().any(|row| row.is_support) {
            canvas.add_legend(Symbol::Patch(INK.mix(0.75)), "dark: support vectors");
        }
        scene.add_line_legend(canvas);
        Ok(())
    })
}
