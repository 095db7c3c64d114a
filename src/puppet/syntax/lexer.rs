//! Text to tokens, one at a time. The lexer never reads past its current token, so the parser can
//! move it into and out of interpolations.

use super::Dialect;
use super::encoding::{Fault, quote};
use super::epp::Tag;
use super::regex;
use super::text::{self, BAD_CODE_POINT, Break};
use super::token::Token;
use super::words::{self, at, is_blank};

/// How many times its own length a file may be read again. See [`Lexer::may_reread`].
const MAX_REREADING: usize = 4;

pub(super) const TOO_MUCH_REREADING: &str = "heredocs overlap strings, comments or each other past \
    the limit; close each string and comment on the line that opens a heredoc, and do not nest \
    heredocs";
pub(super) const UNCLOSED_DOUBLE_QUOTE: &str =
    "the string that opens here is never closed; add its `\"`";

pub(super) struct Lexer<'a> {
    /// The file, cut off at the end of the heredoc that is being read.
    pub source: &'a str,
    pub dialect: Dialect,
    pub token: Token,
    pub start: usize,
    pub end: usize,
    /// The end of the token before this one.
    pub last_end: usize,
    /// The token before this one. Only `TextStart` and `Heredoc` set it.
    pub before: Token,
    /// Where to go on at the next line break, if the lines after it are the text of heredocs.
    pub jump: Option<usize>,
    rereading_left: usize,
    /// The start of the first string that seems to lack its closing quote, so that it ends at the
    /// opening quote of the next.
    pub runaway_string: Option<usize>,
    /// Why the token is `Bad`.
    pub fault: Option<Fault>,
    /// In an EPP template, the tag that is being read.
    pub tag: Option<Tag>,
}

/// White space and comments.
struct Gap {
    end: usize,
    /// Nothing but blanks precedes the end on its line.
    starts_line: bool,
    /// The line break at which the pending jump was taken.
    jumped_at: Option<usize>,
}

impl<'a> Lexer<'a> {
    /// A lexer before its first token.
    pub(super) fn new(source: &'a str, dialect: Dialect) -> Self {
        Lexer {
            source,
            dialect,
            token: Token::End,
            start: 0,
            end: 0,
            last_end: 0,
            before: Token::End,
            jump: None,
            rereading_left: source.len().max(1 << 16) * MAX_REREADING,
            runaway_string: None,
            fault: None,
            tag: None,
        }
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.source.as_bytes()
    }

    pub(super) fn text(&self) -> &'a str {
        &self.source[self.start..self.end]
    }

    /// Reads the token at `offset`, as if it followed `after`.
    pub(super) fn resume(&mut self, offset: usize, after: Token) {
        self.end = offset;
        self.token = after;
        self.advance();
    }

    /// The source from the start of the next token, and whether that touches this one.
    pub(super) fn peek(&self) -> (&'a [u8], bool) {
        let next = self.gap().end;
        (&self.bytes()[next..], !self.follows_space(next))
    }

    #[inline(always)]
    fn gap(&self) -> Gap {
        let bytes = self.bytes();
        let mut gap = Gap { end: self.end, starts_line: false, jumped_at: None };
        loop {
            match at(bytes, gap.end) {
                b' ' => gap.end = spaces_end(bytes, gap.end + 1),
                b'\n' => {
                    gap.starts_line = true;
                    match self.jump {
                        Some(target) if gap.jumped_at.is_none() => {
                            gap.jumped_at = Some(gap.end);
                            gap.end = target;
                        }
                        _ => gap.end += 1,
                    }
                }
                b'#' => {
                    let rest = &bytes[gap.end..];
                    gap.end += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                }
                b'\t' | b'\r' => gap.end += 1,
                b'/' | 0x80.. => match self.rare_gap(gap.end) {
                    Some(length) => {
                        gap.starts_line &= bytes[gap.end] != b'/';
                        gap.end += length;
                    }
                    None => return gap,
                },
                _ => return gap,
            }
        }
    }

    /// The length of a block comment, or of a blank from beyond ASCII.
    #[cold]
    fn rare_gap(&self, start: usize) -> Option<usize> {
        let rest = &self.source[start..];
        match rest.strip_prefix("/*") {
            Some(comment) => comment.find("*/").map(|length| length + 4),
            None => rest.chars().next().filter(|&first| is_blank(first)).map(char::len_utf8),
        }
    }

    /// Whether `length` more bytes may be read a second time. Puppet reads some text twice: a
    /// heredoc that opens inside an interpolation, and what follows a heredoc when a string or
    /// comment runs over it from the opening line. A file full of those would take quadratic time.
    pub(super) fn may_reread(&mut self, length: usize) -> bool {
        self.rereading_left.checked_sub(length).map(|left| self.rereading_left = left).is_some()
    }

    #[cold]
    fn take_jump(&mut self, from: usize) -> bool {
        let back = self.jump.take().map_or(0, |target| from.saturating_sub(target));
        self.may_reread(back)
    }

    /// Gives the token of a string. One that spans lines, and whose end touches more text, has
    /// probably lost its closing quote, and is remembered for the error that will follow.
    #[inline]
    pub(super) fn string_ends(&mut self, start: usize, end: usize) -> (Token, usize) {
        let next = at(self.bytes(), end);
        if (words::is_word(next) || matches!(next, b'/' | b'$'))
            && self.source.get(start..end).is_some_and(|text| text.contains('\n'))
        {
            self.runaway_string.get_or_insert(start);
        }
        (Token::Text, end)
    }

    fn follows_space(&self, offset: usize) -> bool {
        let last = self.source[..offset].chars().next_back();
        last.is_none_or(|last| is_blank(last) || last == '\n' || last == '\r')
    }

    /// Moves to the next token.
    pub(super) fn advance(&mut self) {
        let gap = self.gap();
        self.last_end = self.end;
        self.start = gap.end;
        (self.token, self.end) = match gap.jumped_at {
            Some(from) if !self.take_jump(from) => self.refuse(TOO_MUCH_REREADING),
            _ => self.scan(gap.starts_line),
        };
    }

    /// The token at `self.start` and its end, while `self.token` is still the one before.
    #[inline(always)]
    fn scan(&mut self, starts_line: bool) -> (Token, usize) {
        let (bytes, start) = (self.bytes(), self.start);
        let Some(&first) = bytes.get(start) else { return (Token::End, start) };
        let second = || at(bytes, start + 1);
        let third = || at(bytes, start + 2);
        let (token, length) = match first {
            b'a'..=b'z' | b'_' => return self.bare_word(start),
            b'A'..=b'Z' => return self.type_name(start),
            b'$' => return (Token::Variable, words::variable_end(bytes, start + 1)),
            b'0'..=b'9' => return self.number(),
            b'\'' => return self.single_quoted(),
            b'"' => return self.double_quoted(),
            b'/' => return self.slash(),
            b':' if second() != b':' => (Token::Colon, 1),
            b':' => match third() {
                b'a'..=b'z' | b'_' => return self.bare_word(start + 2),
                b'A'..=b'Z' => return self.type_name(start + 2),
                _ => return self.refuse("a name must follow `::`"),
            },
            b',' => (Token::Comma, 1),
            b'{' if self.token == Token::Question => (Token::OpenSelector, 1),
            b'{' => (Token::OpenBrace, 1),
            b'}' => (Token::CloseBrace, 1),
            b'[' if self.follows_space(start) => (Token::OpenList, 1),
            b'[' => (Token::OpenBracket, 1),
            b']' => (Token::CloseBracket, 1),
            b'(' if starts_line => (Token::OpenGroup, 1),
            b'(' => (Token::OpenParen, 1),
            b')' => (Token::CloseParen, 1),
            b'=' => match second() {
                b'>' => (Token::Arrow, 2),
                b'=' => (Token::Equal, 2),
                b'~' => (Token::Match, 2),
                _ => (Token::Assign, 1),
            },
            b'!' => match second() {
                b'=' => (Token::NotEqual, 2),
                b'~' => (Token::Match, 2),
                _ => (Token::Not, 1),
            },
            b'+' => match second() {
                b'=' => (Token::Amend, 2),
                b'>' => (Token::AppendArrow, 2),
                _ => (Token::Plus, 1),
            },
            b'-' => match second() {
                b'=' => (Token::Amend, 2),
                b'>' => (Token::Edge, 2),
                b'%' if third() == b'>' && self.tag.is_some() => return self.close_tag(),
                _ => (Token::Minus, 1),
            },
            b'<' => match second() {
                b'<' if third() == b'|' => (Token::OpenExported, 3),
                b'<' => (Token::ShiftLeft, 2),
                b'|' => (Token::OpenVirtual, 2),
                b'-' | b'~' => (Token::Edge, 2),
                b'=' => (Token::Order, 2),
                b'%' if self.tag == Some(Tag::Render(start)) => (Token::OpenRender, 3),
                _ => (Token::Order, 1),
            },
            b'>' => match second() {
                b'>' => (Token::ShiftRight, 2),
                b'=' => (Token::Order, 2),
                _ => (Token::Order, 1),
            },
            b'|' => match second() {
                b'>' if third() == b'>' => (Token::CloseExported, 3),
                b'>' => (Token::CloseVirtual, 2),
                _ => (Token::Pipe, 1),
            },
            b'@' if second() == b'(' => {
                self.before = self.token;
                (Token::Heredoc, 2)
            }
            b'@' => (Token::At, 1 + usize::from(second() == b'@')),
            b'~' if second() == b'>' => (Token::Edge, 2),
            b'.' => (Token::Dot, 1),
            b';' => (Token::Semicolon, 1),
            b'?' => (Token::Question, 1),
            b'*' => (Token::Star, 1),
            b'%' if second() == b'>' && self.tag.is_some() => return self.close_tag(),
            b'%' => (Token::Divide, 1),
            _ => return self.stray(),
        };
        (token, start + length)
    }

    #[inline(always)]
    fn bare_word(&self, first_letter: usize) -> (Token, usize) {
        match words::bare_word_end(self.bytes(), first_letter) {
            (end, true) => (Token::of_name(&self.bytes()[self.start..end], self.dialect), end),
            (end, false) => (Token::Word, end),
        }
    }

    #[inline(always)]
    fn type_name(&mut self, first_letter: usize) -> (Token, usize) {
        match words::type_name_end(self.bytes(), first_letter) {
            Some(end) => (Token::TypeName, end),
            None => self.refuse_word("is not a type's name; start each segment with a capital"),
        }
    }

    fn number(&mut self) -> (Token, usize) {
        match words::number_end(self.bytes(), self.start) {
            Ok(end) => (Token::Number, end),
            Err(reason) => self.refuse_word(&format!("{reason}; quote it if it is a string")),
        }
    }

    fn single_quoted(&mut self) -> (Token, usize) {
        match text::single_quoted_end(self.bytes(), self.start + 1) {
            Some(quote) => self.string_ends(self.start, quote + 1),
            None => self.refuse("the string that opens here is never closed; add its `'`"),
        }
    }

    fn double_quoted(&mut self) -> (Token, usize) {
        match text::double_quoted_break(self.bytes(), self.start + 1) {
            Break::Quote(quote) => self.string_ends(self.start, quote + 1),
            Break::Dollar(dollar) => {
                self.before = self.token;
                (Token::TextStart, dollar)
            }
            Break::BadCodePoint(escape) => {
                self.start = escape;
                self.refuse(BAD_CODE_POINT)
            }
            Break::End => self.refuse(UNCLOSED_DOUBLE_QUOTE),
        }
    }

    fn slash(&mut self) -> (Token, usize) {
        let (bytes, start) = (self.bytes(), self.start);
        if at(bytes, start + 1) == b'*' {
            return self.refuse("the comment that opens here is never closed; add its `*/`");
        }
        if !self.token.ends_an_operand()
            && let Some(close) = text::find_unescaped(bytes, start + 1, b'/')
        {
            return match regex::check(&self.source[start + 1..close]) {
                Ok(()) => (Token::Regex, close + 1),
                Err(reason) => self.refuse(&format!("this regular expression {reason}")),
            };
        }
        (Token::Divide, start + 1)
    }

    #[cold]
    fn stray(&mut self) -> (Token, usize) {
        let character = self.source[self.start..].chars().next().unwrap_or_default();
        let fix = match character {
            '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' | '`' => "use a straight quote",
            '&' => "write `and` for `&&`",
            '\u{feff}' => "it is a byte order mark, so delete it",
            '\0' => "the file may be binary or UTF-16, and must be UTF-8",
            _ => "delete it, or quote it",
        };
        let shown = quote(character.encode_utf8(&mut [0; 4]));
        let number = u32::from(character);
        self.refuse(&format!("{shown} (U+{number:04X}) has no meaning outside a string; {fix}"))
    }

    #[cold]
    fn refuse_word(&mut self, reason: &str) -> (Token, usize) {
        let word = &self.source[self.start..words::variable_end(self.bytes(), self.start)];
        self.refuse(&format!("{} {reason}", quote(word)))
    }

    #[cold]
    pub(super) fn refuse(&mut self, message: &str) -> (Token, usize) {
        self.fault = Some(Fault::new(self.start, message));
        (Token::Bad, self.start)
    }
}

/// The end of a run of spaces. Indentation and aligned arrows make long ones, so it reads eight
/// bytes at a time.
#[inline(always)]
fn spaces_end(bytes: &[u8], mut end: usize) -> usize {
    while let Some(chunk) = bytes[end..].first_chunk() {
        let others = u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return end + others.trailing_zeros() as usize / 8;
        }
        end += 8;
    }
    end
}
