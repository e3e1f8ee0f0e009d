//! How much room text takes. The viewer chooses the font, so widths are those of a wide one.

/// Only text that is longer than this is shortened.
const LONGEST: usize = 120;

/// At most [`LONGEST`] characters, all of which XML allows. plotters escapes the rest.
pub fn shown(text: &str) -> String {
    let is_long = text.chars().count() > LONGEST;
    let allowed = text.chars().take(LONGEST - usize::from(is_long)).map(|c| {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { c }
    });
    allowed.chain(is_long.then_some('…')).collect()
}

/// The most pixels that the [shown] text takes in a font of this size.
pub fn width(text: &str, size: f64) -> f64 {
    let of_char = |c: char| match c {
        ' ' | '.' | ',' | ':' | ';' | 'f' | 'i' | 'j' | 'l' | '-' => 0.37,
        '(' | ')' | 'r' | 't' | '⁰'..='⁻' | '¹' | '²' | '³' => 0.42,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 1.0,
        'a'..='z' | '0'..='9' | '_' => 0.64,
        ..'\u{400}' => 0.84,
        _ => 1.05,
    };
    size * shown(text).chars().map(of_char).sum::<f64>()
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>, size: f64) -> f64 {
    texts.into_iter().map(|text| width(text, size)).fold(0.0, f64::max)
}

/// Breaks the text after semicolons, into lines that fit.
pub fn wrapped(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for clause in text.split_inclusive("; ") {
        match lines.last_mut() {
            Some(line) if width(line, size) + width(clause, size) <= room => *line += clause,
            _ => lines.push(clause.to_owned()),
        }
    }
    lines
}
