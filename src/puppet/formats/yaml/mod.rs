//! YAML as Puppet Server reads it: JRuby's Psych, with aliases allowed and no classes but symbols.
//!
//! The server's parser is SnakeYAML, of which Rust has no port. Its grammar is nearly that of
//! libyaml, so a port of libyaml reads the text, and two modules make up the difference: [`respell`]
//! for what only the server accepts, and [`strict`] for what only the server refuses.

mod respell;
mod scalar;
mod strict;

use std::rc::Rc;

use foldhash::HashMap;
use libyaml_safer::{Encoding, ErrorKind, Event, EventData, Mark, Parser, ScalarStyle};

use self::strict::Strict;
use super::document::{Document, Node, Nodes, Refusal, Value, check_depth, position_after};
use crate::puppet::layout::PuppetVersion;
use crate::puppet::outline::HOLE;
use crate::puppet::syntax::Position;

/// How many bytes may be parsed again after respellings, beyond a few times the file's own size.
const RESPELLING_BUDGET: usize = 4 << 20;
const STRING_TAG: &str = "tag:yaml.org,2002:str";
const RUBY_OBJECT: &str = "this tag asks for a Ruby object, which Puppet does not load";

/// The first document of a file. Puppet reads no other.
pub(crate) fn read(bytes: &[u8], puppet: PuppetVersion) -> Result<Document, Refusal> {
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = bytes {
        return Err(Refusal::Invalid(Position::START, "it is UTF-16; save it as UTF-8".to_owned()));
    }
    let (mut text, mut respelt) = respell::decode(bytes, puppet);
    let (mut budget, mut may_rename) = (RESPELLING_BUDGET + 4 * text.len(), true);
    loop {
        let stop = match parse(&text, puppet, may_rename) {
            Ok(Document { root, unportable }) => {
                let on_c_ruby = respelt.map(|(at, why)| {
                    (at, format!("Puppet Server reads this, but `puppet apply` does not: {why}"))
                });
                return Ok(Document { root, unportable: on_c_ruby.or(unportable) });
            }
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(stop) => stop,
        };
        let renamed = std::mem::take(&mut may_rename).then(|| respell::anchors(&mut text, puppet));
        let (at, why) = match (renamed.flatten(), stop) {
            (Some(renamed), _) => renamed,
            (None, Stop::Syntax(error)) => respell::at_error(&mut text, &error, puppet)
                .ok_or_else(|| describe(&error, &text))?,
            _ => continue,
        };
        respelt.get_or_insert((at, why));
        let too_often = || Refusal::Limit(at, format!("it has too many places where {why}"));
        budget = budget.checked_sub(text.len()).ok_or_else(too_often)?;
    }
}

/// Why one attempt to parse the text ended.
enum Stop {
    Refused(Refusal),
    Syntax(libyaml_safer::Error),
    /// The server reads a longer name for some anchor than libyaml has.
    LongAnchor,
}

fn parse(text: &str, puppet: PuppetVersion, checks_anchors: bool) -> Result<Document, Stop> {
    let mut parser = Parser::new();
    // The server decodes this far ahead, and never sees what lies further after the first document.
    parser.set_input(std::io::BufReader::with_capacity(1024, text.as_bytes()));
    parser.set_encoding(Encoding::Utf8);
    let (mut builder, mut strict) = (Builder::default(), Strict::new(text, puppet));
    loop {
        let event = parser.parse().map_err(Stop::Syntax)?;
        if checks_anchors && respell::has_long_anchor(text, &event, puppet) {
            return Err(Stop::LongAnchor);
        }
        strict.check(&event).map_err(Stop::Refused)?;
        if let EventData::DocumentEnd { .. } | EventData::StreamEnd = event.data {
            let root = builder.finish().map_err(Stop::Refused)?;
            return Ok(Document { root, unportable: strict.on_next_version });
        }
        builder.take(event).map_err(Stop::Refused)?;
    }
}

fn position(mark: Mark) -> Position {
    let from_one = |number: u64| u32::try_from(number + 1).unwrap_or(u32::MAX);
    Position { line: from_one(mark.line), column: from_one(mark.column) }
}

fn position_at(text: &str, offset: usize) -> Position {
    position_after(Position::START, &text.as_bytes()[..offset.min(text.len())])
}

#[cold]
fn describe(error: &libyaml_safer::Error, text: &str) -> Refusal {
    let Some(mark) = error.problem_mark().filter(|_| error.kind() != ErrorKind::Reader) else {
        // The parser does not say where the character that it refuses lies.
        let is_refused = |(_, c): &(_, char)| {
            c.is_control() && !"\t\n\r\u{85}".contains(*c) || matches!(c, '\u{FFFE}' | '\u{FFFF}')
        };
        let (offset, c) = text.char_indices().find(is_refused).unwrap_or_default();
        let message = format!("the control character U+{:04X} is not allowed", u32::from(c));
        return Refusal::Invalid(position_at(text, offset), message);
    };
    let mut at = position(mark);
    let mut message = error.problem().to_owned();
    if let (Some(context), Some(start)) = (error.context(), error.context_mark().map(position)) {
        message = format!("{message} {context}");
        // What was left open is of more use than the end of the file.
        if mark.index >= text.len() as u64 && start.line < at.line {
            at = start;
        } else if start.line != at.line {
            message = format!("{message} that starts on line {}", start.line);
        }
    }
    if text.as_bytes().get(mark.index as usize) == Some(&b'\t') {
        message.push_str("; indent with spaces, not tabs");
    }
    // What follows such a space on one line is often refused only on the next.
    let first = error.context_mark().map_or(mark.line, |it| it.line).saturating_sub(1);
    let mut lines = (0..=mark.line).zip(text.lines()).skip(first as usize);
    if let Some((number, _)) = lines.find(|(_, line)| line.contains('\u{A0}')) {
        let number = number + 1;
        message += &format!("; the no-break space (U+00A0) on line {number} is no space to YAML");
    }
    Refusal::Invalid(at, message)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    List,
    Map,
    /// A list of pairs with the tag `omap`, which Ruby reads as a hash.
    Pairs,
}

/// A list or hash whose end has not come yet.
struct Open {
    shape: Shape,
    anchor: Option<String>,
    position: Position,
    children: Vec<Rc<Node>>,
}

/// The key and the value that Ruby takes from a member of an `omap`.
fn pair(member: &Node) -> Option<[Rc<Node>; 2]> {
    let (Value::Map(children) | Value::List(children)) = &member.value else { return None };
    Some([children.first()?, children.last()?].map(Rc::clone))
}

#[derive(Default)]
struct Builder {
    nodes: Nodes,
    root: Option<Rc<Node>>,
    open: Vec<Open>,
    /// `None` while the value is still open.
    anchors: HashMap<String, Option<Rc<Node>>>,
}

impl Builder {
    fn take(&mut self, event: Event) -> Result<(), Refusal> {
        let (at, end) = (position(event.start_mark), position(event.end_mark));
        let node = match event.data {
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let value = self.scalar(value, tag.as_deref(), style);
                let value = value.map_err(|message| Refusal::Invalid(at, message))?;
                let length = if at.line == end.line { end.column - at.column } else { 1 };
                let node = self.nodes.add(value, at, length)?;
                if let Some(anchor) = anchor {
                    self.anchors.insert(anchor, Some(Rc::clone(&node)));
                }
                node
            }
            EventData::Alias { anchor } => self.alias(&anchor, at)?,
            EventData::SequenceStart { anchor, tag, .. } => {
                let is_pairs = matches!(tag.as_deref(), Some("!omap" | "tag:yaml.org,2002:omap"));
                return self.start(if is_pairs { Shape::Pairs } else { Shape::List }, anchor, at);
            }
            EventData::MappingStart { anchor, tag, .. } => {
                let is_object = |tag: &String| {
                    tag.starts_with("!ruby/object") && !tag.ends_with("Hash")
                        || tag.ends_with(":set")
                };
                if tag.as_ref().is_some_and(is_object) {
                    return Err(Refusal::Invalid(at, RUBY_OBJECT.to_owned()));
                }
                return self.start(Shape::Map, anchor, at);
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                let Some(Open { shape, anchor, position, children }) = self.open.pop() else {
                    return Ok(());
                };
                let value = match shape {
                    Shape::List => Value::List(children),
                    Shape::Map => Value::Map(children),
                    Shape::Pairs => {
                        Value::Map(children.iter().filter_map(|it| pair(it)).flatten().collect())
                    }
                };
                let node = self.nodes.add(value, position, 1)?;
                // A value within it may have taken the anchor's name since.
                if let Some(anchor) = anchor {
                    self.anchors.entry(anchor).or_default().get_or_insert(Rc::clone(&node));
                }
                node
            }
            _ => return Ok(()),
        };
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.root = Some(node),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Rc<Node>, Refusal> {
        self.nodes.check_size()?;
        self.root.map_or_else(|| self.nodes.add(Value::Null, Position::START, 1), Ok)
    }

    fn start(&mut self, shape: Shape, anchor: Option<String>, at: Position) -> Result<(), Refusal> {
        check_depth(self.open.len(), at)?;
        self.anchors.extend(anchor.clone().map(|anchor| (anchor, None)));
        self.open.push(Open { shape, anchor, position: at, children: Vec::with_capacity(8) });
        Ok(())
    }

    fn scalar(&self, text: String, tag: Option<&str>, style: ScalarStyle) -> Result<Value, String> {
        let is_key = self
            .open
            .last()
            .is_some_and(|map| map.shape == Shape::Map && map.children.len() % 2 == 0);
        match tag {
            _ if is_key && text == "<<" && tag != Some(STRING_TAG) => Ok(Value::Merge),
            Some("!ruby/regexp" | "!ruby/range") => Err(RUBY_OBJECT.to_owned()),
            Some("tag:yaml.org,2002:float") if text.parse::<i64>().is_ok() => {
                Ok(Value::Number(text + ".0"))
            }
            // It is not decoded, and so is a string that is not known.
            Some(tag) if tag.ends_with("binary") => Ok(Value::Text(format!("{HOLE}{text}"))),
            Some(tag) if tag.contains("str") => Ok(Value::Text(text)),
            None | Some("!") if style != ScalarStyle::Plain => Ok(Value::Text(text)),
            _ => scalar::unquoted(text),
        }
    }

    fn alias(&mut self, anchor: &str, at: Position) -> Result<Rc<Node>, Refusal> {
        let is_merged =
            |open: &Open| open.children.last().is_some_and(|key| matches!(key.value, Value::Merge));
        let problem = match self.anchors.get(anchor) {
            Some(Some(node)) => return Ok(Rc::clone(node)),
            // Ruby merges the keys that the hash has so far, and those are walked anyway.
            Some(None) if self.open.iter().rev().take(2).any(is_merged) => {
                return self.nodes.add(Value::Map(Vec::new()), at, 1);
            }
            Some(None) => "lies within the value that it names",
            None => "has no anchor before it; quote the text if it is no alias",
        };
        // Its name may be a password that lacks its quotes.
        Err(Refusal::Invalid(at, format!("this alias {problem}")))
    }
}
