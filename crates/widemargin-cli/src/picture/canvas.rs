//! The drawing surface of every picture: its titles, axes and legend, and the marks and lines inside.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::frame::Frame;
use super::marks::{MAX_DRAWN_CLASSES, colour, corners};
use super::text;

/// plotters rounds coordinates to integers, so it draws with this many units for each pixel.
const SUBPIXELS: i32 = 8;
/// A picture's size in pixels. It grows wider if its text needs that.
const SIZE: (i32, i32) = (860, 600);
/// A picture is drawn on a sheet this wide, and then cropped.
const SHEET_WIDTH: i32 = 4000;
const PLOT_WIDTH: i32 = 568;
/// The least space to the left of the plot, and the part of it for the axis's title and tick marks.
const MIN_LEFT: i32 = 92;
const AXIS_TITLE_WIDTH: i32 = 42;
/// The room that text leaves at the picture's edge.
const PADDING: i32 = 10;
/// The width that the title and the subtitle may take: that of the plot and the legend together.
const HEADING_WIDTH: f64 = (SIZE.0 - MIN_LEFT - PADDING) as f64;
/// The size of most text, and the distance between a subtitle's lines.
const FONT: f64 = 12.0;
const LINE_HEIGHT: i32 = 16;
/// The opacity of a [`Symbol::PaleMark`].
pub const PALE: f64 = 0.3;
pub const INK: RGBColor = RGBColor(34, 34, 34);
pub const GRID_LINE: RGBColor = RGBColor(190, 190, 190);
const FAINT_INK: RGBColor = RGBColor(90, 90, 90);

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub enum Stroke {
    Solid,
    Dashed,
}

/// What can be drawn at a point, or in the legend.
#[derive(Clone, Copy)]
pub enum Symbol {
    Mark(usize),
    /// A class's mark in a lighter shade, so that the others stand out.
    PaleMark(usize),
    /// A round mark in a colour that belongs to no class.
    Dot(RGBAColor),
    Ring,
    Line(Stroke),
    Patch(RGBAColor),
    Box,
    /// No symbol, for a line of the legend that is only text.
    Note,
}

pub struct Canvas<'a> {
    root: DrawingArea<SVGBackend<'a>, Shift>,
    plot: DrawingArea<SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>,
    legend: Vec<(Symbol, String)>,
    /// The number of marks and rings that have been drawn, which sets their size.
    marks: usize,
}

/// Draws the frame around what `body` draws, and returns the SVG text.
pub fn draw(frame: &Frame, body: impl FnOnce(&mut Canvas<'_>) -> Result<()>) -> Result<String> {
    Ok(draw_panel(frame, body)?.0)
}

/// One SVG of two panels, each from [`draw_panel`].
pub fn side_by_side([(left, offset), (right, width)]: [(String, i32); 2]) -> String {
    let size = format!(r#"width="{}" height="{}""#, offset + width, SIZE.1);
    let right = format!(r#"<g transform="translate({offset})">{right}</g>"#);
    format!("<svg {size} xmlns=\"http://www.w3.org/2000/svg\">\n{left}{right}\n</svg>\n")
}

/// Like [`draw`], but also returns the width.
pub fn draw_panel(
    frame: &Frame,
    body: impl FnOnce(&mut Canvas<'_>) -> Result<()>,
) -> Result<(String, i32)> {
    let (mut svg, sheet) = (String::new(), (subpixels(SHEET_WIDTH), subpixels(SIZE.1)));
    let mut canvas = Canvas::new(SVGBackend::with_string(&mut svg, sheet), frame)?;
    body(&mut canvas)?;
    let width = canvas.finish(frame)?;
    let size = |(width, height): (u32, u32), (xs, ys): (u32, u32)| {
        format!(r#"width="{width}" height="{height}" viewBox="0 0 {xs} {ys}""#)
    };
    let cropped = size((width as u32, SIZE.1 as u32), (subpixels(width), sheet.1));
    Ok((svg.replacen(&size(sheet, sheet), &cropped, 1), width))
}

fn subtitle(frame: &Frame) -> Vec<String> {
    text::wrapped(&frame.subtitle, FONT, HEADING_WIDTH)
}

fn subpixels(pixels: i32) -> u32 {
    (SUBPIXELS * pixels) as u32
}

fn pen(width: f64) -> ShapeStyle {
    INK.stroke_width((width * f64::from(SUBPIXELS)) as u32)
}

fn font(size: f64, colour: RGBColor, anchor: HPos) -> TextStyle<'static> {
    // plotters takes a line's height, which is 1.24 times the font's size.
    let font = ("sans-serif", 1.24 * size * f64::from(SUBPIXELS)).into_font();
    font.color(&colour).pos(Pos::new(anchor, VPos::Center))
}

impl<'a> Canvas<'a> {
    fn new(backend: SVGBackend<'a>, frame: &Frame) -> Result<Self> {
        let root = backend.into_drawing_area();
        root.fill(&WHITE)?;
        let [x, y] = &frame.axes;
        let left = MIN_LEFT.max(AXIS_TITLE_WIDTH + text::widest(&y.labels(), FONT) as i32);
        let mut chart = ChartBuilder::on(&root)
            .margin_top(subpixels(52 + LINE_HEIGHT * subtitle(frame).len() as i32))
            .margin_right(subpixels(SHEET_WIDTH - left - PLOT_WIDTH))
            .x_label_area_size(subpixels(58))
            .y_label_area_size(subpixels(left))
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(pen(0.8))
            .set_all_tick_mark_size(subpixels(4))
            .label_style(font(FONT, INK, HPos::Center))
            .x_labels(x.max_ticks())
            .y_labels(y.max_ticks())
            .x_label_formatter(&|&value| x.tick(value))
            .y_label_formatter(&|&value| y.tick(value))
            .draw()?;
        let plot = chart.plotting_area().clone();
        Ok(Self { root, plot, legend: Vec::new(), marks: 0 })
    }

    /// Writes the titles, the categories' names and the legend, closes the SVG and returns its width.
    fn finish(self, frame: &Frame) -> Result<i32> {
        let ((xs, ys), [x, y]) = (self.plot.get_pixel_range(), &frame.axes);
        let write = |text: &str, at, style: TextStyle<'_>| {
            self.root.draw(&Text::new(text::shown(text), at, style))
        };
        // A title is in smaller type if it would not fit.
        let fitted = |title: &str, size: f64, room: f64, anchor| {
            font(size.min(room / text::width(title, 1.0)), INK, anchor)
        };
        self.outline([(xs.start, ys.start), (xs.end, ys.end)], pen(0.8))?;
        let style = fitted(&frame.title, 17.0, HEADING_WIDTH, HPos::Left);
        write(&frame.title, (xs.start, 24 * SUBPIXELS), style)?;
        for (k, line) in (0..).zip(subtitle(frame)) {
            let at = (xs.start, (48 + LINE_HEIGHT * k) * SUBPIXELS);
            write(line.trim_end(), at, font(FONT, FAINT_INK, HPos::Left))?;
        }
        let style = fitted(&x.title, 13.0, (PLOT_WIDTH + MIN_LEFT).into(), HPos::Center);
        write(&x.title, (xs.start.midpoint(xs.end), ys.end + 42 * SUBPIXELS), style)?;
        let plot_height = (ys.end - ys.start) / SUBPIXELS;
        let style = fitted(&y.title, 13.0, (plot_height + MIN_LEFT).into(), HPos::Center);
        let at = (20 * SUBPIXELS, ys.start.midpoint(ys.end));
        write(&y.title, at, style.transform(FontTransform::Rotate270))?;

        let max_names = f64::from(PLOT_WIDTH) / (text::widest(&x.labels(), FONT) + 4.0);
        for (middle, name) in x.category_labels(max_names as usize) {
            let at = (self.pixel((middle, 0.0)).0, ys.end + 14 * SUBPIXELS);
            write(name, at, font(FONT, INK, HPos::Center))?;
        }
        for (middle, name) in y.category_labels(MAX_DRAWN_CLASSES) {
            let at = (xs.start - 7 * SUBPIXELS, self.pixel((0.0, middle)).1);
            write(name, at, font(FONT, INK, HPos::Right))?;
        }

        let pitch =
            (22 * SUBPIXELS).min((SIZE.1 * SUBPIXELS - ys.start) / (self.legend.len() as i32 + 1));
        let (symbols, texts) = (xs.end + 28 * SUBPIXELS, xs.end + 48 * SUBPIXELS);
        for (k, (symbol, text)) in (0..).zip(&self.legend) {
            let level = ys.start + 10 * SUBPIXELS + k * pitch;
            self.symbol(*symbol, (symbols, level), 4.5)?;
            write(text, (texts, level), font(FONT, INK, HPos::Left))?;
        }
        self.root.present()?;
        let legend = text::widest(self.legend.iter().map(|(_, text)| text), FONT) as i32;
        Ok((xs.start / SUBPIXELS - MIN_LEFT + SIZE.0).max(texts / SUBPIXELS + legend + PADDING))
    }

    fn pixel(&self, point: Point) -> (i32, i32) {
        self.plot.map_coordinate(&point)
    }

    fn symbol(&self, symbol: Symbol, (x, y): (i32, i32), radius: f64) -> Result<()> {
        let (radius, (wide, high)) =
            (radius * f64::from(SUBPIXELS), (12 * SUBPIXELS, 7 * SUBPIXELS));
        let swatch = [(x - wide, y - high), (x + wide, y + high)];
        let mark = |class, fill: RGBAColor| {
            let outline = corners(class, radius).map(|(dx, dy)| (x + dx as i32, y + dy as i32));
            self.root.draw(&Polygon::new(Vec::from_iter(outline), fill.filled()))
        };
        match symbol {
            Symbol::Mark(class) => mark(class, colour(class).mix(0.9))?,
            Symbol::PaleMark(class) => mark(class, colour(class).mix(PALE))?,
            Symbol::Dot(shade) => mark(0, shade)?,
            Symbol::Ring => {
                let pen = pen(radius / 4.0 / f64::from(SUBPIXELS));
                self.root.draw(&Circle::new((x, y), (1.9 * radius) as i32, pen))?
            }
            Symbol::Line(stroke) => self.path(vec![(x - wide, y), (x + wide, y)], stroke)?,
            Symbol::Patch(colour) => self.root.draw(&Rectangle::new(swatch, colour.filled()))?,
            Symbol::Box => self.outline(swatch, pen(2.5))?,
            Symbol::Note => {}
        }
        Ok(())
    }

    fn path(&self, pixels: Vec<(i32, i32)>, stroke: Stroke) -> Result<()> {
        let (dash, gap) = (6 * SUBPIXELS, 4 * SUBPIXELS);
        Ok(match stroke {
            Stroke::Solid => self.root.draw(&PathElement::new(pixels, pen(2.0))),
            Stroke::Dashed => self.root.draw(&DashedPathElement::new(pixels, dash, gap, pen(1.0))),
        }?)
    }

    /// Draws a rectangle as a path, since plotters' own rectangle ignores the stroke width.
    fn outline(&self, [(a, b), (c, d)]: [(i32, i32); 2], pen: ShapeStyle) -> Result<()> {
        let corners = [(a, b), (c, b), (c, d), (a, d), (a, b), (c, b)];
        Ok(self.root.draw(&PathElement::new(corners, pen))?)
    }

    pub fn add_legend(&mut self, symbol: Symbol, text: impl Into<String>) {
        self.legend.push((symbol, text.into()));
    }

    /// Draws the marks, at a size that falls as their number grows.
    pub fn scatter(&mut self, marks: &[(Symbol, Point)]) -> Result<()> {
        self.marks += marks.len();
        let radius = (22.0 / (self.marks as f64).powf(0.3)).clamp(1.8, 5.0);
        marks.iter().try_for_each(|&(symbol, at)| self.symbol(symbol, self.pixel(at), radius))
    }

    pub fn line(&self, points: impl IntoIterator<Item = Point>, stroke: Stroke) -> Result<()> {
        self.path(points.into_iter().map(|point| self.pixel(point)).collect(), stroke)
    }

    pub fn curve(&self, points: impl IntoIterator<Item = Point>, colour: RGBColor) -> Result<()> {
        let style = ShapeStyle { color: colour.into(), ..pen(1.5) };
        Ok(self.plot.draw(&PathElement::new(Vec::from_iter(points), style))?)
    }

    pub fn area(&self, outline: impl IntoIterator<Item = Point>, colour: RGBAColor) -> Result<()> {
        Ok(self.plot.draw(&Polygon::new(Vec::from_iter(outline), colour.filled()))?)
    }

    pub fn patch(&self, corners: [Point; 2], colour: RGBAColor) -> Result<()> {
        Ok(self.plot.draw(&Rectangle::new(corners, colour.filled()))?)
    }

    pub fn boxed(&self, corners: [Point; 2]) -> Result<()> {
        let corners = corners.map(|corner| self.pixel(corner));
        self.outline(corners, ShapeStyle { color: WHITE.into(), ..pen(6.0) })?;
        self.outline(corners, pen(2.5))
    }

    /// Writes text in a font that fits the width of one category on the horizontal axis.
    pub fn label(&self, text: &str, at: Point, colour: RGBColor) -> Result<()> {
        let category =
            f64::from(self.pixel((1.0, 0.0)).0 - self.pixel((0.0, 0.0)).0) / f64::from(SUBPIXELS);
        let size = 11_f64.min((category - 4.0) / text::width(text, 1.0));
        Ok(self.plot.draw(&Text::new(text::shown(text), at, font(size, colour, HPos::Center)))?)
    }
}
