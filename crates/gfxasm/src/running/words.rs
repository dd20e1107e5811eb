//! Arguments as the command line spells them.

use std::ffi::OsStr;
use std::path::Path;

use gfxasm_observers::ElementType;

use super::buffer::{Buffer, size_of_array};
use super::launch::{Given, Launch};
use crate::Result;

const FORMS: &str = "an argument is a value such as `i32:5` or `f32:1.5`, a file, or a buffer such as `zeros:f32:1024`";

type Spelled<T> = std::result::Result<T, String>;

/// What a new buffer holds.
enum Contents {
    Zeros,
    Values(Vec<u8>),
    /// From the first up to the second.
    Integers(i128, i128),
    Floats(f64, f64),
}

enum Word {
    Plain(Given),
    New(ElementType, Vec<usize>, Contents),
    File,
}

impl<'a> Launch<'a> {
    /// Adds an argument as `gfxasm run` takes it: `i32:-5`, `hex:00ff`, `lds:256`, `zeros:f32:1024`, `random:f16:64x64`,
    /// `array:u8:1,2,3` or the name of a file. A word that is none of these is reported by the run, which can then list
    /// the arguments that the kernel takes.
    pub fn parse(&mut self, word: impl AsRef<OsStr>) -> Result<&mut Launch<'a>> {
        let word = word.as_ref();
        Ok(match word.to_str().map_or(Ok(Word::File), read) {
            Err(why) => self.push(Given::Wrong(format!("`{}`: {why}", word.display()))),
            Ok(Word::Plain(given)) => self.push(given),
            Ok(Word::File) => self.buffer(Buffer::open(word)?),
            Ok(Word::New(element, shape, contents)) => {
                let mut buffer = Buffer::zeros(size_of_array(element.size(), &shape).unwrap_or(u64::MAX))?;
                buffer.set_element_type(element)?.set_shape(&shape)?;
                fill(&mut buffer, contents, self.arguments.len() as u64);
                self.buffer(buffer)
            }
        })
    }
}

fn read(word: &str) -> Spelled<Word> {
    let new = |name, shape: &str, contents: &dyn Fn(ElementType) -> Spelled<Contents>| {
        let element = element_type(name)?;
        let shape = shape.split('x').map(|length| length.parse().map_err(|_| format!("`{length}` is not a length")));
        Ok(Word::New(element, shape.collect::<Spelled<_>>()?, contents(element)?))
    };
    match Vec::from_iter(word.split(':'))[..] {
        ["hex", digits] => {
            let byte = |at| digits.get(at..at + 2).filter(|pair| !pair.starts_with('+'));
            let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(byte(at)?, 16).ok());
            let bytes = bytes.collect::<Option<_>>().ok_or("each byte needs two hexadecimal digits")?;
            Ok(Word::Plain(Given::Value(bytes, None)))
        }
        ["lds", size] => Ok(Word::Plain(Given::Lds(bits_of(ElementType::U32, size)?))),
        ["zeros", name, shape] => new(name, shape, &|_| Ok(Contents::Zeros)),
        ["random", name, shape] => new(name, shape, &|element| range(element, None)),
        ["random", name, shape, ends] => new(name, shape, &|element| range(element, Some(ends))),
        ["array", name, list] => {
            new(name, &list.split(',').count().to_string(), &|element| values(element, list).map(Contents::Values))
        }
        [name, list] if let Some(element) = ElementType::named(name) => {
            Ok(Word::Plain(Given::Value(values(element, list)?, Some(element))))
        }
        _ if Path::new(word).exists() => Ok(Word::File),
        [_] if word.parse::<f64>().is_ok() || word.starts_with("0x") => {
            Err("a number needs its type, as in `i32:5`".into())
        }
        [name, ..] if word.contains(':') && name.len() > 1 && !name.contains(['/', '.']) => Err(FORMS.into()),
        _ => Ok(Word::File),
    }
}

pub(super) fn element_type(name: &str) -> Spelled<ElementType> {
    let all = || Vec::from_iter(ElementType::all().map(|element| element.to_string())).join(", ");
    ElementType::named(name).ok_or_else(|| format!("`{name}` is not one of the types {}", all()))
}

pub(super) fn integer(text: &str) -> Spelled<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    let magnitude = i128::from_str_radix(digits, radix).ok().filter(|&magnitude| magnitude >= 0);
    magnitude.map(|magnitude| sign * magnitude).ok_or_else(|| format!("`{text}` is not an integer"))
}

fn float(text: &str) -> Spelled<f64> {
    text.parse().map_err(|_| format!("`{text}` is not a number"))
}

/// In hexadecimal, a number of any type is its bits.
fn bits_of(element: ElementType, text: &str) -> Spelled<u64> {
    let too_large = || format!("{text} is beyond what {element} holds");
    let all_bits = text.starts_with("0x").then(|| 0..=(1 << (8 * element.size())) - 1);
    if let Some(range) = all_bits.or(element.integers()) {
        return Some(integer(text)?).filter(|value| range.contains(value)).map(|it| it as u64).ok_or_else(too_large);
    }
    let value = float(text)?;
    // Going through a double would round twice.
    let single = text.parse::<f32>().ok().filter(|_| element == ElementType::F32);
    let bits = single.map_or(element.nearest(value), |single| single.to_bits().into());
    let held = element.value(&bits.to_le_bytes());
    if held.is_finite() || held == value || value.is_nan() { Ok(bits) } else { Err(too_large()) }
}

fn values(element: ElementType, list: &str) -> Spelled<Vec<u8>> {
    let bytes = |text: &str| bits_of(element, text.trim()).map(|bits| bits.to_le_bytes()[..element.size()].to_vec());
    Ok(list.split(',').map(bytes).collect::<Spelled<Vec<_>>>()?.concat())
}

fn range(element: ElementType, ends: Option<&str>) -> Spelled<Contents> {
    let ends = ends.map(|ends| ends.split_once("..").ok_or("a range is written `0..10`")).transpose()?;
    let contents = match (element.integers(), ends) {
        (Some(all), None) => Some(Contents::Integers(*all.start(), all.end() + 1)),
        (None, None) => Some(Contents::Floats(-1.0, 1.0)),
        (Some(all), Some((low, high))) => {
            let (low, high) = (integer(low)?, integer(high)?);
            (low < high && all.contains(&low) && all.contains(&(high - 1))).then_some(Contents::Integers(low, high))
        }
        (None, Some((low, high))) => {
            bits_of(element, low).and(bits_of(element, high))?;
            let (low, high) = (float(low)?, float(high)?);
            (low < high && (high - low).is_finite()).then_some(Contents::Floats(low, high))
        }
    };
    contents.ok_or_else(|| format!("the range is empty, or beyond what {element} holds"))
}

/// Scripts rely on these numbers, so they stay as they are: SplitMix64, which starts at the argument's position.
fn fill(buffer: &mut Buffer<'_>, contents: Contents, mut state: u64) {
    let element = buffer.element_type();
    let mut fill_with = |bits_from: &dyn Fn(u64) -> u64| {
        for value in buffer.bytes_mut().chunks_exact_mut(element.size()) {
            state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            value.copy_from_slice(&bits_from(mixed ^ mixed >> 31).to_le_bytes()[..element.size()]);
        }
    };
    match contents {
        Contents::Zeros => {}
        Contents::Values(bytes) => buffer.bytes_mut().copy_from_slice(&bytes),
        Contents::Integers(low, high) => {
            fill_with(&|random| (low as u64).wrapping_add(((u128::from(random) * (high - low) as u128) >> 64) as u64))
        }
        Contents::Floats(low, high) => {
            fill_with(&|random| element.nearest(low + (high - low) * ((random >> 11) as f64 / (1_u64 << 53) as f64)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(word: &str) -> String {
        let mut launch = Launch::new([1; 3], [1; 3]);
        match &launch.parse(word).unwrap().arguments[0].clone() {
            Given::Value(bytes, _) => format!("{bytes:02x?}"),
            Given::Wrong(why) => why.clone(),
            _ => launch.buffers[0].to_string(),
        }
    }

    #[test]
    fn words_give_their_bytes_or_say_what_is_wrong() {
        let words = [
            ("i16:-2", "[fe, ff]"),
            ("i8:0xff,1", "[ff, 01]"),
            ("f16:1.5", "[00, 3e]"),
            ("bf16:-inf", "[80, ff]"),
            ("f32:0x7fc00001", "[01, 00, c0, 7f]"),
            ("hex:00fF", "[00, ff]"),
            ("array:fp8:0.5,448", "fp8[2] = 0.5 448.0"),
            ("zeros:bf16:2x1", "bf16[2, 1] = 0.0 0.0"),
            // The first outputs of SplitMix64 from 0.
            ("random:u64:2", "u64[2] = 16294208416658607535 7960286522194355700"),
            ("random:i8:1000:-3..4", "(from -3 to 3)"),
            ("random:bf8fnuz:1000", "(from -1.0 to 1.0)"),
            ("i8:128", "beyond what i8 holds"),
            ("u32:-1", "beyond what u32 holds"),
            ("f16:1e6", "beyond what f16 holds"),
            ("fp8:inf", "beyond what fp8 holds"),
            ("i32:1.5", "not an integer"),
            ("hex:abc", "two hexadecimal digits"),
            ("random:u8:4:0..257", "beyond what u8 holds"),
            ("zeros:float:4", "not one of the types"),
            ("zeros:16", "an argument is a value"),
            ("1024", "needs its type"),
        ];
        words.iter().for_each(|(word, wanted)| assert!(shown(word).contains(wanted), "{word}: {}", shown(word)));
    }
}
