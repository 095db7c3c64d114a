//! Rewrites what Puppet Server accepts and libyaml refuses, so that libyaml reads it as the server
//! does. No line moves.

use bstr::ByteSlice;
use foldhash::HashSet;
use libyaml_safer::{Error, Event, EventData};

use super::position_at;
use crate::puppet::layout::PuppetVersion;
use crate::puppet::syntax::Position;

/// A place that was rewritten, and what C Ruby has against it.
pub(super) type Respelt = Option<(Position, &'static str)>;

pub(super) fn decode(bytes: &[u8], puppet: PuppetVersion) -> (String, Respelt) {
    let unmarked = bytes.strip_prefix(b"\xEF\xBB\xBF");
    let bytes = unmarked.unwrap_or(bytes);
    let mut text = bytes.to_str_lossy().into_owned();
    let respelt = match str::from_utf8(bytes) {
        Err(error) => Some((position_at(&text, error.valid_up_to()), "it is not UTF-8")),
        // C Ruby counts the mark as indentation, which does no harm to a comment.
        Ok(_) if unmarked.is_some() && !text.starts_with(['#', '\r', '\n']) => {
            Some((Position::START, "the file starts with a byte order mark"))
        }
        Ok(_) => None,
    };
    // To the server a later mark is ordinary text, and so in version 8 are Unicode's line breaks.
    let is_text =
        |c| c == '\u{FEFF}' || puppet != PuppetVersion::V7 && "\u{85}\u{2028}\u{2029}".contains(c);
    if !text.is_ascii() {
        text = text.replace(is_text, "\u{FFFD}");
    }
    // libyaml's port panics if the text ends within a block scalar's line or after a backslash.
    text.extend((!text.ends_with('\n')).then_some('\n'));
    (if text.contains('!') { part_tags_from_commas(&text) } else { text }, respelt)
}

/// libyaml's port panics on a tag that touches a comma, as in `[!a, b]`, so this puts a space
/// between them. In a string that only looks like one, the space changes no name that we look for.
fn part_tags_from_commas(text: &str) -> String {
    let mut parted = String::with_capacity(text.len());
    let (mut in_tag, mut in_long_tag, mut last) = (false, false, ' ');
    for c in text.chars() {
        match c {
            ',' if std::mem::take(&mut in_tag) => parted.push(' '),
            '!' if !last.is_alphanumeric() => in_tag = true,
            // A tag of the form `!<..>` may hold commas.
            '<' if in_tag => (in_tag, in_long_tag) = (false, true),
            '>' if in_long_tag => (in_tag, in_long_tag) = (true, false),
            ' ' | '\t' | '\r' | '\n' => (in_tag, in_long_tag) = (false, false),
            _ => {}
        }
        parted.push(c);
        last = if in_long_tag || in_tag { ' ' } else { c };
    }
    parted
}

/// The name of the anchor or alias that `text` starts with, as the server reads it.
fn anchor_name(text: &str, puppet: PuppetVersion) -> &str {
    let ends = |c| " \t\r\n,[]{}/.*&".contains(c) || c == ':' && puppet == PuppetVersion::V7;
    text.split(ends).next().unwrap_or(text)
}

pub(super) fn has_long_anchor(text: &str, event: &Event, puppet: PuppetVersion) -> bool {
    let (EventData::Scalar { anchor: Some(name), .. }
    | EventData::SequenceStart { anchor: Some(name), .. }
    | EventData::MappingStart { anchor: Some(name), .. }) = &event.data
    else {
        return false;
    };
    let written = text.get(event.start_mark.index as usize..).and_then(|it| it.split_once('&'));
    written.is_some_and(|(_, rest)| anchor_name(rest, puppet) != name)
}

/// Puts `_` for each character of an anchor, and of its aliases, that libyaml allows in none. This
/// may also change a string that looks like an anchor, so it is tried only when the need is seen.
pub(super) fn anchors(text: &mut String, puppet: PuppetVersion) -> Respelt {
    let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
    let (mut out, mut renamed, mut first) = (String::new(), HashSet::default(), None);
    for part in text.split_inclusive(['&', '*']) {
        let (mut before, name) = (out.chars().rev(), anchor_name(part, puppet));
        let sign = before.next().filter(|_| before.next().is_none_or(|c| " \r\n[{,".contains(c)));
        if sign == Some('&') && name.contains(is_odd) && !name.contains(['"', '\'']) {
            first.get_or_insert(out.len() - 1);
            renamed.insert(name);
        }
        let name = if sign.is_some() && renamed.contains(name) { name } else { "" };
        out.extend([&name.replace(is_odd, "_"), &part[name.len()..]]);
    }
    *text = out;
    Some((position_at(text, first?), "an anchor's name has more than letters, digits, `-` and `_`"))
}

/// Rewrites the place of `error`, unless the server refuses it too.
pub(super) fn at_error(text: &mut String, error: &Error, puppet: PuppetVersion) -> Respelt {
    let mark = error.problem_mark()?;
    let (before, after) = text.split_at_checked(mark.index as usize)?;
    let (at, problem) = (before.len(), error.problem());
    let (range, new, why) = if problem == "found unexpected ':'" {
        let why = "an unquoted value in brackets has a colon before punctuation";
        match after.starts_with(":?") && puppet != PuppetVersion::V7 {
            true => (at..at + 1, "_", why),
            false => (at..at + 1, ": ", why),
        }
    } else if problem.starts_with("found a tab character where an indentation space") {
        // The tab is text if it starts the scalar, and lies to the right of the scalar's key.
        let header = before.get(error.context_mark()?.index as usize..)?;
        let is_first = header.split_once(['\r', '\n'])?.1.trim().is_empty() && mark.column > 0;
        // Where it is no text after all, this character cannot start a token either.
        is_first.then_some((at..at + 1, "`", "a tab starts the text of a block"))?
    } else if problem.contains("Unicode") && before.ends_with(r"\u") {
        (at..at + 1, "2", "an escape is half of a UTF-16 pair")
    } else if problem.contains("unknown directive")
        || after.starts_with("%YAML 1.") && problem.contains("incompatible")
    {
        let start =
            at.checked_sub(mark.column as usize).filter(|it| text.get(*it..=*it) == Some("%"))?;
        let (line, next) = after.split_once('\n')?;
        (!line.starts_with('\t') && next.starts_with("---")).then_some((
            start..start + 1,
            "#",
            "a directive is unknown",
        ))?
    } else {
        return None;
    };
    text.get(range.clone())?;
    text.replace_range(range, new);
    Some((super::position(mark), why))
}
