//! The build refuses a description that cannot be right.

const SMALL: &str = "\
set one +has_wave32
let vector_alignment = 1
let inline_floats = 8
let has_literal64 = 0
type b32 1 32
class sreg scalar
registers
  s 0 104
format WORD  low:8 high:7 _:9 op:4 =0xb:4
family pair d a
  form WORD
  out high d sreg
  in low a sreg
rows pair
  first   b32 b32 | one 1
  second  b32 b32 | one 2
attribute unit Unit \"Where it runs.\"
  scalar
formula cycles \"How long it takes.\"
  [op.first&unit.scalar] 2
  wave64 ? 4 : 1
summaries
  first second \"Does it\"
";

fn compile(from: &str, to: &str) -> Result<Vec<u8>, String> {
    assert!(SMALL.contains(from));
    let output = super::compile(&[("small.isa".into(), SMALL.replace(from, to))])?;
    Ok(output.into_iter().find(|(name, _)| *name == "POOL").unwrap().1)
}

#[test]
fn a_later_clause_renames_a_row() {
    let pool = String::from_utf8(compile("one 2", "one 2 | wave64 third").unwrap()).unwrap();
    assert!(["first", "second", "third"].iter().all(|name| pool.contains(name)));
}

#[test]
fn mistakes_are_refused_with_their_place() {
    for (from, to, wanted) in [
        ("_:9", "_:8", "ends at bit 31"),
        ("_:9", "_:19", "runs from one word into the next"),
        ("one 2", "one 1", "first and second have the same encoding"),
        ("one 2", "one 16", "small.isa:16: 0x10 does not fit in `op`"),
        ("one 2", "two 2", "small.isa:16: `two` is not defined"),
        ("b32 b32 | one 2", "b32 b32 +odd | one 2", "`odd` is no flag"),
        ("b32 b32 | one 2", "b32 b32 unit=vector | one 2", "`vector` is no value of `unit`"),
        ("b32 b32 | one 2", "b32 b32 size=low | one 2", "`size` is no attribute"),
        ("b32 b32 | one 2", "b32 b32 of=f32,q8 | one 2", "`q8` is no element type"),
        ("in low a", "in low b32", "small.isa:13: this source needs a role"),
        ("in low a", "in high.0.3 a", "overlaps another"),
        ("in low a", "in middle a", "small.isa:13: `middle` is not defined"),
        ("op.first", "op.third", "small.isa:20: `third` is no operation"),
        ("wave64 ? 4", "cycles ? 4", "small.isa:21: `cycles` is not defined in a formula"),
        ("wave64 ? 4", "[one] wave64 ? 4", "every line of a formula but the last has a condition"),
        ("first second", "first first", "`first` has two summaries"),
        ("rows pair", "rows pear", "`pear` is no family"),
    ] {
        let error = compile(from, to).unwrap_err();
        assert!(error.contains(wanted), "{to}: {error}");
    }
}
