//! What every picture has: a title, axes, a legend, and marks that tell classes apart without colour.

use std::ops::Range;

use anyhow::{Result, ensure};
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// plotters rounds to whole units, so it draws on a finer grid than the picture's size.
const FINE: i32 = 8;
const SIZE: (i32, i32) = (860, 600);
const LEGEND_WIDTH: i32 = 200;
pub const INK: RGBColor = RGBColor(34, 34, 34);
pub const RULE: RGBColor = RGBColor(190, 190, 190);
const FAINT_INK: RGBColor = RGBColor(90, 90, 90);
/// Okabe and Ito's, which stay apart under every common colour blindness.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
];
/// Each as its corners, its turn in degrees, and its radius.
const SHAPES: [(i32, f64, f64); 5] =
    [(16, 0.0, 1.0), (3, -90.0, 1.35), (4, 45.0, 1.2), (4, 0.0, 1.3), (3, 90.0, 1.35)];
/// So many classes have each their own pair of colour and shape.
pub const MAX_CLASSES: usize = COLOURS.len() * SHAPES.len();

pub type Point = (f64, f64);

pub fn colour(class: usize) -> RGBColor {
    COLOURS[class % COLOURS.len()]
}

/// An axis's extent: some values, with room around them.
pub fn span(values: impl IntoIterator<Item = f64>) -> Result<Range<f64>> {
    let (least, most) = values
        .into_iter()
        .fold((f64::MAX, f64::MIN), |(least, most), x| (least.min(x), most.max(x)));
    let size = least.abs().max(most.abs());
    ensure!(size < 1e100, "values beyond 1e100 cannot be drawn");
    let room = if most - least > (1e-12 * size).max(1e-100) {
        0.07 * (most - least)
    } else {
        (1e-3 * size).max(0.5)
    };
    Ok(least - room..most + room)
}

pub struct Axis {
    pub title: String,
    pub range: Range<f64>,
    /// The names of the bands from 0 to 1, from 1 to 2 and so on, in place of numbers.
    pub bands: Option<Vec<String>>,
}

impl Axis {
    pub fn of(title: impl Into<String>, range: Range<f64>) -> Self {
        Self { title: title.into(), range, bands: None }
    }

    pub fn banded(title: impl Into<String>, bands: Vec<String>) -> Self {
        Self { title: title.into(), range: 0.0..bands.len() as f64, bands: Some(bands) }
    }

    /// `count` evenly spaced values, from end to end.
    pub fn samples(&self, count: usize) -> impl Iterator<Item = f64> + Clone + use<> {
        let Range { start, end } = self.range;
        (0..count).map(move |k| start + (end - start) * k as f64 / (count - 1) as f64)
    }
}

pub struct Frame {
    pub title: String,
    pub subtitle: String,
    pub axes: [Axis; 2],
}

#[derive(Clone, Copy)]
pub enum Stroke {
    Solid,
    Dashed,
}

/// What the legend can explain.
#[derive(Clone, Copy)]
pub enum Symbol {
    Mark(usize),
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
}

pub fn draw(frame: &Frame, body: impl FnOnce(&mut Canvas<'_, '_>) -> Result<()>) -> Result<String> {
    let (mut svg, fine) = (String::new(), (fine(SIZE.0), fine(SIZE.1)));
    {
        let root = SVGBackend::with_string(&mut svg, fine).into_drawing_area();
        root.fill(&WHITE)?;
        let mut canvas = Canvas::new(&root, frame)?;
        body(&mut canvas)?;
        canvas.finish(frame)?;
        root.present()?;
    }
    let size = |(width, height): (i64, i64)| format!(r#"width="{width}" height="{height}""#);
    Ok(svg.replacen(
        &size((fine.0.into(), fine.1.into())),
        &size((SIZE.0.into(), SIZE.1.into())),
        1,
    ))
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

/// At most so many characters, all of which XML allows. plotters escapes the rest.
fn fitted(text: &str, longest: usize) -> String {
    let kept =
        text.chars().take(if text.chars().count() > longest { longest - 1 } else { longest });
    let allowed = kept.map(|c| {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { c }
    });
    allowed.chain((text.chars().count() > longest).then_some('…')).collect()
}

fn tick(value: &f64, range: &Range<f64>) -> String {
    let (width, size) = (range.end - range.start, range.start.abs().max(range.end.abs()));
    let digits = 6.max((size / width).log10() as usize + 3);
    format!("{:.digits$}", gpoint::GPoint(if value.abs() < 1e-9 * width { 0.0 } else { *value }))
}

impl<'a, 'b> Canvas<'a, 'b> {
    fn new(
        root: &'a DrawingArea<SVGBackend<'b>, Shift>,
        Frame { axes: [x, y], .. }: &Frame,
    ) -> Result<Self> {
        let mut chart = ChartBuilder::on(root)
            .margin_top(fine(68))
            .margin_right(fine(LEGEND_WIDTH))
            .x_label_area_size(fine(58))
            .y_label_area_size(fine(if y.bands.is_some() { 120 } else { 92 }))
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        let count = |axis: &Axis| match axis.bands {
            Some(_) => 0,
            None if tick(&axis.range.end, &axis.range).len() > 10 => 4,
            None => 8,
        };
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(pen(0.8))
            .set_all_tick_mark_size(fine(4))
            .label_style(font(12.0, INK, HPos::Center))
            .x_labels(count(x))
            .y_labels(count(y))
            .x_label_formatter(&|value| tick(value, &x.range))
            .y_label_formatter(&|value| tick(value, &y.range))
            .draw()?;
        Ok(Self { root, plot: chart.plotting_area().clone(), legend: Vec::new() })
    }

    fn finish(self, Frame { title, subtitle, axes: [x, y] }: &Frame) -> Result<()> {
        let (across, down) = self.plot.get_pixel_range();
        let write = |text: &str, longest, at, style: TextStyle<'_>| {
            self.root.draw(&Text::new(fitted(text, longest), at, style))
        };
        self.outline([(across.start, down.start), (across.end, down.end)], pen(0.8))?;
        write(title, 70, (across.start, 24 * FINE), font(17.0, INK, HPos::Left))?;
        write(subtitle, 115, (across.start, 48 * FINE), font(12.0, FAINT_INK, HPos::Left))?;
        write(
            &x.title,
            70,
            (across.start.midpoint(across.end), down.end + 42 * FINE),
            font(13.0, INK, HPos::Center),
        )?;
        let upright = font(13.0, INK, HPos::Center).transform(FontTransform::Rotate270);
        write(&y.title, 60, (20 * FINE, down.start.midpoint(down.end)), upright)?;

        let named = |axis: &Axis, most: usize| {
            let bands = axis.bands.clone().unwrap_or_default();
            let step = bands.len().div_ceil(most).max(1);
            bands
                .into_iter()
                .enumerate()
                .step_by(step)
                .map(|(band, name)| (band as f64 + 0.5, name))
        };
        for (middle, name) in named(x, 12) {
            write(
                &name,
                9,
                (self.pixel((middle, 0.0)).0, down.end + 14 * FINE),
                font(12.0, INK, HPos::Center),
            )?;
        }
        for (middle, name) in named(y, MAX_CLASSES) {
            write(
                &name,
                12,
                (across.start - 7 * FINE, self.pixel((0.0, middle)).1),
                font(12.0, INK, HPos::Right),
            )?;
        }

        let pitch = (22 * FINE).min((SIZE.1 * FINE - down.start) / (self.legend.len() as i32 + 1));
        for (k, (symbol, text)) in (0..).zip(&self.legend) {
            let at = (across.end + 28 * FINE, down.start + 10 * FINE + k * pitch);
            self.symbol(*symbol, at, 4.5)?;
            write(text, 22, (at.0 + 20 * FINE, at.1), font(12.0, INK, HPos::Left))?;
        }
        Ok(())
    }

    fn pixel(&self, point: Point) -> (i32, i32) {
        self.plot.map_coordinate(&point)
    }

    fn symbol(&self, symbol: Symbol, (x, y): (i32, i32), radius: f64) -> Result<()> {
        let (radius, (wide, high)) = (radius * f64::from(FINE), (12 * FINE, 7 * FINE));
        match symbol {
            Symbol::Mark(class) => {
                let (corners, turn, stretch) = SHAPES[class % SHAPES.len()];
                let corner = |k: i32| {
                    let (sin, cos) =
                        (turn + 360.0 * f64::from(k) / f64::from(corners)).to_radians().sin_cos();
                    (x + (stretch * radius * cos) as i32, y + (stretch * radius * sin) as i32)
                };
                self.root.draw(&Polygon::new(
                    Vec::from_iter((0..corners).map(corner)),
                    colour(class).mix(0.9).filled(),
                ))?;
            }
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
    pub fn scatter(&self, marks: &[(Symbol, Point)]) -> Result<()> {
        let radius = (22.0 / (marks.len() as f64).powf(0.3)).clamp(1.8, 5.0);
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

    pub fn label(&self, text: &str, at: Point, colour: RGBColor) -> Result<()> {
        Ok(self.plot.draw(&Text::new(fitted(text, 10), at, font(11.0, colour, HPos::Center)))?)
    }
}
