//! Estimates the width of text. The viewer chooses the font, so the widths are those of a wide one.

/// Longer text is cut short with an ellipsis.
const MAX_CHARS: usize = 120;

/// The text as it is drawn: cut to [`MAX_CHARS`], with the characters that XML forbids replaced.
/// plotters escapes the others.
pub fn shown(text: &str) -> String {
    let is_long = text.chars().count() > MAX_CHARS;
    let allowed = text.chars().take(MAX_CHARS - usize::from(is_long)).map(|c| {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { c }
    });
    allowed.chain(is_long.then_some('…')).collect()
}

/// An upper bound on the pixels that the [shown] text takes in a font of this size.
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
pub fn wrapped(text: &str, size: f64, max_width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for clause in text.split_inclusive("; ") {
        match lines.last_mut() {
            Some(line) if width(line, size) + width(clause, size) <= max_width => *line += clause,
            _ => lines.push(clause.to_owned()),
        }
    }
    lines
}
