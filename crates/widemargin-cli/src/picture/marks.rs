//! A colour and a shape for each class.

use plotters::style::RGBColor;

/// The first six are Okabe and Ito's, which every common kind of colour blindness can tell apart.
/// Each later one is as distinct as possible from those before it, also under red-green blindness,
/// and most distinct from those that share its shape.
const COLOURS: [u32; 30] = [
    0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0xd55e00, 0x56b4e9, 0x771144, 0x4411aa, 0x00dd99,
    0x8877ff, 0xff88ff, 0x005500, 0x334466, 0x776633, 0xddbbcc, 0xcc2255, 0x992200, 0x990088,
    0x7744cc, 0xbbcc00, 0xbb44bb, 0x99aa55, 0x887799, 0x44ddee, 0x778800, 0x44bbaa, 0x664433,
    0x4466ee, 0xaaaaff, 0x0044bb,
];
/// Up to this many classes each have a colour of their own.
pub const MAX_DRAWN_CLASSES: usize = COLOURS.len();
/// Each shape's number of corners, its rotation in degrees, and the radii that the corners cycle through.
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
    let [_, red, green, blue] = COLOURS[class % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

/// The corners of a class's shape around the origin, with about the area of a circle of this radius.
pub fn corners(class: usize, radius: f64) -> impl Iterator<Item = (f64, f64)> {
    let (corners, rotation, radii) = SHAPES[class % SHAPES.len()];
    (0..corners).zip(radii.iter().cycle()).map(move |(k, stretch)| {
        let (sin, cos) = (rotation + 360.0 * k as f64 / corners as f64).to_radians().sin_cos();
        (stretch * radius * cos, stretch * radius * sin)
    })
}
