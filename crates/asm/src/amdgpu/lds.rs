//! `.amdgpu_lds`.

use gfxasm_codeobj::consts::{STB_GLOBAL, STT_OBJECT};
use gfxasm_syntax::expr::{Value, parse_constant};
use gfxasm_syntax::{Cursor, Error, Result};

use crate::assembler::Assembler;
use crate::scan;
use crate::symbols::Definition;

pub fn declare(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.at;
    let id = assembler.symbol_operand(cursor)?;
    let name = cursor.span_from(start);
    cursor.expect(b',')?;

    let (start, processor) = (cursor.at, assembler.settings.processor());
    let size = parse_constant(cursor, assembler)?;
    let compute_units = 1 + i64::from(processor.is_at_least(10, 0) && !assembler.settings.cu_mode());
    let most = i64::from(processor.lds_bytes()) * compute_units;
    if !(0..=most).contains(&size) {
        return Err(Error::new(
            cursor.span_from(start),
            format!("the size is {size}, and {processor} has 0 to {most} bytes of LDS"),
        ));
    }

    let start = cursor.at;
    let alignment = if cursor.eat(b',') { parse_constant(cursor, assembler)? } else { 4 };
    if !(1..1 << 31).contains(&alignment) || alignment.count_ones() != 1 {
        return Err(Error::new(cursor.span_from(start), "the alignment must be a power of two below 2^31"));
    }
    scan::expect_end(cursor)?;

    let definition = Definition::Lds { alignment: alignment as u64 };
    let symbol = &assembler.symbols[id];
    let old_size = symbol.size.map(|index| &assembler.symbols.sizes[index as usize].0);
    let id = match symbol.definition {
        Definition::Undefined => id,
        Definition::Lds { .. } if assembler.echo.is_some() => id,
        old if old == definition && old_size == Some(&Value::Constant(size)) => id,
        _ => assembler.definable(id, &name)?,
    };
    assembler.echo_line(&[&"\t.amdgpu_lds ", &id, &", ", &size, &", ", &alignment]);
    let symbol = &mut assembler.symbols[id];
    (symbol.definition, symbol.kind, symbol.redefinable) = (definition, STT_OBJECT, false);
    symbol.binding.get_or_insert(STB_GLOBAL);
    assembler.symbols.set_size(id, size.into(), None);
    Ok(())
}
