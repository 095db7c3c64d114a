//! The common reasons for which Ruby refuses a regular expression, and with it the whole file.
//!
//! This is no full parser. It reports only what is surely wrong, and stops checking at a construct
//! that it does not know.

use std::str::Chars;

/// Why checking stops early.
enum Halt {
    Wrong(&'static str),
    Unknown,
}

use Halt::{Unknown, Wrong};

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// Checks the text between the slashes. An error completes "this regular expression ...".
pub(crate) fn check(pattern: &str) -> Result<(), &'static str> {
    match (Pattern { rest: pattern.chars(), back_reference: 0 }).check() {
        Err(Wrong(reason)) => Err(reason),
        Ok(()) | Err(Unknown) => Ok(()),
    }
}

/// What a repeat operator would apply to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeated {
    Nothing,
    Character,
    Other,
}

/// What an escape, or an item of a character class, stands for.
#[derive(Clone, Copy)]
enum Item {
    Character(char),
    /// Such as `\d`.
    Set,
    Other,
}

struct Pattern<'a> {
    rest: Chars<'a>,
    /// The highest of `\1` to `\9` so far.
    back_reference: u32,
}

impl Pattern<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.as_str().strip_prefix(prefix);
        rest.map(|rest| self.rest = rest.chars()).is_some()
    }

    /// Takes up to `most` ASCII characters that pass a test.
    fn take(&mut self, most: usize, test: impl Fn(&u8) -> bool) -> &str {
        let text = self.rest.as_str();
        let (taken, rest) = text.split_at(text.bytes().take(most).take_while(test).count());
        self.rest = rest.chars();
        taken
    }

    fn check(mut self) -> Result<(), Halt> {
        let (mut depth, mut groups) = (0_u32, 0_u32);
        let mut look_behind_depth = None;
        let mut target = Repeated::Nothing;
        while let Some(character) = self.rest.next() {
            target = match character {
                '(' if self.eat("?") => {
                    if self.eat("<=") || self.eat("<!") {
                        look_behind_depth.get_or_insert(depth);
                    } else if self.eat("<") {
                        let name = self.take(usize::MAX, |&byte| super::words::is_word(byte));
                        if name.is_empty() || !self.eat(">") {
                            return Err(Unknown);
                        }
                        groups += 1;
                    } else if !self.options()? {
                        target = Repeated::Nothing;
                        continue;
                    }
                    depth += 1;
                    Repeated::Nothing
                }
                '(' => {
                    depth += 1;
                    groups += 1;
                    Repeated::Nothing
                }
                ')' => {
                    depth = depth
                        .checked_sub(1)
                        .ok_or(Wrong("has a `)` with no `(`; write `\\)` to match one"))?;
                    look_behind_depth.take_if(|opened| *opened == depth);
                    Repeated::Other
                }
                '|' => Repeated::Nothing,
                '*' | '+' | '?' if target == Repeated::Nothing => return Err(NOTHING_TO_REPEAT),
                '*' | '+' | '?' if target == Repeated::Character && look_behind_depth.is_some() => {
                    // `{0}` could still remove it.
                    let removable = self.rest.as_str().contains('{');
                    return Err(if removable {
                        Unknown
                    } else {
                        Wrong("repeats inside a look-behind, whose length must be fixed")
                    });
                }
                '{' if self.is_count()? && target == Repeated::Nothing => {
                    return Err(NOTHING_TO_REPEAT);
                }

                '*' | '+' | '?' | '^' | '$' | '{' | '}' => Repeated::Other,
                '[' => self.class().map(|()| Repeated::Character)?,
                '\\' => match self.escape(false)? {
                    Item::Other => Repeated::Other,
                    _ => Repeated::Character,
                },
                _ => Repeated::Character,
            };
        }
        if depth > 0 {
            return Err(Wrong("has a `(` with no `)`; write `\\(` to match one"));
        }
        if self.back_reference > groups {
            return Err(Wrong("refers back to a group that it does not have"));
        }
        Ok(())
    }

    /// Reads what follows `(?`, and says whether it opens a group, as `(?i)` does not.
    fn options(&mut self) -> Result<bool, Halt> {
        let flags = self.take(usize::MAX, |byte| b"imadu-".contains(byte)).len();
        match self.rest.next() {
            Some(':') => Ok(true),
            Some('=' | '!' | '>' | '~') if flags == 0 => Ok(true),
            Some(')') if flags > 0 => Ok(false),
            Some('x' | '#' | '\'' | '(' | '^' | '\\') => Err(Unknown),
            _ => Err(Wrong("has an unknown option after `(?`")),
        }
    }

    /// Whether the `{` just read opens `{1}`, `{1,}`, `{,2}` or `{1,2}`.
    fn is_count(&mut self) -> Result<bool, Halt> {
        let least = self.number();
        let most = if self.eat(",") { self.number() } else { least };
        match (least, most, self.eat("}")) {
            (Some(least), Some(most), true) if most < least => {
                Err(Wrong("has a count whose larger number comes first"))
            }
            (least, most, closed) => Ok(closed && least.or(most).is_some()),
        }
    }

    fn number(&mut self) -> Option<u32> {
        self.take(usize::MAX, u8::is_ascii_digit).parse().ok()
    }

    /// Reads a character class after its `[`.
    fn class(&mut self) -> Result<(), Halt> {
        let mut depth = 1_u32;
        let mut last = self.class_start();
        let mut range_from = None;
        while depth > 0 {
            let character =
                self.rest.next().ok_or(Wrong("has a `[` with no `]`; write `\\[` to match one"))?;
            let item = match character {
                ']' => {
                    depth -= 1;
                    Item::Other
                }
                '[' if self.eat(":") => {
                    self.eat("^");
                    let known = POSIX_CLASSES.contains(&self.take(12, u8::is_ascii_alphanumeric));
                    match (self.eat(":]"), known) {
                        (true, true) => Item::Set,
                        (true, false) => return Err(Wrong("has an unknown `[:class:]`")),
                        (false, _) => return Err(Unknown),
                    }
                }
                '[' => {
                    depth += 1;
                    range_from = None;
                    self.class_start()
                }
                '-' if range_from.is_none() => {
                    if let Item::Character(from) = last {
                        range_from = Some(from);
                        continue;
                    }
                    if matches!(last, Item::Set) && !self.rest.as_str().starts_with([']', '&']) {
                        return Err(Wrong(
                            "has a range that starts at a class; write `\\-` to match a hyphen",
                        ));
                    }
                    // It may be a character that starts a range, or end one that is not known.
                    if self.rest.as_str().starts_with('-') {
                        return Err(Unknown);
                    }
                    Item::Other
                }
                '&' if self.eat("&") => Item::Other,
                '\\' => self.escape(true)?,
                _ => Item::Character(character),
            };
            last = match (range_from.take(), item) {
                (Some(from), Item::Character(to)) if to < from => {
                    return Err(Wrong(
                        "has a range that runs backwards; write `\\-` to match a hyphen",
                    ));
                }
                (Some(_), Item::Set) => {
                    return Err(Wrong(
                        "has a range that ends in a class; write `\\-` to match a hyphen",
                    ));
                }
                (Some(_), _) => Item::Other,
                (None, item) => item,
            };
        }
        Ok(())
    }

    /// A `]` that comes first in a class is a character.
    fn class_start(&mut self) -> Item {
        self.eat("^");
        if self.eat("]") { Item::Character(']') } else { Item::Other }
    }

    /// Reads an escape after its backslash.
    fn escape(&mut self, in_class: bool) -> Result<Item, Halt> {
        Ok(match self.rest.next().ok_or(Unknown)? {
            'd' | 'D' | 'w' | 'W' | 's' | 'S' | 'h' | 'H' => Item::Set,
            'x' if self.take(2, u8::is_ascii_hexdigit).is_empty() => {
                return Err(Wrong("has a `\\x` with no hexadecimal digit"));
            }
            'u' if self.rest.as_str().starts_with('{') => return Err(Unknown),
            'u' if self.take(4, u8::is_ascii_hexdigit).len() < 4 => {
                return Err(Wrong("has a `\\u` without four hexadecimal digits"));
            }
            'c' | 'C' | 'M' | 'k' | 'g' | 'p' | 'P' => return Err(Unknown),
            digit @ '0'..='9' => {
                let more = self.take(usize::MAX, u8::is_ascii_digit).len();
                if more > 0 && in_class {
                    return Err(Unknown);
                } else if more == 0 && !in_class {
                    self.back_reference = self.back_reference.max(u32::from(digit as u8 - b'0'));
                }
                Item::Other
            }
            letter if letter.is_ascii_alphabetic() || !letter.is_ascii() => Item::Other,
            character => Item::Character(character),
        })
    }
}

const NOTHING_TO_REPEAT: Halt =
    Wrong("has a `*`, `+`, `?` or count with nothing to repeat; write `.*` to match anything");
