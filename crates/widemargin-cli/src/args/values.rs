//! Parsers for the values that clap does not know, such as powers, ranges and class weights.

use std::time::Duration;

use widemargin::IndexBase;

/// The most values that a range of powers may have.
const MAX_RANGE_LEN: f64 = 200.0;

#[derive(Clone, PartialEq)]
pub enum ClassWeight {
    Balanced,
    /// A label as it was typed, and the factor on its class's C.
    Of(String, f64),
    /// The same from the model of `--like`, so the new rows need not have the label.
    Inherited(String, f64),
}

pub fn class_weight(text: &str) -> Result<ClassWeight, &'static str> {
    if text.trim().eq_ignore_ascii_case("balanced") {
        return Ok(ClassWeight::Balanced);
    }
    let parts = text.rsplit_once(['=', ':']);
    let weight = parts.and_then(|(label, weight)| {
        Some(ClassWeight::Of(label.trim().to_owned(), weight.trim().parse().ok()?))
    });
    weight.ok_or("expected `balanced`, or a label and a weight such as `-1=5`")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0);
    let seconds = seconds.ok_or("expected a number of seconds that is not negative")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub fn search_time(text: &str) -> Result<Duration, &'static str> {
    seconds(text).ok().filter(|time| !time.is_zero()).ok_or("expected a positive number of seconds")
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |it| (it, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| number / whole);
    share
        .filter(|&it| 0.0 < it && it < 1.0)
        .ok_or("expected a share between 0 and 1, such as 0.2 or 20%")
}

pub fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.to_ascii_lowercase().as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character, `tab` or `space`"),
    }
}

pub fn index_base(text: &str) -> Result<IndexBase, &'static str> {
    match text.trim() {
        "0" => Ok(IndexBase::Zero),
        "1" => Ok(IndexBase::One),
        _ => Err("expected 0 or 1"),
    }
}

pub fn number(text: &str) -> Result<f64, &'static str> {
    let raised = power(text).map(|(base, exponent)| base.powf(exponent));
    raised.or_else(|| text.trim().parse().ok()).ok_or("expected a number, such as 0.5 or 2^-1")
}

/// Splits text such as `2^-3` into its base and its exponent.
fn power(text: &str) -> Option<(f64, f64)> {
    let (base, exponent) = text.split_once('^')?;
    base.trim().parse().ok().zip(exponent.trim().parse().ok())
}

/// One item of a list: a number, or every whole power in a range.
#[derive(Clone)]
pub struct Numbers(pub Vec<f64>);

pub fn numbers(text: &str) -> Result<Numbers, &'static str> {
    let Some((first, last)) = text.split_once("..") else {
        return Ok(Numbers(vec![number(text)?]));
    };
    let ((base, from), (_, to)) = (power(first).zip(power(last)))
        .filter(|((a, from), (b, to))| a == b && (0.0..MAX_RANGE_LEN).contains(&(to - from)))
        .ok_or("expected a rising range of at most 200 powers, such as 2^-3..2^4")?;
    Ok(Numbers((0..=(to - from) as i32).map(|step| base.powf(from + f64::from(step))).collect()))
}
