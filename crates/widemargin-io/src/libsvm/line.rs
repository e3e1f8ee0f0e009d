//! Parses one line of LIBSVM text.

use widemargin_core::memory;

use crate::error::excerpt;
use crate::number::parse_finite;
use crate::{Cause, MAX_INDEX};

/// Parses a line's `(index, value)` pairs into `items`, sorted by the index as written.
///
/// Returns `None` for a blank line or a comment, and otherwise the row's label, if it has one.
pub(super) fn parse(
    text: &[u8],
    items: &mut Vec<(u32, f64)>,
) -> Result<Option<Option<f64>>, Cause> {
    let data = text.split(|&byte| byte == b'#').next().unwrap_or_default();
    let mut tokens =
        data.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty()).peekable();
    if tokens.peek().is_none() {
        return Ok(None);
    }
    let label = tokens.next_if(|token| !token.contains(&b':') || has_separator(token));
    let label = label.map(parse_label).transpose()?;

    items.clear();
    while let Some(token) = tokens.next() {
        // Values that are written to a fixed width have spaces after the colon.
        let value = tokens.next_if(|next| token.ends_with(b":") && !next.contains(&b':'));
        memory::reserve(items, 1)?;
        items.extend(parse_item(token, value)?);
    }
    if !items.is_sorted_by(|a, b| a.0 < b.0) {
        items.sort_unstable_by_key(|&(index, _)| index);
        if let Some(pair) = items.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Cause::RepeatedIndex(pair[0].0));
        }
    }
    Ok(Some(label))
}

fn parse_label(token: &[u8]) -> Result<f64, Cause> {
    let cause = if has_separator(token) { Cause::SeveralLabels } else { Cause::Label };
    parse_finite(token).ok_or_else(|| cause(excerpt(token)))
}

/// Parses `index:value`, where the value may be the `next` token. Returns `None` for a query id, which groups rows
/// for ranking and is not a feature.
fn parse_item(token: &[u8], next: Option<&[u8]>) -> Result<Option<(u32, f64)>, Cause> {
    let refuse = |cause: fn(String) -> Cause| {
        Err(cause(excerpt(token) + &next.map(excerpt).unwrap_or_default()))
    };
    let Some(colon) = token.iter().position(|&byte| byte == b':') else {
        return refuse(Cause::MissingColon);
    };
    let index = &token[..colon];
    let value = next.filter(|_| colon + 1 == token.len()).unwrap_or(&token[colon + 1..]);
    let value = match parse_finite(value) {
        Some(value) => value,
        None if value.is_empty() => return refuse(Cause::MissingValue),
        None if has_separator(value) => return refuse(Cause::Comma),
        None => return refuse(Cause::Value),
    };
    if index.eq_ignore_ascii_case(b"qid") {
        return Ok(None);
    }
    let digits = index.strip_prefix(b"+").unwrap_or(index);
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return refuse(Cause::Index);
    }
    let index = digits
        .iter()
        .fold(0_u32, |index, digit| index.saturating_mul(10).saturating_add((digit - b'0').into()));
    if index > MAX_INDEX { refuse(Cause::HugeIndex) } else { Ok(Some((index, value))) }
}

fn has_separator(token: &[u8]) -> bool {
    token.iter().any(|byte| b",;".contains(byte))
}
