//! What Ruby makes of a YAML scalar that has no quotes.

use std::ops::RangeInclusive;

use crate::puppet::formats::document::Value;

/// An error says why Puppet refuses the whole file for it.
pub(super) fn unquoted(text: String) -> Result<Value, String> {
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(&text));
    Ok(match text.as_bytes() {
        _ if is_any(&["", "~", "null"]) => Value::Null,
        _ if is_any(&["yes", "true", "on"]) => Value::Boolean(true),
        _ if is_any(&["no", "false", "off"]) => Value::Boolean(false),
        _ if is_any(&[".inf", "-.inf", ".nan"]) => Value::Number(text.replace('.', "")),
        [b':', _, ..] if !text.contains('\n') => Value::Symbol(text),
        [b'0'..=b'9', ..] if is_date(&text).is_some() || is_time(&text).is_some() => {
            return Err("this is read as a date, which Puppet refuses; quote it".to_owned());
        }
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => {
            number(&text).map_or(Value::Text(text), Value::Number)
        }
        _ => Value::Text(text),
    })
}

/// The number in decimal, if it is one. Ruby reads `0644` in base 8, `1,000` as a thousand and
/// `1:30` as an hour and a half in seconds.
fn number(text: &str) -> Option<String> {
    let (sign, text) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (sign, plain) = (sign.trim_start_matches('+'), text.replace([',', '_'], ""));
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if text.starts_with([',', '_', '+', '-']) || plain.starts_with(char::is_alphabetic) {
        return None;
    }
    if let Some((hours, rest)) = plain.split_once(':').filter(|_| !text.contains(',')) {
        let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
        let part =
            |it: &str| it.parse::<u64>().ok().filter(|n| *n < 60 && it.len() < 3 && are_digits(it));
        let total =
            u64::from(hours.parse::<u32>().ok()?) * 3600 + part(minutes)? * 60 + part(seconds)?;
        return Some(format!("{sign}{total}"));
    }
    if let Some((_, fraction)) = text.split_once('.') {
        // An exponent needs its sign.
        let exponent = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_float = !exponent.contains([',', '_'])
            && exponent.get(1..).is_none_or(|it| it.starts_with(['+', '-']));
        return Some(format!("{sign}{:?}", plain.parse::<f64>().ok().filter(|_| is_float)?));
    }
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &plain[2..]),
        [b'0', b'b', ..] => (2, &plain[2..]),
        [b'0', ..] => (8, &*plain),
        _ => {
            return (!plain.is_empty() && are_digits(&plain) && !text.ends_with([',', '_']))
                .then(|| format!("{sign}{plain}"));
        }
    };
    Some(format!(
        "{sign}{}",
        u128::from_str_radix(digits, radix).ok().filter(|_| !digits.contains('+'))?
    ))
}

/// Takes a run of digits of such a length from the start of `text`.
fn digits<'a>(text: &mut &'a str, length: RangeInclusive<usize>) -> Option<&'a str> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    length.contains(&digits.len()).then_some(digits)
}

/// Takes `mark` and then digits.
fn field(text: &mut &str, mark: char, length: RangeInclusive<usize>) -> Option<u32> {
    *text = text.strip_prefix(mark)?;
    digits(text, length)?.parse().ok()
}

fn month_and_day(text: &mut &str) -> Option<(u32, u32)> {
    digits(text, 4..=4)?;
    Some((field(text, '-', 1..=2)?, field(text, '-', 1..=2)?))
}

fn is_date(mut text: &str) -> Option<()> {
    let (month, day) = month_and_day(&mut text)?;
    (text.is_empty() && month <= 12 && day <= 31).then_some(())
}

fn is_time(mut text: &str) -> Option<()> {
    month_and_day(&mut text)?;
    text = text.strip_prefix(['T', 't']).or_else(|| Some(text.strip_prefix(' ')?.trim_start()))?;
    digits(&mut text, 1..=2)?;
    field(&mut text, ':', 2..=2)?;
    field(&mut text, ':', 2..=2)?;
    if let Some(fraction) = text.strip_prefix('.') {
        text = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    let zone = text.trim_start_matches(' ');
    let Some(mut offset) = zone.strip_prefix(['+', '-']) else {
        return matches!(zone, "" | "Z").then_some(());
    };
    let hours = digits(&mut offset, 1..=4)?;
    if hours.len() <= 2 && offset.len() > 1 {
        field(&mut offset, ':', 2..=2)?;
    }
    offset.is_empty().then_some(())
}
