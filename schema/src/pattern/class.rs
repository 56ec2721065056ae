//! The parts of a Go pattern that stand for one character: escapes and classes.

use super::cursor::{Cursor, Parsed};

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];
const PERL_CLASSES: [(&str, &str); 6] = [
    (r"\d", "[0-9]"),
    (r"\D", "[^0-9]"),
    (r"\s", r"[\t\n\f\r ]"),
    (r"\S", r"[^\t\n\f\r ]"),
    (r"\w", "[0-9A-Za-z_]"),
    (r"\W", "[^0-9A-Za-z_]"),
];
/// Any other four letters are a code such as `Latn`, which Go does not take for the script.
const SHORT_SCRIPTS: [&str; 9] =
    ["Ahom", "Cham", "Kawi", "Lisu", "Miao", "Modi", "Newa", "Thai", "Toto"];
const NO_CHARACTER: &str = r"[^\x00-\x{10FFFF}]";

impl Cursor<'_> {
    /// Reads what follows a `[`.
    pub fn bracketed(&mut self) -> Parsed<String> {
        let mut class = String::from(if self.eat("^") { "[^" } else { "[" });
        loop {
            class += &self.member()?;
            if self.eat("]") {
                return Ok(class + "]");
            }
        }
    }

    fn member(&mut self) -> Parsed<String> {
        if let Some(name) = self.posix_name() {
            let known = POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name));
            return if known {
                Ok(format!("[:{name}:]"))
            } else {
                Err(format!("`[:{name}:]` is not a class").into())
            };
        }
        if let Some(class) = self.class_escape()? {
            return Ok(class);
        }
        let low = self.member_code()?;
        if self.rest.starts_with("-]") || !self.eat("-") {
            return Ok(literal(low));
        }
        let high = self.member_code()?;
        if high < low {
            return Err("a range of characters is backwards".into());
        }
        // Surrogates may bound a range, though no string holds one.
        let low = if char::from_u32(low).is_some() { low } else { 0xE000 };
        let high = if char::from_u32(high).is_some() { high } else { 0xD7FF };
        Ok(if high < low {
            NO_CHARACTER.to_owned()
        } else {
            format!("{}-{}", literal(low), literal(high))
        })
    }

    fn member_code(&mut self) -> Parsed<u32> {
        match self.take().ok_or("a `[` is never closed")? {
            '\\' => self.escaped_code(),
            other => Ok(other.into()),
        }
    }

    /// Reads an escape that stands for a class, such as `\d` or `\p{Greek}`, if one is next.
    pub fn class_escape(&mut self) -> Parsed<Option<String>> {
        if !self.rest.starts_with('\\') {
            return Ok(None);
        }
        if let Some((_, class)) = PERL_CLASSES.iter().find(|(name, _)| self.eat(name)) {
            return Ok(Some((*class).to_owned()));
        }
        let negated = self.eat(r"\P");
        if !negated && !self.eat(r"\p") {
            return Ok(None);
        }
        let name = if self.eat("{") {
            let name = self.take_while(|c| c != '}').to_owned();
            self.take().map(|_| name)
        } else {
            self.take().map(String::from)
        };
        let name = name.ok_or(r"a `\p` is unfinished")?;
        let class = unicode_class(
            name.strip_prefix('^').unwrap_or(&name),
            negated != name.starts_with('^'),
        );
        class
            .map(Some)
            .ok_or_else(|| format!("`{name}` is not a Unicode class that Go knows").into())
    }

    /// Reads what follows a `\` that stands for one code point.
    pub fn escaped_code(&mut self) -> Parsed<u32> {
        let is_octal = |c: char| c.is_digit(8);
        match self.take().ok_or(r"it ends in a lone `\`")? {
            first if first == '0' || (is_octal(first) && self.rest.starts_with(is_octal)) => {
                let mut digits = 0;
                let rest = self.take_while(|c| {
                    digits += 1;
                    digits <= 2 && is_octal(c)
                });
                Ok(u32::from_str_radix(&format!("{first}{rest}"), 8).unwrap_or_default())
            }
            '1'..='9' => Err("Go has no backreferences".into()),
            'x' => self
                .hexadecimal()
                .ok_or(r"`\x` needs two hexadecimal digits, or a code point in braces".into()),
            'a' => Ok(0x07),
            't' => Ok(0x09),
            'n' => Ok(0x0A),
            'v' => Ok(0x0B),
            'f' => Ok(0x0C),
            'r' => Ok(0x0D),
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => Ok(other.into()),
            other => Err(format!(r"Go has no escape `\{other}`").into()),
        }
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        if !self.eat("{") {
            return Some(self.take()?.to_digit(16)? * 16 + self.take()?.to_digit(16)?);
        }
        let code = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16).ok()?;
        (self.eat("}") && code <= char::MAX.into()).then_some(code)
    }
}

/// One code point, in a form that means the same inside and outside brackets.
pub(super) fn literal(code: u32) -> String {
    match char::from_u32(code) {
        Some(plain) if plain.is_ascii_alphanumeric() => plain.into(),
        Some(_) => format!(r"\x{{{code:X}}}"),
        None => NO_CHARACTER.to_owned(),
    }
}

/// Go knows general categories and scripts, and none of Unicode's other properties.
fn unicode_class(name: &str, negated: bool) -> Option<String> {
    // The `regex` crate would also take `IsGreek` and `sc=Greek`.
    if name.to_ascii_lowercase().starts_with("is")
        || !name.chars().all(|c| c.is_ascii_alphabetic() || "_- ".contains(c))
    {
        return None;
    }
    // No string holds a surrogate, so the `regex` crate has no class for them.
    if ["Cs", "Surrogate"].iter().any(|surrogate| surrogate.eq_ignore_ascii_case(name)) {
        return Some(if negated { r"\p{Any}" } else { NO_CHARACTER }.to_owned());
    }
    let is_script_code =
        name.len() == 4 && !SHORT_SCRIPTS.iter().any(|script| script.eq_ignore_ascii_case(name));
    let properties: &[&str] = if is_script_code { &["gc"] } else { &["gc", "sc"] };
    let escape = if negated { 'P' } else { 'p' };
    let mut spellings =
        properties.iter().map(|property| format!(r"\{escape}{{{property}={name}}}"));
    spellings.find(|class| regex_syntax::parse(class).is_ok())
}
