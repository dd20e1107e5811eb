//! The names and classes of registers.

use gfxasm_isa_schema::{CODE_LIMIT, COUNTS, OFF, Special, Variant, class, scalar_alignment};

use crate::Result;
use crate::expr::number;
use crate::rows::Scope;
use crate::slots::classes;
use crate::store::Store;

/// The codes of VCC and EXEC.
const MASKS: [u8; 2] = [106, 126];

fn range_name(prefix: &str, first: usize, count: usize) -> String {
    if count == 1 { format!("{prefix}{first}") } else { format!("{prefix}[{first}:{}]", first + count - 1) }
}

/// For each of [`COUNTS`], the names of 256 codes. An operand that cannot be has the empty name.
pub type NamesByCount = [Vec<u32>; COUNTS.len()];

/// The pool has a separator after it, which the printer copies along.
fn operand_name(name: &str, store: &mut Store) -> u32 {
    store.name(&format!("{name}, ")).0 - 2
}

fn names_of(store: &mut Store, name: impl Fn(usize, usize) -> Option<String>) -> NamesByCount {
    COUNTS.map(|count| {
        (0..256).map(|code| name(code, count.into()).map_or(0, |name| operand_name(&name, store))).collect()
    })
}

/// The names of VGPRs and of accumulator registers.
pub fn vector_names(store: &mut Store) -> [NamesByCount; 2] {
    ["v", "a"]
        .map(|file| names_of(store, |first, count| (first + count <= 256).then(|| range_name(file, first, count))))
}

fn special(name: &str, code: u8, counts: u64, shows: (u8, u8), store: &mut Store) -> Special {
    let pack = |(head, mask): (u64, u64), byte: u8| (head << 8 | u64::from(byte), mask << 8 | 0xff);
    Special { name: store.name(name), head: name.bytes().take(8).rev().fold((0, 0), pack), code, shows, counts }
}

/// A variant that has only its registers filled in.
///
/// Lines are `s FIRST COUNT`, `ttmp FIRST COUNT`, or `NAME[,ALIAS] CODE COUNTS CLASS [shows=FIRST:COUNT]`.
pub fn scalar_file(scope: Scope<'_>, vectors: &[NamesByCount; 2], store: &mut Store) -> Result<Variant> {
    let (mut sgprs, mut ttmps) = (0..0, 0..0);
    let (mut specials, mut class_of) = (Vec::new(), [0; 256]);
    for line in scope.context.description.blocks("registers").iter().flat_map(|block| &block.body) {
        let value = |text| line.blame(scope.evaluate(text)).map(|number| number as usize);
        match scope.words(line)?[..] {
            [] => {}
            [file @ ("s" | "ttmp"), first, count] => {
                let (first, count) = (value(first)?, value(count)?);
                class_of[first..first + count].fill(class::SCALAR);
                *(if file == "s" { &mut sgprs } else { &mut ttmps }) = first..first + count;
            }
            [names, code, counts, kind, ref options @ ..] => {
                let shows = options.first().map_or(Some(("0", "0")), |it| it.strip_prefix("shows=")?.split_once(':'));
                let (first, count) = line.blame(shows.ok_or("expected shows=FIRST:COUNT".into()))?;
                let shows = (value(first)? as u8, value(count)? as u8);
                let code = value(code)? as u8;
                let counts = counts.split(',').filter_map(number).fold(0, |all, count| all | 1 << count);
                class_of[usize::from(code)] = line.blame(classes(scope, kind))?;
                specials.extend(names.split(',').map(|name| (name, code, counts, shows)));
            }
            _ => return line.blame(Err("expected a name, a code, counts and a class".into())),
        }
    }
    let inline_floats = scope.evaluate("inline_floats")? as usize;
    class_of[128..=208].fill(class::INLINE_INTEGER);
    class_of[240..240 + inline_floats].fill(class::INLINE_FLOAT);
    class_of[255] = class::LITERAL;
    if class_of[254] == 0 && scope.evaluate("has_literal64")? != 0 {
        class_of[254] = class::LITERAL64;
    }
    let scalars = names_of(store, |code, count| {
        let numbered = [("s", &sgprs), ("ttmp", &ttmps)].into_iter().find_map(|(prefix, file)| {
            let first = code.checked_sub(file.start).filter(|_| code + count <= file.end)?;
            first.is_multiple_of(scalar_alignment(count as u8).into()).then(|| range_name(prefix, first, count))
        });
        let special =
            specials.iter().find(|&&(_, own, counts, _)| usize::from(own) == code && counts >> count & 1 != 0);
        numbered.or(special.map(|special| special.0.into())).or(match code as i32 {
            code @ 128..=192 => Some((code - 128).to_string()),
            code @ 193..=208 => Some((192 - code).to_string()),
            _ => None,
        })
    });
    let mut names = vec![0; CODE_LIMIT.into()];
    for row in 0..COUNTS.len() {
        names.extend([&scalars, &vectors[0], &vectors[1]].iter().flat_map(|file| &file[row]));
    }
    names.push(operand_name(OFF.1, store));
    // They are tried in order, and code names the masks most.
    specials.sort_by_key(|&(_, code, ..)| !MASKS.contains(&code));
    let specials: Vec<_> =
        specials.iter().map(|&(name, code, counts, shows)| special(name, code, counts, shows, store)).collect();
    Ok(Variant {
        specials: store.specials.run(&specials),
        special_initials: specials.iter().fold(0, |all, special| all | 1 << (special.head.0 % 32)),
        classes: store.halfwords.run(&class_of).0,
        register_names: store.words.run(&names).0,
        sgpr_count: sgprs.len() as u8,
        first_ttmp: ttmps.start as u8,
        ttmp_count: ttmps.len() as u8,
        ..Variant::default()
    })
}
