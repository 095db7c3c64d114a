//! The kinds of token.

use super::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// The end of the file, or of a heredoc's text. It also stands for "no token yet".
    End,
    /// What the lexer refuses. The lexer holds the reason.
    Bad,

    /// Lower-case segments: `web::a`.
    Name,
    /// A bare word that is no name, and so a string: `a-b`, `_a`.
    Word,
    TypeName,
    Variable,
    Number,
    Regex,
    /// A quoted string with no interpolation.
    Text,
    /// A double-quoted string up to its first interpolation, where the parser takes over.
    TextStart,
    /// The `@(` alone. The parser reads the rest.
    Heredoc,
    /// The text between a template's tags, with the `<%` after it.
    TemplateText,
    /// `<%=`
    OpenRender,
    /// The `%>` or `-%>` that closes a `<%=`. Those of other tags are no tokens.
    CloseRender,

    And,
    Apply,
    Case,
    Class,
    Default,
    Define,
    Else,
    Elsif,
    False,
    Function,
    If,
    In,
    Inherits,
    Node,
    Or,
    Plan,
    /// `attr` or `private`.
    Reserved,
    True,
    Type,
    Undef,
    Unless,

    OpenBrace,
    /// A `{` after `?`.
    OpenSelector,
    CloseBrace,
    /// A `[` that touches what comes before it, and so may index it.
    OpenBracket,
    /// A `[` after white space.
    OpenList,
    CloseBracket,
    OpenParen,
    /// A `(` that is first on its line, and so never makes a call.
    OpenGroup,
    CloseParen,
    /// `<|`
    OpenVirtual,
    CloseVirtual,
    /// `<<|`
    OpenExported,
    CloseExported,

    Assign,
    /// `+=` or `-=`
    Amend,
    /// `=>`
    Arrow,
    /// `+>`
    AppendArrow,
    /// `->`, `~>`, `<-` or `<~`
    Edge,
    Equal,
    NotEqual,
    /// `<`, `<=`, `>` or `>=`
    Order,
    /// `=~` or `!~`
    Match,
    ShiftLeft,
    ShiftRight,
    Plus,
    Minus,
    Star,
    /// `/` or `%`
    Divide,
    Not,
    /// `@` or `@@`
    At,
    Question,
    Dot,
    Pipe,
    Comma,
    Colon,
    Semicolon,
}

impl Token {
    /// The keyword that a name spells, or else `Name`.
    #[inline]
    pub(super) fn of_name(name: &[u8], dialect: Dialect) -> Token {
        match name {
            b"and" => Token::And,
            b"attr" | b"private" => Token::Reserved,
            b"case" => Token::Case,
            b"class" => Token::Class,
            b"default" => Token::Default,
            b"define" => Token::Define,
            b"else" => Token::Else,
            b"elsif" => Token::Elsif,
            b"false" => Token::False,
            b"function" => Token::Function,
            b"if" => Token::If,
            b"in" => Token::In,
            b"inherits" => Token::Inherits,
            b"node" => Token::Node,
            b"or" => Token::Or,
            b"true" => Token::True,
            b"type" => Token::Type,
            b"undef" => Token::Undef,
            b"unless" => Token::Unless,
            b"apply" if dialect == Dialect::Plan => Token::Apply,
            b"plan" if dialect == Dialect::Plan => Token::Plan,
            _ => Token::Name,
        }
    }

    pub(super) fn is_keyword(self) -> bool {
        (Token::And as u8..=Token::Unless as u8).contains(&(self as u8))
    }

    pub(super) fn starts_an_attribute(self) -> bool {
        matches!(self, Token::Name | Token::Star)
            || self.is_keyword() && !matches!(self, Token::True | Token::False)
    }

    /// Whether a `/` after this token divides. After `}` it does not: a case option may follow.
    pub(super) fn ends_an_operand(self) -> bool {
        use Token::*;
        matches!(self, Name | Word | TypeName | Variable | Number | Regex | Text | True | False)
            || matches!(self, CloseParen | CloseBracket | CloseVirtual | CloseExported)
    }
}
