use super::*;
use crate::{Cursor, Text};

/// `five` is 5; any other name is a late symbol.
#[derive(Default)]
struct SampleSymbols {
    names: Vec<String>,
    spelled: bool,
}

impl Symbols for SampleSymbols {
    fn resolve(&mut self, reference: SymbolUse<'_>) -> Result<Meaning, String> {
        self.names.push(match reference {
            SymbolUse::Name(b"five") => return Ok(Meaning::Constant(5)),
            SymbolUse::Name(name) | SymbolUse::Relocated(name) => String::from_utf8_lossy(name).into(),
            other => format!("{other:?}"),
        });
        Ok(Meaning::Symbol(SymbolId(self.names.len() as u32 - 1)))
    }

    fn processor(&self) -> Option<Processor> {
        Processor::named("gfx90a")
    }

    fn keeps_spelling(&self) -> bool {
        self.spelled
    }
}

fn reprint(source: &str, spelled: bool) -> String {
    let mut names = SampleSymbols { spelled, ..SampleSymbols::default() };
    let mut cursor = Cursor::new(source.as_bytes());
    let value = match parse_expression(&mut cursor, &mut names) {
        Ok(value) => value,
        Err(error) => return error.message().into(),
    };
    assert!(cursor.at_end(), "{source}");
    let mut text = Text::new();
    value.print(&mut text, &|symbol, out| out.push(&names.names[symbol.0 as usize]));
    String::from_utf8(text.into_bytes()).unwrap()
}

#[test]
fn constants_have_llvms_values() {
    let cases: &[(&str, i64)] = &[
        ("1+2*3", 7),
        ("1|2+3", 6),
        ("1<<2+1", 5),
        ("1==1", -1),
        ("0||1&&9>2+1|2*3", 0),
        ("\t( 1\t<<\t2 /**/ ) /**/ *- 3\t", -12),
        ("1&&2", 1),
        ("5!3", -3),
        ("-7/2", -3),
        ("-7%2", -1),
        ("-8>>1", 0x7fff_ffff_ffff_fffc),
        ("1 <> 2 // comment", -1),
        ("'a' + '\\n'", 107),
        ("0b11 + 017 + 0X10UL", 34),
        ("18446744073709551615", -1),
        ("[five /* */ - 1] * 2", 8),
        ("1.5", 0x3ff8 << 48),
        (".5e1", 0x4014 << 48),
        ("0x1.8p1", 0x4008 << 48),
        ("0x1.8p-1074", 2),
        ("0x1p1024", 0x7ff0 << 48),
        ("max(1,2,-3) + or(1,2) + alignto(5,4)", 13),
        ("totalnumvgprs(5,6) + extrasgprs(1,1,1)", 19),
        ("occupancy(10,4,256,8,10,90,30)", 8),
    ];
    for (source, value) in cases {
        assert_eq!(reprint(source, false), value.to_string(), "{source}");
        assert_eq!(reprint(source, true), value.to_string(), "{source}");
    }
}

#[test]
fn late_expressions_print_as_llvm_prints_them() {
    for (source, folded, spelled) in [
        ("(a+4)@abs64", "a@abs64+4", "a@abs64+4"),
        ("\"a\\\"b\"@ABS32@lo+-1", "a\"b@abs32@lo-1", "a\"b@abs32@lo+-1"),
        ("1+2+a*(b+c)-2*3", "3+(a*(b+c))-6", "1+2+(a*(b+c))-(2*3)"),
        ("2*max(1+1, $a, -(b-c))", "2*max(2, $a, -(b-c))", "2*max(2, $a, -(b-c))"),
        ("1f-0b+.", "Forward(1)-Backward(0)+Here", "Forward(1)-Backward(0)+Here"),
        ("1/0", "1/0", "1/0"),
        ("1+(2*3)%(4-4)", "1+(6%0)", "1+(6%0)"),
        ("-five*2\t+/**/(a-1)*-2+max(3,4)", "-10+((a-1)*-2)+4", "(-5*2)+((a-1)*-2)+max(3, 4)"),
    ] {
        assert_eq!(reprint(source, false), folded);
        assert_eq!(reprint(source, true), spelled);
    }
}

#[test]
fn errors_name_the_cause() {
    for (source, message) in [
        ("08", "invalid octal number"),
        ("0x1ffffffffffffffff", "this number does not fit in 64 bits"),
        ("a@foo", "unknown specifier `@foo`"),
        ("4@abs64", "a specifier needs a symbol"),
        ("alignto(1)", "`alignto` takes 2 arguments, not 1"),
        ("1+", "expected an expression"),
        ("\"a", "this string has no closing quote"),
        (&"(".repeat(100_000), "this expression is nested more than 256 deep"),
    ] {
        assert_eq!(reprint(source, false), message);
    }
}

#[test]
fn a_long_sum_needs_no_stack() {
    let source = ["a"; 100_000].join("+");
    assert_eq!(reprint(&source, false), source);
}

#[test]
fn a_primary_stops_at_a_bar() {
    let mut cursor = Cursor::new(b"-3|");
    assert_eq!(parse_primary(&mut cursor, &mut NoSymbols).unwrap(), ExprValue::Constant(-3));
    assert_eq!(cursor.peek(), b'|');
}

/// The assembler's limit on memory counts a fixed size for each record that holds values.
#[test]
fn a_value_has_room_for_one_term_and_no_more() {
    assert_eq!(size_of::<ExprValue>(), 2 * size_of::<Term>());
    assert_eq!(size_of::<Term>(), 16);
}

#[test]
fn strings_decode_escapes() {
    assert_eq!(*token::string(&mut Cursor::new(br#""a\n\101\x4a\"\\""#)).unwrap(), *b"a\nAJ\"\\");
    assert!(token::string(&mut Cursor::new(br#""\400""#)).is_err());
}
