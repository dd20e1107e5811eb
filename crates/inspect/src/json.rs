//! JSON values, for output only.

use std::fmt::{self, Write};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(i128),
    Text(String),
    /// Written out as it is collected, which takes a fraction of the memory.
    List(String),
    Object(Vec<(&'static str, Json)>),
}

/// An object from `"key": value` pairs.
#[macro_export]
macro_rules! json {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::Json::Object(vec![$(($key, $value.into())),*])
    };
}

impl Json {
    /// This object with the members of another after its own.
    pub fn and(mut self, other: Json) -> Json {
        if let (Json::Object(members), Json::Object(more)) = (&mut self, other) {
            members.extend(more);
        }
        self
    }
}

macro_rules! conversions {
    ($($type:ty => |$value:ident| $json:expr;)*) => {
        $(impl From<$type> for Json {
            fn from($value: $type) -> Json {
                $json
            }
        })*
    };
}

conversions! {
    bool => |value| Json::Bool(value);
    u8 => |value| Json::Number(value.into());
    u32 => |value| Json::Number(value.into());
    u64 => |value| Json::Number(value.into());
    i64 => |value| Json::Number(value.into());
    usize => |value| Json::Number(value as i128);
    String => |value| Json::Text(value);
    &str => |value| Json::Text(value.into());
    &[u8] => |value| Json::Text(String::from_utf8_lossy(value).into());
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Json {
        value.map_or(Json::Null, Into::into)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Json {
        let mut text = String::new();
        for element in elements {
            text += if text.is_empty() { "" } else { ", " };
            let _ = write!(text, "{}", Into::<Json>::into(element));
        }
        Json::List(text)
    }
}

fn write_text(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    let mut rest = text;
    while let Some((at, special)) = rest.char_indices().find(|&(_, it)| matches!(it, '"' | '\\') || it.is_control()) {
        f.write_str(&rest[..at])?;
        if special.is_control() {
            write!(f, "\\u{:04x}", u32::from(special))?
        } else {
            write!(f, "\\{special}")?
        }
        rest = &rest[at + special.len_utf8()..];
    }
    write!(f, "{rest}\"")
}

/// On one line.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self {
            Json::Null => f.write_str("null"),
            Json::Bool(value) => write!(f, "{value}"),
            Json::Number(value) => write!(f, "{value}"),
            Json::Text(text) => write_text(f, text),
            Json::List(elements) => write!(f, "[{elements}]"),
            Json::Object(members) => {
                f.write_char('{')?;
                members
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, (key, value))| write!(f, "{}\"{key}\": {value}", comma(index)))?;
                f.write_char('}')
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Json;

    #[test]
    fn names_stay_strings() {
        let value = json! {"name": &b"a\"\\\n\x1b\xff"[..], "list": [Some(1u8), None].into_iter().collect::<Json>()};
        assert_eq!(value.to_string(), "{\"name\": \"a\\\"\\\\\\u000a\\u001b\u{fffd}\", \"list\": [1, null]}");
    }
}
