//! Reads the values out of a JAAS line or file. The class that it names is never loaded.

use std::{collections::BTreeMap, iter::Peekable, str::Chars};

pub struct Jaas {
    /// Without its package: `ScramLoginModule`.
    pub module: String,
    pub options: BTreeMap<String, String>,
}

#[derive(PartialEq)]
enum Token {
    Text(String),
    Equals,
    End,
    Open,
    Close,
}

/// No error quotes the line, since it holds a password.
pub fn parse(line: &str) -> Result<Jaas, &'static str> {
    module(&tokens(line, false)?)
}

/// The `KafkaClient` section of a file that `java.security.auth.login.config` names.
pub fn parse_file(text: &str) -> Result<Jaas, &'static str> {
    let tokens = tokens(text, true)?;
    let opening = [Token::Text("KafkaClient".into()), Token::Open];
    let start = tokens.windows(2).position(|pair| pair == opening).ok_or("it has no KafkaClient section")?;
    let section = &tokens[start + opening.len()..];
    let end =
        section.iter().position(|token| *token == Token::Close).ok_or("its KafkaClient section is never closed")?;
    module(&section[..end])
}

fn module(tokens: &[Token]) -> Result<Jaas, &'static str> {
    let [Token::Text(class), Token::Text(flag), rest @ ..] = tokens else {
        return Err("expected a login module, \"required\", and its options");
    };
    if !["required", "requisite", "sufficient", "optional"].contains(&flag.to_lowercase().as_str()) {
        return Err("expected \"required\" after the login module");
    }
    let (mut rest, mut options) = (rest, BTreeMap::new());
    loop {
        match rest {
            [Token::Text(key), Token::Equals, Token::Text(value), more @ ..] => {
                options.insert(key.clone(), value.clone());
                rest = more;
            }
            [Token::End] => return Ok(Jaas { module: class.rsplit('.').next().unwrap_or(class).to_owned(), options }),
            [] => {
                return Err(
                    "it does not end with \";\". A value that goes on in the next line needs a \"\\\" before it",
                );
            }
            [Token::End, ..] => return Err("expected one login module, and nothing after its \";\""),
            _ => return Err("expected options in the form name=\"value\""),
        }
    }
}

fn tokens(line: &str, has_sections: bool) -> Result<Vec<Token>, &'static str> {
    let (mut tokens, mut chars) = (Vec::new(), line.chars().peekable());
    let ends_a_word = if has_sections { "=;\"'{}" } else { "=;\"'" };
    while let Some(first) = chars.next() {
        tokens.push(match first {
            '=' => Token::Equals,
            ';' => Token::End,
            '{' if has_sections => Token::Open,
            '}' if has_sections => Token::Close,
            '/' if chars.next_if_eq(&'/').is_some() => {
                chars.find(|&it| it == '\n');
                continue;
            }
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.any(|it| it == '*') && chars.next_if_eq(&'/').is_none() {}
                continue;
            }
            '"' | '\'' => Token::Text(quoted(&mut chars, first)?),
            '“' | '”' | '‘' | '’' => return Err("it has typographic quotes: use straight ones"),
            _ if first.is_whitespace() => continue,
            _ => {
                let rest = std::iter::from_fn(|| chars.next_if(|it| !it.is_whitespace() && !ends_a_word.contains(*it)));
                Token::Text([first].into_iter().chain(rest).collect())
            }
        });
    }
    Ok(tokens)
}

/// With the escapes of Java's `StreamTokenizer`.
fn quoted(chars: &mut Peekable<Chars>, quote: char) -> Result<String, &'static str> {
    const UNCLOSED: &str = "a quote is never closed";
    let mut text = String::new();
    loop {
        text.push(match chars.next().ok_or(UNCLOSED)? {
            end if end == quote => return Ok(text),
            '\\' => match chars.next().ok_or(UNCLOSED)? {
                first @ '0'..='7' => {
                    let more =
                        std::iter::from_fn(|| chars.next_if(|it| it.is_digit(8))).take(if first < '4' { 2 } else { 1 });
                    [first].into_iter().chain(more).fold(0, |code, digit| code * 8 + (digit as u8 - b'0')).into()
                }
                other => "abfnrtv".find(other).map_or(other, |at| b"\x07\x08\x0c\n\r\t\x0b"[at].into()),
            },
            other => other,
        });
    }
}
