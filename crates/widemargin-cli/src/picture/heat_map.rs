//! A search's scores over two of its axes.

use std::collections::BTreeMap;

use anyhow::Result;
use plotters::style::colors::colormaps::ViridisRGB;
use plotters::style::{Color, RGBColor, WHITE};
use widemargin::{Cell, Scores};

use super::canvas::{self, INK, Symbol};
use super::frame::{self, Frame};
use crate::report::grid::{self as cells, Axis, merit};

const FAILED: RGBColor = RGBColor(225, 225, 225);
/// The most squares across, and down, that have room for their numbers.
const LABELLED: [usize; 2] = [12, 26];

pub fn heat_map(scores: &Scores, best: &Cell) -> Result<String> {
    let (all, varied) = (scores.cells(), Axis::varied(scores.cells()));
    let axes =
        [varied.first(), varied.get(1)].map(|axis| axis.map(|axis| (axis, axis.places(all))));
    let square = |cell: &Cell| {
        axes.each_ref().map(|axis| {
            axis.as_ref()
                .and_then(|(axis, places)| {
                    places.iter().position(|&place| place == axis.place(cell))
                })
                .unwrap_or(0)
        })
    };
    let mut shown: BTreeMap<[usize; 2], &Cell> = BTreeMap::new();
    for cell in all {
        shown
            .entry(square(cell))
            .and_modify(|kept| {
                if merit(scores, cell) > merit(scores, kept) {
                    *kept = cell
                }
            })
            .or_insert(cell);
    }
    // By rank, since the differences that matter are small, and among the best.
    let mut ranked: Vec<f64> = shown.values().filter_map(|cell| merit(scores, cell)).collect();
    ranked.sort_by(f64::total_cmp);
    ranked.dedup();
    let share = |merit: f64| {
        (ranked.partition_point(|&other| other < merit) + 1) as f64 / ranked.len() as f64
    };

    let banded = |k: usize| {
        let Some((axis, places)) = &axes[k] else {
            return frame::Axis::banded("", vec![String::new()]);
        };
        let are_powers = axis.name != "kernel"
            && axis.name != "degree"
            && places.len() > 3
            && places.iter().flatten().all(|place| place.log2().fract() == 0.0);
        let name = |cell: &Cell| match axis.place(cell) {
            None => cell.kernel().family().name().to_owned(),
            Some(place) if are_powers => power_of_two(place),
            Some(_) => axis.text(cell),
        };
        let names: BTreeMap<usize, String> =
            shown.iter().map(|(at, cell)| (at[k], name(cell))).collect();
        let title = axis.name.replace("gamma", "γ").replace("nu", "ν").replace("epsilon", "ε");
        frame::Axis::banded(title, names.into_values().collect())
    };
    let hidden: Vec<&str> = varied.iter().skip(2).map(|axis| axis.name).collect();
    let remark = if hidden.is_empty() {
        String::new()
    } else {
        format!("; each square is the best over {}", hidden.join(", "))
    };
    let frame = Frame {
        title: format!("Cross-validated {}", cells::metric_name(scores.metric())),
        subtitle: format!("best: {}{remark}", cells::verdict(scores, best)),
        axes: [banded(0), banded(1)],
    };
    let has_room =
        frame.axes.iter().zip(LABELLED).all(|(axis, most)| axis.range.end <= most as f64);
    let corners = |[x, y]: [usize; 2]| [(x as f64, y as f64), (x as f64 + 1.0, y as f64 + 1.0)];
    canvas::draw(&frame, |canvas| {
        for (&at, cell) in &shown {
            let share = merit(scores, cell).map(share);
            canvas.patch(corners(at), share.map_or(FAILED, ViridisRGB::get_color).mix(1.0))?;
            if has_room {
                let (text, ink) = (
                    cell.mean().map_or("×".to_owned(), cells::score),
                    if share.is_some_and(|share| share < 0.6) { WHITE } else { INK },
                );
                canvas.label(&text, (at[0] as f64 + 0.5, at[1] as f64 + 0.5), ink)?;
            }
        }
        canvas.boxed(corners(square(best)))?;

        canvas.explain(Symbol::Box, "chosen");
        let mut steps: Vec<usize> =
            (0..=4).rev().map(|step| step * (ranked.len() - 1) / 4).collect();
        steps.dedup();
        for merit in steps.into_iter().map(|step| ranked[step]) {
            let mean = if scores.metric().is_maximised() { merit } else { -merit };
            canvas.explain(
                Symbol::Patch(ViridisRGB::get_color(share(merit)).mix(1.0)),
                cells::score(mean),
            );
        }
        canvas.remark("colours go by rank");
        if shown.values().any(|cell| cell.mean().is_none()) {
            canvas.explain(Symbol::Patch(FAILED.mix(1.0)), "no score");
        }
        Ok(())
    })
}

fn power_of_two(value: f64) -> String {
    let raised = |c: char| {
        c.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
    };
    ['2'].into_iter().chain(value.log2().to_string().chars().map(raised)).collect()
}
