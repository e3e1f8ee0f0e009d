//! The most important columns, as bars with their spread.

use anyhow::Result;
use plotters::style::Color;

use super::canvas::{self, INK, Stroke, Symbol};
use super::frame::{Axis, Frame, padded_range};
use super::marks::colour;
use crate::output::printable;
use crate::report::importance::ImportanceReport;

const MAX_BARS: usize = 25;

pub fn draw(report: &ImportanceReport) -> Result<String> {
    let bars = Vec::from_iter(report.ranking.iter().take(MAX_BARS).rev());
    let whisker = |it: &widemargin::Importance| [it.mean() - it.spread(), it.mean() + it.spread()];
    let range = padded_range(bars.iter().flat_map(|(_, it)| whisker(it)).chain([0.0]))?;
    let mut subtitle = report.basis();
    if bars.len() < report.ranking.len() {
        subtitle += &format!("; the first {} of {} columns", bars.len(), report.ranking.len());
    }
    let names = bars.iter().map(|(name, _)| printable(name)).collect();
    let axes = [Axis::numeric(report.quantity(), range), Axis::categorical("", names)];
    canvas::draw(&Frame { title: "Permutation importance".to_owned(), subtitle, axes }, |canvas| {
        let fill = colour(0).mix(0.8);
        for (level, (_, it)) in (0..).map(f64::from).zip(&bars) {
            canvas.patch([(0.0, level + 0.15), (it.mean(), level + 0.85)], fill)?;
            canvas.curve(whisker(it).map(|end| (end, level + 0.5)), INK)?;
        }
        canvas.curve([(0.0, 0.0), (0.0, bars.len() as f64)], INK)?;
        canvas.add_legend(Symbol::Patch(fill), "mean");
        canvas.add_legend(Symbol::Line(Stroke::Solid), "± one standard deviation");
        Ok(())
    })
}
