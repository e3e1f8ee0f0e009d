//! A grid's scores over two of its hyperparameters.

use std::collections::BTreeMap;

use anyhow::Result;
use plotters::style::colors::colormaps::ViridisRGB;
use plotters::style::{Color, RGBColor, WHITE};
use widemargin::{Cell, Scores};

use super::canvas::{self, INK, Symbol};
use super::frame::{Axis, Frame};
use crate::output::score;
use crate::report::grid::{GridAxis, metric_name, score_line, signed_score};

const FAILED: RGBColor = RGBColor(225, 225, 225);
/// The squares show their scores only if there are at most this many columns and rows.
const MAX_LABELLED: [usize; 2] = [12, 26];
/// The square of a cell that has not had all folds is smaller by this share on each side.
const PARTIAL_INSET: f64 = 0.06;

pub fn draw(scores: &Scores, best: &Cell) -> Result<String> {
    let (all, varied) = (scores.cells(), GridAxis::varied(scores.cells()));
    let axes = [0, 1].map(|k| varied.get(k).map(|axis| (axis, axis.distinct_values(all))));
    let position = |k: usize, cell: &Cell| {
        let (axis, values) = axes[k].as_ref()?;
        values.iter().position(|&value| value == axis.of(cell))
    };
    let square = |cell: &Cell| [0, 1].map(|k| position(k, cell).unwrap_or(0));
    // If more than two hyperparameters vary, each square shows the best of its cells, and a complete one if it can.
    let mut shown: BTreeMap<[usize; 2], &Cell> = BTreeMap::new();
    for cell in all {
        let kept = shown.entry(square(cell)).or_insert(cell);
        let key = |it: &Cell| (it.mean().is_some() && it.is_complete(), signed_score(scores, it));
        if key(cell) > key(kept) {
            *kept = cell;
        }
    }
    // Colours go by rank, since the differences that matter are the small ones among the best.
    let mut ranked: Vec<f64> =
        shown.values().filter_map(|cell| signed_score(scores, cell)).collect();
    ranked.sort_by(f64::total_cmp);
    ranked.dedup();
    let rank =
        |value: f64| (ranked.partition_point(|&it| it < value) + 1) as f64 / ranked.len() as f64;

    let frame_axis = |k: usize| {
        let Some((axis, values)) = &axes[k] else {
            return Axis::categorical("", vec![String::new()]);
        };
        let are_powers = !matches!(axis.name, "kernel" | "degree")
            && values.len() > 3
            && values.iter().flatten().all(|value| value.log2().fract() == 0.0);
        let name = |cell: &Cell| match axis.of(cell) {
            None => cell.kernel().family().name().to_owned(),
            Some(value) if are_powers => power_of_two(value),
            Some(_) => axis.text(cell),
        };
        let names: BTreeMap<usize, String> =
            shown.iter().map(|(at, cell)| (at[k], name(cell))).collect();
        let title = axis.name.replace("gamma", "γ").replace("nu", "ν").replace("epsilon", "ε");
        Axis::categorical(title, names.into_values().collect())
    };
    let hidden: Vec<&str> = varied.iter().skip(2).map(|axis| axis.name).collect();
    let mut subtitle = format!("best: {}", score_line(scores, best));
    if !hidden.is_empty() {
        subtitle += &format!("; each square is the best over {}", hidden.join(", "));
    }
    let title = format!("Cross-validated {}", metric_name(scores.metric()));
    let frame = Frame { title, subtitle, axes: [frame_axis(0), frame_axis(1)] };
    let shows_scores =
        frame.axes.iter().zip(MAX_LABELLED).all(|(axis, max)| axis.range.end <= max as f64);
    let is_partial = shown.values().any(|cell| !cell.is_complete());
    let counts_folds =
        is_partial && shows_scores && 2.0 * frame.axes[1].range.end <= MAX_LABELLED[1] as f64;
    let corners = |[x, y]: [usize; 2]| [(x as f64, y as f64), (x as f64 + 1.0, y as f64 + 1.0)];
    canvas::draw(&frame, |canvas| {
        for (&at, cell) in &shown {
            let rank = signed_score(scores, cell).map(rank);
            let [(left, bottom), (right, top)] = corners(at);
            let inset = if cell.is_complete() { 0.0 } else { PARTIAL_INSET };
            let square = [(left + inset, bottom + inset), (right - inset, top - inset)];
            canvas.patch(square, rank.map_or(FAILED, ViridisRGB::get_color).mix(1.0))?;
            if shows_scores {
                let text = cell.mean().map_or("×".to_owned(), score);
                let ink = if rank.is_some_and(|rank| rank < 0.6) { WHITE } else { INK };
                let shift = if counts_folds { 0.16 } else { 0.0 };
                canvas.label(&text, (left + 0.5, bottom + 0.5 + shift), ink)?;
                if counts_folds {
                    let folds = format!("{}/{}", cell.folds(), cell.scores().len());
                    canvas.label(&folds, (left + 0.5, bottom + 0.5 - shift), ink)?;
                }
            }
        }
        canvas.boxed(corners(square(best)))?;

        canvas.add_legend(Symbol::Box, "chosen");
        let mut steps: Vec<usize> =
            (0..=4).rev().map(|step| step * (ranked.len() - 1) / 4).collect();
        steps.dedup();
        for value in steps.into_iter().map(|step| ranked[step]) {
            let mean = scores.metric().merit(value);
            let colour = ViridisRGB::get_color(rank(value)).mix(1.0);
            canvas.add_legend(Symbol::Patch(colour), score(mean));
        }
        canvas.add_legend(Symbol::Note, "colours go by rank");
        if shown.values().any(|cell| cell.mean().is_none()) {
            canvas.add_legend(Symbol::Patch(FAILED.mix(1.0)), "no score");
        }
        if is_partial {
            let most =
                shown.values().filter(|cell| !cell.is_complete()).map(|cell| cell.folds()).max();
            let folds = best.folds();
            canvas.add_legend(
                Symbol::Note,
                format!("smaller: on {} of {folds} folds", most.unwrap_or(0)),
            );
        }
        if shown.len() < frame.axes.iter().map(|axis| axis.range.end as usize).product()
            && is_partial
        {
            canvas.add_legend(Symbol::Note, "blank: not tried");
        }
        Ok(())
    })
}

/// Writes a power of two with a superscript exponent, such as `2⁻⁵`.
fn power_of_two(value: f64) -> String {
    let raised = |c: char| {
        c.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
    };
    ['2'].into_iter().chain(value.log2().to_string().chars().map(raised)).collect()
}
