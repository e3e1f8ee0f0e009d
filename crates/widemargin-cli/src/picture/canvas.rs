//! What every picture has: a title, axes, a legend, and the marks and lines within.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::frame::Frame;
use super::marks::{MAX_CLASSES, colour, corners};
use super::text;

/// plotters rounds to whole units, so it draws on a finer grid than the picture's size.
const FINE: i32 = 8;
/// A picture is this large, or wider if its text needs that. It is drawn on a sheet that is wide enough for any.
const SIZE: (i32, i32) = (860, 600);
const SHEET_WIDTH: i32 = 4000;
const PLOT_WIDTH: i32 = 568;
/// The least room to the left of the plot, and the part of that which the axis's title and ticks take.
const LEFT: i32 = 92;
const BESIDE_LABELS: i32 = 42;
/// The room that text leaves at the picture's edge.
const PADDING: i32 = 10;
/// The size of most text, and the distance between a subtitle's lines.
const FONT: f64 = 12.0;
const LINE: i32 = 16;
/// The opacity of a [`Symbol::PaleMark`].
pub const PALE: f64 = 0.3;
pub const INK: RGBColor = RGBColor(34, 34, 34);
pub const RULE: RGBColor = RGBColor(190, 190, 190);
const FAINT_INK: RGBColor = RGBColor(90, 90, 90);

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub enum Stroke {
    Solid,
    Dashed,
}

/// What the legend can explain.
#[derive(Clone, Copy)]
pub enum Symbol {
    Mark(usize),
    /// A class's mark that recedes behind the others.
    PaleMark(usize),
    /// A shade of no class.
    Dot(RGBAColor),
    Ring,
    Line(Stroke),
    Patch(RGBAColor),
    Box,
    Nothing,
}

pub struct Canvas<'a, 'b> {
    root: &'a DrawingArea<SVGBackend<'b>, Shift>,
    plot: DrawingArea<SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>,
    legend: Vec<(Symbol, String)>,
    /// How many marks and rings it has so far.
    marks: usize,
}

pub fn draw(frame: &Frame, body: impl FnOnce(&mut Canvas<'_, '_>) -> Result<()>) -> Result<String> {
    let (mut svg, sheet) = (String::new(), (fine(SHEET_WIDTH), fine(SIZE.1)));
    let width = {
        let root = SVGBackend::with_string(&mut svg, sheet).into_drawing_area();
        root.fill(&WHITE)?;
        let mut canvas = Canvas::new(&root, frame)?;
        body(&mut canvas)?;
        let width = canvas.finish(frame)?;
        root.present()?;
        width
    };
    let size = |(width, height): (u32, u32), (across, down): (u32, u32)| {
        format!(r#"width="{width}" height="{height}" viewBox="0 0 {across} {down}""#)
    };
    let cropped = size((width as u32, SIZE.1 as u32), (fine(width), sheet.1));
    Ok(svg.replacen(&size(sheet, sheet), &cropped, 1))
}

/// What the title and the subtitle may take: the plot's width and the legend's.
const HEADING_ROOM: f64 = (SIZE.0 - LEFT - PADDING) as f64;

fn subtitle(frame: &Frame) -> Vec<String> {
    text::wrapped(&frame.subtitle, FONT, HEADING_ROOM)
}

fn fine(pixels: i32) -> u32 {
    (FINE * pixels) as u32
}

fn pen(width: f64) -> ShapeStyle {
    INK.stroke_width((width * f64::from(FINE)) as u32)
}

fn font(size: f64, colour: RGBColor, anchor: HPos) -> TextStyle<'static> {
    // plotters takes a line's height, which is 1.24 times the font's size.
    ("sans-serif", 1.24 * size * f64::from(FINE))
        .into_font()
        .color(&colour)
        .pos(Pos::new(anchor, VPos::Center))
}

impl<'a, 'b> Canvas<'a, 'b> {
    fn new(root: &'a DrawingArea<SVGBackend<'b>, Shift>, frame: &Frame) -> Result<Self> {
        let [x, y] = &frame.axes;
        let left = LEFT.max(BESIDE_LABELS + text::widest(&y.labels(), FONT) as i32);
        let mut chart = ChartBuilder::on(root)
            .margin_top(fine(52 + LINE * subtitle(frame).len() as i32))
            .margin_right(fine(SHEET_WIDTH - left - PLOT_WIDTH))
            .x_label_area_size(fine(58))
            .y_label_area_size(fine(left))
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(pen(0.8))
            .set_all_tick_mark_size(fine(4))
            .label_style(font(FONT, INK, HPos::Center))
            .x_labels(x.most_ticks())
            .y_labels(y.most_ticks())
            .x_label_formatter(&|&value| x.tick(value))
            .y_label_formatter(&|&value| y.tick(value))
            .draw()?;
        Ok(Self { root, plot: chart.plotting_area().clone(), legend: Vec::new(), marks: 0 })
    }

    /// Writes the titles, the bands' names and the legend. Returns the picture's width.
    fn finish(self, frame: &Frame) -> Result<i32> {
        let ((across, down), [x, y]) = (self.plot.get_pixel_range(), &frame.axes);
        let write = |text: &str, at, style: TextStyle<'_>| {
            self.root.draw(&Text::new(text::shown(text), at, style))
        };
        // A title is in smaller type if it would not fit.
        let fitted = |title: &str, size: f64, room: f64, anchor| {
            font(size.min(room / text::width(title, 1.0)), INK, anchor)
        };
        self.outline([(across.start, down.start), (across.end, down.end)], pen(0.8))?;
        let style = fitted(&frame.title, 17.0, HEADING_ROOM, HPos::Left);
        write(&frame.title, (across.start, 24 * FINE), style)?;
        for (k, line) in (0..).zip(subtitle(frame)) {
            let at = (across.start, (48 + LINE * k) * FINE);
            write(line.trim_end(), at, font(FONT, FAINT_INK, HPos::Left))?;
        }
        let style = fitted(&x.title, 13.0, (PLOT_WIDTH + LEFT).into(), HPos::Center);
        write(&x.title, (across.start.midpoint(across.end), down.end + 42 * FINE), style)?;
        let style =
            fitted(&y.title, 13.0, ((down.end - down.start) / FINE + LEFT).into(), HPos::Center);
        let at = (20 * FINE, down.start.midpoint(down.end));
        write(&y.title, at, style.transform(FontTransform::Rotate270))?;

        let most = f64::from(PLOT_WIDTH) / (text::widest(&x.labels(), FONT) + 4.0);
        for (middle, name) in x.named_bands(most as usize) {
            let at = (self.pixel((middle, 0.0)).0, down.end + 14 * FINE);
            write(name, at, font(FONT, INK, HPos::Center))?;
        }
        for (middle, name) in y.named_bands(MAX_CLASSES) {
            let at = (across.start - 7 * FINE, self.pixel((0.0, middle)).1);
            write(name, at, font(FONT, INK, HPos::Right))?;
        }

        let pitch = (22 * FINE).min((SIZE.1 * FINE - down.start) / (self.legend.len() as i32 + 1));
        let (symbols, texts) = (across.end + 28 * FINE, across.end + 48 * FINE);
        for (k, (symbol, text)) in (0..).zip(&self.legend) {
            let level = down.start + 10 * FINE + k * pitch;
            self.symbol(*symbol, (symbols, level), 4.5)?;
            write(text, (texts, level), font(FONT, INK, HPos::Left))?;
        }
        let legend = text::widest(self.legend.iter().map(|(_, text)| text), FONT) as i32;
        Ok((across.start / FINE - LEFT + SIZE.0).max(texts / FINE + legend + PADDING))
    }

    fn pixel(&self, point: Point) -> (i32, i32) {
        self.plot.map_coordinate(&point)
    }

    fn symbol(&self, symbol: Symbol, (x, y): (i32, i32), radius: f64) -> Result<()> {
        let (radius, (wide, high)) = (radius * f64::from(FINE), (12 * FINE, 7 * FINE));
        let mark = |class, fill: RGBAColor| {
            let outline = corners(class, radius).map(|(dx, dy)| (x + dx as i32, y + dy as i32));
            self.root.draw(&Polygon::new(Vec::from_iter(outline), fill.filled()))
        };
        match symbol {
            Symbol::Mark(class) => mark(class, colour(class).mix(0.9))?,
            Symbol::PaleMark(class) => mark(class, colour(class).mix(PALE))?,
            Symbol::Dot(shade) => mark(0, shade)?,
            Symbol::Ring => self.root.draw(&Circle::new(
                (x, y),
                (1.9 * radius) as i32,
                pen(radius / 4.0 / f64::from(FINE)),
            ))?,
            Symbol::Line(stroke) => self.path(vec![(x - wide, y), (x + wide, y)], stroke)?,
            Symbol::Patch(colour) => self.root.draw(&Rectangle::new(
                [(x - wide, y - high), (x + wide, y + high)],
                colour.filled(),
            ))?,
            Symbol::Box => self.outline([(x - wide, y - high), (x + wide, y + high)], pen(2.5))?,
            Symbol::Nothing => {}
        }
        Ok(())
    }

    fn path(&self, pixels: Vec<(i32, i32)>, stroke: Stroke) -> Result<()> {
        Ok(match stroke {
            Stroke::Solid => self.root.draw(&PathElement::new(pixels, pen(2.0))),
            Stroke::Dashed => {
                self.root.draw(&DashedPathElement::new(pixels, 6 * FINE, 4 * FINE, pen(1.0)))
            }
        }?)
    }

    /// plotters' own rectangle has no width of line.
    fn outline(&self, [(a, b), (c, d)]: [(i32, i32); 2], pen: ShapeStyle) -> Result<()> {
        Ok(self
            .root
            .draw(&PathElement::new([(a, b), (c, b), (c, d), (a, d), (a, b), (c, b)], pen))?)
    }

    pub fn explain(&mut self, symbol: Symbol, text: impl Into<String>) {
        self.legend.push((symbol, text.into()));
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        self.explain(Symbol::Nothing, text);
    }

    /// Marks shrink as they grow many.
    pub fn scatter(&mut self, marks: &[(Symbol, Point)]) -> Result<()> {
        self.marks += marks.len();
        let radius = (22.0 / (self.marks as f64).powf(0.3)).clamp(1.8, 5.0);
        marks.iter().try_for_each(|&(symbol, at)| self.symbol(symbol, self.pixel(at), radius))
    }

    pub fn line(&self, points: impl IntoIterator<Item = Point>, stroke: Stroke) -> Result<()> {
        self.path(points.into_iter().map(|point| self.pixel(point)).collect(), stroke)
    }

    pub fn curve(&self, points: impl IntoIterator<Item = Point>, colour: RGBColor) -> Result<()> {
        Ok(self.plot.draw(&PathElement::new(
            Vec::from_iter(points),
            ShapeStyle { color: colour.into(), ..pen(1.5) },
        ))?)
    }

    pub fn area(&self, outline: impl IntoIterator<Item = Point>, colour: RGBAColor) -> Result<()> {
        Ok(self.plot.draw(&Polygon::new(Vec::from_iter(outline), colour.filled()))?)
    }

    pub fn patch(&self, corners: [Point; 2], colour: RGBAColor) -> Result<()> {
        Ok(self.plot.draw(&Rectangle::new(corners, colour.filled()))?)
    }

    pub fn boxed(&self, corners: [Point; 2]) -> Result<()> {
        let pens = [ShapeStyle { color: WHITE.into(), ..pen(6.0) }, pen(2.5)];
        pens.into_iter()
            .try_for_each(|pen| self.outline(corners.map(|corner| self.pixel(corner)), pen))
    }

    /// Writes in a band of the horizontal axis, in type that fits it.
    pub fn label(&self, text: &str, at: Point, colour: RGBColor) -> Result<()> {
        let band = f64::from(self.pixel((1.0, 0.0)).0 - self.pixel((0.0, 0.0)).0) / f64::from(FINE);
        let size = 11_f64.min((band - 4.0) / text::width(text, 1.0));
        Ok(self.plot.draw(&Text::new(text::shown(text), at, font(size, colour, HPos::Center)))?)
    }
}
