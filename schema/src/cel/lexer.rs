//! Splits an expression into tokens.

use super::syntax::CompileError;
use super::value::Value;

#[derive(Clone)]
pub(super) enum Token<'s> {
    /// A signed integer's digits. Whether they fit depends on the sign before them.
    Digits(u64),
    Literal(Value<'static>),
    Word(&'s str),
    /// A field's name in backticks.
    Quoted(&'s str),
    Symbol(&'s str),
    End,
}

pub(super) struct Lexer<'s> {
    source: &'s str,
    rest: &'s str,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, rest: source }
    }

    /// The next token and its offset.
    pub fn next(&mut self) -> Result<(usize, Token<'s>), CompileError> {
        self.skip_blanks();
        let at = self.source.len() - self.rest.len();
        let token = match self.rest.as_bytes() {
            [] => Ok(Token::End),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'"' | b'\'', ..] => self.string(""),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => self.word(),
            [b'`', ..] => self.quoted(),
            _ => self.symbol(),
        };
        token.map(|token| (at, token)).map_err(|message| CompileError::at(at, message))
    }

    fn skip_blanks(&mut self) {
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace());
            if !self.rest.starts_with("//") {
                return;
            }
            self.take_while(|byte| byte != b'\n');
        }
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'s str {
        let length = self.rest.bytes().take_while(|&byte| wanted(byte)).count();
        self.take(length).unwrap_or_default()
    }

    fn take(&mut self, length: usize) -> Option<&'s str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        // Most tries fail at the first byte, which takes no call to compare.
        self.rest.bytes().next() == text.bytes().next()
            && self.rest.starts_with(text)
            && self.take(text.len()).is_some()
    }

    fn symbol(&mut self) -> Result<Token<'s>, String> {
        let length = match self.rest.as_bytes() {
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
            [first, ..] if b".(),!<>[]{}?:+-*/%".contains(first) => 1,
            _ => {
                return Err(format!(
                    "unexpected {:?}",
                    self.rest.chars().next().unwrap_or_default()
                ));
            }
        };
        Ok(Token::Symbol(self.take(length).unwrap_or_default()))
    }

    fn word(&mut self) -> Result<Token<'s>, String> {
        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_prefix = || ["r", "b", "br"].iter().any(|prefix| word.eq_ignore_ascii_case(prefix));
        Ok(match word {
            _ if self.rest.starts_with(['"', '\'']) && is_prefix() => return self.string(word),
            "true" | "false" => Token::Literal(Value::Bool(word == "true")),
            "null" => Token::Literal(Value::Null),
            "in" => Token::Symbol("in"),
            _ => Token::Word(word),
        })
    }

    fn quoted(&mut self) -> Result<Token<'s>, String> {
        self.take(1);
        let name = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(&byte));
        if name.is_empty() || !self.eat("`") {
            return Err("a name in backticks has only letters, digits, spaces and `_.-/`".into());
        }
        Ok(Token::Quoted(name))
    }

    fn number(&mut self) -> Result<Token<'s>, String> {
        let start = self.rest;
        let radix = if self.eat("0x") { 16 } else { 10 };
        let digits = self.take_while(|byte| char::from(byte).is_digit(radix));
        if radix == 10 && self.fraction_and_exponent() {
            let text = start.get(..start.len() - self.rest.len()).unwrap_or_default();
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            return Ok(Token::Literal(Value::Double(number.ok_or("the number is out of range")?)));
        }
        let number = u64::from_str_radix(digits, radix).or(Err("the number is out of range"))?;
        let unsigned = self.eat("u") || self.eat("U");
        Ok(if unsigned { Token::Literal(Value::Uint(number)) } else { Token::Digits(number) })
    }

    /// Takes whichever of them follow, and says whether any did.
    fn fraction_and_exponent(&mut self) -> bool {
        let before = self.rest.len();
        if let [b'.', b'0'..=b'9', ..] = self.rest.as_bytes() {
            self.take(1);
            self.take_while(|byte| byte.is_ascii_digit());
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            self.rest.as_bytes()
        {
            self.take(2);
            self.take_while(|byte| byte.is_ascii_digit());
        }
        self.rest.len() < before
    }

    fn string(&mut self, prefix: &str) -> Result<Token<'s>, String> {
        const UNCLOSED: &str = "the string is not closed";
        let (raw, binary) = (prefix.contains(['r', 'R']), prefix.contains(['b', 'B']));
        let quote = ["\"\"\"", "'''", "\"", "'"]
            .into_iter()
            .find(|quote| self.eat(quote))
            .ok_or(UNCLOSED)?;
        let mut bytes = Vec::new();
        while !self.eat(quote) {
            let character = self.rest.chars().next().ok_or(UNCLOSED)?;
            let text = self.take(character.len_utf8()).unwrap_or_default();
            match character {
                '\n' | '\r' if quote.len() == 1 => return Err(UNCLOSED.into()),
                '\\' if !raw => self.escape(binary, &mut bytes).ok_or(
                    "the string has an unknown escape; double the backslash, or write r'…'",
                )?,
                _ => bytes.extend(text.as_bytes()),
            }
        }
        let value = if binary {
            Value::Bytes(bytes.into())
        } else {
            String::from_utf8_lossy(&bytes).as_ref().into()
        };
        Ok(Token::Literal(value))
    }

    fn escape(&mut self, binary: bool, bytes: &mut Vec<u8>) -> Option<()> {
        let code = match self.take(1)?.bytes().next()? {
            b'a' => 7,
            b'b' => 8,
            b't' => 9,
            b'n' => 10,
            b'v' => 11,
            b'f' => 12,
            b'r' => 13,
            itself @ (b'"' | b'\'' | b'\\' | b'?' | b'`') => itself.into(),
            first @ b'0'..=b'3' => u32::from(first - b'0') * 64 + self.code(2, 8)?,
            b'x' | b'X' => self.code(2, 16)?,
            b'u' if !binary => self.code(4, 16)?,
            b'U' if !binary => self.code(8, 16)?,
            _ => return None,
        };
        if binary {
            bytes.push(u8::try_from(code).ok()?);
        } else {
            bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
        }
        Some(())
    }

    fn code(&mut self, length: usize, radix: u32) -> Option<u32> {
        self.take(length)?
            .chars()
            .try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?))
    }
}
