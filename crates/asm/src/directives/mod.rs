//! The table of directives, and those that steer the reading.

mod data;
mod include;
mod linker_hints;
mod padding;
mod section;
mod symbol;

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::*;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Error, Result};

pub use self::include::Includes;
pub use self::linker_hints::LinkerHints;
use crate::assembler::{Assembler, Stop};
use crate::macros::Repetition;
use crate::{amdgpu, conditionals, exact, scan};

/// What a misspelt directive is compared with.
const COMMON: &str = ".addrsig .align .altmacro .amdgcn_target .amdgpu_lds .amdgpu_metadata .amdhsa_code_object_version \
    .amdhsa_kernel .ascii .asciz .balign .byte .data .double .else .elseif .endif .endm .endr .equ .error .exitm .fill \
    .float .global .globl .hidden .ifdef .ifndef .incbin .include .irp .irpc .long .macro .p2align .popsection .print \
    .protected .purgem .pushsection .quad .rept .rodata .section .set .short .size .space .text .type .warning .weak .zero";

impl Assembler<'_> {
    pub fn directive(&mut self, name: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        if let Some(conditional) = conditionals::named(name) {
            return self.conditional(conditional, start..start + name.len(), cursor);
        }
        match name {
            b".set" | b".equ" => self.set(cursor, true),
            b".equiv" => self.set(cursor, false),
            b".byte" | b".dc.b" => self.integers(cursor, 1),
            b".short" | b".value" | b".2byte" | b".dc" | b".dc.w" => self.integers(cursor, 2),
            b".long" | b".int" | b".4byte" | b".dc.l" => self.integers(cursor, 4),
            b".quad" | b".8byte" | b".dc.a" => self.integers(cursor, 8),
            b".rept" | b".rep" => self.repeat(Repetition::Counted, start, cursor),
            b".irp" => self.repeat(Repetition::OverArguments, start, cursor),
            b".irpc" => self.repeat(Repetition::OverCharacters, start, cursor),
            b".include" => self.include(start, cursor),
            _ => self.flat_directive(name, start, cursor),
        }
    }

    /// The directives that read no nested input. They are apart so that nesting does not pay for their stack.
    #[inline(never)]
    fn flat_directive(&mut self, name: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let span = start..start + name.len();
        match name {
            b".octa" => self.wide_integers(cursor),
            b".float" | b".single" | b".dc.s" => self.reals(cursor, 4),
            b".double" | b".dc.d" => self.reals(cursor, 8),
            b".uleb128" => self.leb128(cursor, false),
            b".sleb128" => self.leb128(cursor, true),
            b".ascii" => self.strings(cursor, false),
            b".asciz" | b".string" => self.strings(cursor, true),
            b".base64" => self.base64(cursor),
            b".incbin" => self.include_binary(cursor),
            b".ident" => self.identification(cursor),
            b".version" => self.version_note(cursor),
            b".reloc" => self.relocation(start, cursor),

            b".zero" | b".space" | b".skip" => self.space(cursor),
            b".fill" => self.fill(cursor),
            b".org" => self.origin(cursor),
            b".p2align" => self.align(cursor, true, 1),
            b".p2alignw" => self.align(cursor, true, 2),
            b".p2alignl" => self.align(cursor, true, 4),
            b".align" | b".balign" => self.align(cursor, false, 1),
            b".balignw" => self.align(cursor, false, 2),
            b".balignl" | b".align32" => self.align(cursor, false, 4),
            b".dcb.b" => self.block(cursor, 1, false),
            b".dcb" | b".dcb.w" => self.block(cursor, 2, false),
            b".dcb.l" => self.block(cursor, 4, false),
            b".dcb.s" => self.block(cursor, 4, true),
            b".dcb.d" => self.block(cursor, 8, true),
            b".ds.b" => self.storage(cursor, 1),
            b".ds" | b".ds.w" => self.storage(cursor, 2),
            b".ds.l" | b".ds.s" => self.storage(cursor, 4),
            b".ds.d" => self.storage(cursor, 8),
            b".ds.p" | b".ds.x" => self.storage(cursor, 12),

            b".text" | b".data" | b".bss" | b".rodata" | b".tdata" | b".tbss" => self.named_section(name, cursor),
            b".section" => self.section_directive(cursor, false),
            b".pushsection" => self.section_directive(cursor, true),
            b".popsection" => self.pop_section(span),
            b".previous" => self.previous_section(span),
            b".subsection" => self.subsection(self.sections.current_index(), cursor),

            b".globl" | b".global" => self.bind(cursor, STB_GLOBAL),
            b".weak" | b".weak_reference" => self.bind(cursor, STB_WEAK),
            b".local" => self.bind(cursor, STB_LOCAL),
            b".hidden" => self.visibility(cursor, name, STV_HIDDEN),
            b".protected" => self.visibility(cursor, name, STV_PROTECTED),
            b".internal" => self.visibility(cursor, name, STV_INTERNAL),
            b".no_dead_strip" => self.each_symbol(cursor, name, |_, _| Ok(())),
            b".type" => self.symbol_type(cursor),
            b".size" => self.symbol_size(cursor),
            b".comm" | b".common" => self.common(cursor, false),
            b".lcomm" => self.common(cursor, true),
            b".weakref" => self.weak_reference(cursor),
            b".symver" => self.symbol_version(cursor),
            b".cg_profile" => self.call_count(cursor),
            b".addrsig" | b".addrsig_sym" => self.address_significance(name, cursor),
            b".extern" | b".line" => {
                scan::to_end(cursor);
                Ok(())
            }

            b".file" => self.file_directive(start, cursor),
            b".loc" => self.line_directive(cursor),
            b".loc_label" => self.line_label(cursor),

            b".macro" => self.define_macro(start, cursor),
            b".purgem" => self.purge_macro(cursor),
            b".exitm" | b".endm" | b".endmacro" | b".endr" => self.exit_expansion(span),
            b".altmacro" | b".noaltmacro" => {
                self.macros.alternate_syntax = name == b".altmacro";
                Ok(())
            }
            b".macros_on" | b".macros_off" => {
                self.macros.switched_off = name == b".macros_off";
                Ok(())
            }

            b".print" => {
                self.printed.extend_from_slice(token::raw_string(cursor)?);
                self.printed.push(b'\n');
                Ok(())
            }
            b".warning" => message(name, cursor).map(|message| self.warn(cursor, span, message)),
            b".error" | b".err" => Err(Error::new(span, message(name, cursor)?)),
            b".abort" => Err(self.fatal(span, format!("the source aborts: {}", Printable(scan::rest(cursor))))),
            b".end" => scan::expect_end(cursor).map(|()| self.stop = Stop::Everything),

            _ if name.starts_with(b".cfi_") && self.frame_directive(name, start, cursor)? => Ok(()),
            _ if amdgpu::directive(self, name, start, cursor)? => Ok(()),
            _ if !self.is_llvm() && exact::directive(self, name, start, cursor)? => Ok(()),
            _ if name.iter().any(u8::is_ascii_uppercase) => self.directive(&name.to_ascii_lowercase(), start, cursor),
            _ => {
                let written = &cursor.text[span.clone()];
                let error = Error::new(span, format!("unknown directive `{}`", Printable(written)));
                let known = COMMON.split(' ').map(str::as_bytes).chain(self.macros.names().take(2000));
                Err(self.messages.suggestion(written, known).into_iter().fold(error, Error::with_help))
            }
        }
    }
}

/// The operand of `.error` or `.warning`.
fn message(directive: &[u8], cursor: &mut Cursor<'_>) -> Result<String> {
    if cursor.at_end() {
        return Ok(format!("the source has reached `{}`", Printable(directive)));
    }
    Ok(String::from_utf8_lossy(token::raw_string(cursor)?).into())
}
