//! Tests over every row of the description, on seeded random instructions.

/// A test for each processor and wave size, which calls `check`.
macro_rules! processors {
    ($($test:ident $lanes:literal)*) => {$(
        #[test]
        fn $test() {
            check(isa_of(stringify!($test), $lanes));
        }
    )*};
}

mod paths;
mod state;
mod support_table;
mod touched;

use std::collections::BTreeMap;

use gfxasm_isa::{Form, Instruction, Isa, Mnemonic, Spelled, Trait};
use gfxasm_target::{Processor, Wave};

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, count: usize) -> usize {
        self.next() as usize % count
    }

    /// A legal instruction of one of these forms. Its registers are mostly low ones, and its modifiers mostly off.
    fn instruction(&mut self, isa: Isa, forms: &[Form]) -> Option<Instruction> {
        (0..400).find_map(|attempt| {
            let form = forms[self.below(forms.len())];
            let mut bits = gfxasm_isa::schema::Bits::from_head(form.bits());
            for slot in form.operands().chain(form.modifiers()).filter(|slot| slot.field.width > 0) {
                let is_register = slot.kind == gfxasm_isa::schema::Kind::Register;
                let vector = if slot.field.width == 9 && self.below(4) > 0 { 256 } else { 0 };
                match self.next() as u32 {
                    value if is_register && value % 16 == 0 => bits.set(slot.field, value >> 4),
                    value if is_register => bits.set(slot.field, ((value >> 4) % 64) & !(attempt % 4 * 4 / 3) | vector),
                    value if value % 3 == 0 => bits.set(slot.field, value >> 4 >> self.below(28)),
                    _ => {}
                }
            }
            let noise = (u128::from(self.next() & self.next() & self.next()) * (1 << 64 | 1)) & form.shape().used;
            let head = bits.head() ^ if attempt % 2 == 0 { noise & !form.shape().identifying } else { 0 };
            let bytes = [head, self.next().into()].map(u128::to_le_bytes);
            isa.decode(bytes.as_flattened()).ok().filter(|it| it.form() == form && it.violations().next().is_none())
        })
    }
}

fn isa_of(name: &str, lanes: u64) -> Isa {
    Isa::new(Processor::named(name).unwrap()).with_wave(Wave::with_lanes(lanes).unwrap()).with_halves(true)
}

/// The forms of each instruction, by its name without a suffix.
fn rows_of(isa: Isa) -> BTreeMap<&'static str, Vec<Form>> {
    let mut rows = BTreeMap::<_, Vec<Form>>::new();
    for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)).filter(|form| !form.has(Trait::OldSyntax)) {
        let suffixes = ["_dpp", "_sdwa", "_e64", "_e32"].iter();
        let name = suffixes.fold(form.name().text(), |name, suffix| name.strip_suffix(suffix).unwrap_or(name));
        let forms = rows.entry(name).or_default();
        forms.extend((!forms.contains(&form)).then_some(form));
    }
    rows
}
