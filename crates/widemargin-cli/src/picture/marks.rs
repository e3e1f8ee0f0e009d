//! A colour and a shape for each class.

use plotters::style::RGBColor;

/// The first six are Okabe and Ito's, which every common kind of colour blindness can tell apart.
/// Each later one is as distinct as possible from those before it, also under red-green blindness,
/// and most distinct from those that share its shape.
const COLOURS: [RGBColor; 30] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
    RGBColor(119, 17, 68),
    RGBColor(68, 17, 170),
    RGBColor(0, 221, 153),
    RGBColor(136, 119, 255),
    RGBColor(255, 136, 255),
    RGBColor(0, 85, 0),
    RGBColor(51, 68, 102),
    RGBColor(119, 102, 51),
    RGBColor(221, 187, 204),
    RGBColor(204, 34, 85),
    RGBColor(153, 34, 0),
    RGBColor(153, 0, 136),
    RGBColor(119, 68, 204),
    RGBColor(187, 204, 0),
    RGBColor(187, 68, 187),
    RGBColor(153, 170, 85),
    RGBColor(136, 119, 153),
    RGBColor(68, 221, 238),
    RGBColor(119, 136, 0),
    RGBColor(68, 187, 170),
    RGBColor(102, 68, 51),
    RGBColor(68, 102, 238),
    RGBColor(170, 170, 255),
    RGBColor(0, 68, 187),
];
/// Up to this many classes each have a colour of their own.
pub const MAX_DRAWN_CLASSES: usize = COLOURS.len();
/// Each shape's number of corners, its rotation in degrees, and the radii that the corners cycle
/// through.
const SHAPES: [(usize, f64, &[f64]); 8] = [
    (16, 0.0, &[1.0]),
    (3, -90.0, &[1.35]),
    (4, 45.0, &[1.2]),
    (4, 0.0, &[1.3]),
    (3, 90.0, &[1.35]),
    (10, -90.0, &[1.55, 0.7]),
    (12, -15.0, &[1.35, 1.35, 0.55]),
    (12, 30.0, &[1.35, 1.35, 0.55]),
];

pub fn colour(class: usize) -> RGBColor {
    COLOURS[class % COLOURS.len()]
}

/// The corners of a class's shape around the origin, with about the area of a circle of this
/// radius.
pub fn corners(class: usize, radius: f64) -> impl Iterator<Item = (f64, f64)> {
    let (corners, rotation, radii) = SHAPES[class % SHAPES.len()];
    (0..corners).zip(radii.iter().cycle()).map(move |(k, stretch)| {
        let (sin, cos) = (rotation + 360.0 * k as f64 / corners as f64).to_radians().sin_cos();
        (stretch * radius * cos, stretch * radius * sin)
    })
}
