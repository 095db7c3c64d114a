//! Finds what libyaml accepts and Puppet Server refuses, from libyaml's events and their text.

use libyaml_safer::{Event, EventData, MappingStyle, ScalarStyle, SequenceStyle};

use super::position_at;
use crate::puppet::formats::document::Refusal;
use crate::puppet::layout::PuppetVersion::{self, V7, V8};
use crate::puppet::syntax::Position;

/// SnakeYAML's limit for a document.
const MAX_CHARACTERS: usize = 3 << 20;
const BLANKS: [char; 2] = [' ', '\t'];
const TAB: &str = "Puppet Server allows no tab here; remove it, or use spaces";

pub(super) struct Strict<'a> {
    text: &'a str,
    puppet: PuppetVersion,
    has_tab: bool,
    /// Where the last scalar ended.
    checked: usize,
    /// How many brackets are open.
    flow_depth: usize,
    /// For version 7, the first place that only version 8 refuses.
    pub on_next_version: Option<(Position, String)>,
}

impl<'a> Strict<'a> {
    pub(super) fn new(text: &'a str, puppet: PuppetVersion) -> Self {
        let has_tab = text.contains('\t');
        Self { text, puppet, has_tab, checked: 0, flow_depth: 0, on_next_version: None }
    }

    pub(super) fn check(&mut self, event: &Event) -> Result<(), Refusal> {
        let (start, end) = (event.start_mark.index as usize, event.end_mark.index as usize);
        match event.data {
            EventData::SequenceStart { style: SequenceStyle::Flow, .. }
            | EventData::MappingStart { style: MappingStyle::Flow, .. } => self.flow_depth += 1,
            EventData::SequenceEnd | EventData::MappingEnd => {
                self.flow_depth = self.flow_depth.saturating_sub(1);
            }
            EventData::Alias { .. } if self.text.get(end..=end) == Some(":") => {
                self.refuse_in(V8, end, "an alias that is a key needs a space before its colon")?;
            }
            EventData::Scalar { style, .. } => {
                let written = without_properties(self.text.get(start..end).unwrap_or_default());
                if !written.is_empty() {
                    self.check_gap(end - written.len())?;
                    self.check_scalar(style, written, end - written.len())?;
                    // The blanks after a scalar without quotes are read along with it.
                    let rest = &self.text[end..];
                    let blanks = rest.len() - rest.trim_start_matches(BLANKS).len();
                    self.checked = if style == ScalarStyle::Plain { end + blanks } else { end };
                }
            }
            EventData::DocumentEnd { .. } | EventData::StreamEnd => self.check_gap(start)?,
            _ => {}
        }
        // The server tests its limit only before it reads a token.
        if matches!(event.data, EventData::DocumentEnd { .. }) && self.checked > MAX_CHARACTERS {
            let read = self.text.get(..self.checked).unwrap_or_default();
            if let Some((offset, _)) = read.char_indices().nth(MAX_CHARACTERS) {
                return self.refuse(
                    offset,
                    "Puppet Server reads at most 3,145,728 characters; split the file",
                );
            }
        }
        Ok(())
    }

    /// Between two scalars a tab may stand only in a comment.
    fn check_gap(&self, end: usize) -> Result<(), Refusal> {
        let gap = self.text.get(self.checked..end).filter(|_| self.has_tab).unwrap_or_default();
        let tab = lines(gap).find_map(|(at, line)| Some(at + line.split('#').next()?.find('\t')?));
        tab.map_or(Ok(()), |at| self.refuse(self.checked + at, TAB))
    }

    fn check_scalar(
        &mut self,
        style: ScalarStyle,
        written: &str,
        start: usize,
    ) -> Result<(), Refusal> {
        match style {
            ScalarStyle::Plain => {
                let indent = |(at, line): (_, &str)| {
                    line.trim_start_matches(' ')
                        .starts_with('\t')
                        .then(|| Some(at + line.find('\t')?))?
                };
                if let Some(at) = self.has_tab.then(|| lines(written).find_map(indent)).flatten() {
                    return self.refuse(start + at, TAB);
                }
                if self.flow_depth > 0
                    && let Some(at) = written.find('?')
                {
                    self.refuse_in(
                        V7,
                        start + at,
                        "a value in brackets that has a `?` needs quotes",
                    )?;
                }
                if self.flow_depth > 0
                    && written == "-"
                    && self.text[start + 1..].starts_with([',', ']'])
                {
                    self.refuse_in(V8, start, "a lone `-` in brackets needs quotes")?;
                }
            }
            ScalarStyle::DoubleQuoted => {
                let mut bytes = written.bytes().enumerate();
                while let Some((at, _)) = bytes.find(|(_, byte)| *byte == b'\\') {
                    let why = "this escape is unknown; use single quotes, or double the backslash";
                    match bytes.next().map(|(_, byte)| byte) {
                        Some(b'\t') => return self.refuse(start + at + 1, TAB),
                        Some(b'/') => {
                            self.refuse_in(V7, start + at, r"`\/` is no escape; write `/`")?
                        }
                        Some(b'L' | b'P') => self.refuse_in(V8, start + at, why)?,
                        _ => {}
                    }
                }
            }
            ScalarStyle::Literal | ScalarStyle::Folded => {
                let rest = written.trim_start_matches(|c| "|>+-123456789".contains(c));
                let after = rest.trim_start_matches(' ');
                if rest.starts_with('#') {
                    return self.refuse(start, "Puppet Server needs a space before this comment");
                } else if after.starts_with('\t') {
                    return self.refuse(start + written.len() - after.len(), TAB);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn refuse(&self, offset: usize, why: &str) -> Result<(), Refusal> {
        Err(Refusal::Invalid(position_at(self.text, offset), why.to_owned()))
    }

    /// Refuses what only one version of the server does.
    fn refuse_in(
        &mut self,
        version: PuppetVersion,
        offset: usize,
        why: &str,
    ) -> Result<(), Refusal> {
        let message = || format!("on Puppet Server {}, {why}", if version == V7 { 7 } else { 8 });
        if version == self.puppet {
            return self.refuse(offset, &message());
        } else if version == V8 && self.on_next_version.is_none() {
            self.on_next_version = Some((position_at(self.text, offset), message()));
        }
        Ok(())
    }
}

/// Each line of `text`, after its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.split_inclusive(['\r', '\n']);
    lines.scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
}

/// A scalar's text without its anchor and its tag, and the comments that may follow those.
fn without_properties(mut text: &str) -> &str {
    while text.starts_with(['&', '!', '#']) {
        let ends: &[char] =
            if text.starts_with('#') { &['\r', '\n'] } else { &[' ', '\t', '\r', '\n'] };
        text = text.split_once(ends).map_or("", |(_, rest)| rest.trim_ascii_start());
    }
    text
}
