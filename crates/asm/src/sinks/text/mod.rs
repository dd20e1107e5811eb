//! The sink for `mc`'s text: statements printed again, as llvm-mc prints them.

mod descriptor;
mod folding;
mod show;

use std::ops::Range;

use gfxasm_syntax::expr::ExprValue;
use gfxasm_syntax::{self as syntax, Parsed, Printer, Text};

use self::show::{CurrentSection, Quoted, Show, TextLines};
use crate::emit::{Module, Observation, Sink, is_pc_relative};
use crate::options::Product;
use crate::statement::{Alignment, AssignmentForm, FrameStep, InfoKind, InfoValue, LinkerHint, LocRow, Statement};

#[derive(Default)]
pub struct TextSink {
    text: Text,
    /// What the last `.loc` said.
    is_inside_statement: bool,
}

impl TextSink {
    pub fn into_bytes(self) -> Vec<u8> {
        self.text.into_bytes()
    }
}

impl Sink for TextSink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>) {
        let start = self.text.len();
        let out = &mut TextLines { text: &mut self.text, module };
        match observation {
            Observation::Statement(Statement::Instruction(parsed, isa)) => {
                let symbol = late_operand(parsed, module);
                let symbol = symbol.as_ref().map(Text::as_bytes);
                out.text.push("\t");
                Printer::new(*isa).echo(parsed, symbol, out.text);
                if module.env.options.product == (Product::Text { encodings: true }) {
                    echo_encoding(
                        parsed,
                        symbol.unwrap_or_default(),
                        start,
                        module.env.options.comment_column.into(),
                        out.text,
                    );
                }
                out.text.push("\n");
            }
            Observation::Statement(Statement::Line(row)) => {
                line_row(out, row, std::mem::replace(&mut self.is_inside_statement, row.is_inside_statement))
            }
            Observation::Statement(statement) => directive(out, statement),
            Observation::Placed(id) => out.line(&[id, &":"]),
            Observation::Entered => out.line(&[&CurrentSection]),
            Observation::Mention { .. } | Observation::LineEnd(_) => {}
        }
        module.env.keep_printed(self.text.len() - start);
    }
}

/// The text of an instruction's operand that has no value yet.
pub fn late_operand(parsed: &Parsed, module: &Module<'_>) -> Option<Text> {
    let (fixup, mut text) = (parsed.fixup.as_ref()?, Text::new());
    ExprValue::Late(fixup.expr.clone()).show(module, &mut text);
    Some(text)
}

fn directive(out: &mut TextLines<'_, '_>, statement: &Statement<'_>) {
    match statement {
        Statement::Assignment(symbol, value, _, form) => {
            out.line(&[&".set ", symbol, &", ", *value]);
            if *form != AssignmentForm::Equals {
                out.line(&[&"\t.no_dead_strip\t", symbol]);
            }
        }
        Statement::Attribute(id, _, directive) => out.line(&[&"\t", directive, &"\t", id]),
        Statement::Type(id, name, _) => out.line(&[&"\t.type\t", id, &",@", name]),
        Statement::Size(id, size) => out.line(&[&"\t.size\t", id, &", ", *size]),
        Statement::Common(symbol, size, _, true) => out.line(&[&"\t.lcomm\t", symbol, &",", size]),
        Statement::Common(symbol, size, exponent, _) => out.line(&[&"\t.comm\t", symbol, &",", size, &",", exponent]),
        Statement::Lds(symbol, size, alignment) => {
            out.line(&[&"\t.amdgpu_lds ", symbol, &", ", size, &", ", alignment])
        }
        Statement::Hint(hint) => match hint {
            LinkerHint::WeakReference(alias, target) => out.line(&[&".weakref ", alias, &", ", target]),
            LinkerHint::Version(original, name, removes) => {
                out.line(&[&".symver ", original, &", ", name, &if *removes { ", remove" } else { "" }])
            }
            LinkerHint::Significant(None) => out.line(&[&"\t.addrsig"]),
            LinkerHint::Significant(Some(id)) => out.line(&[&"\t.addrsig_sym ", id]),
            LinkerHint::Calls([from, to], count) => {
                out.line(&[&"\t.cg_profile ", from, &", ", to, &", ", &(*count as i64)])
            }
        },
        Statement::Value(value, size, _) => {
            out.line(&[&["\t.byte\t", "\t.short\t", "\t.long\t", "\t.quad\t"][size.ilog2() as usize], value])
        }
        Statement::Bytes([]) | Statement::Space(ExprValue::Constant(0), _) => {}
        Statement::Bytes([byte]) => out.line(&[&"\t.byte\t", &i64::from(*byte)]),
        Statement::Bytes([text @ .., 0]) => out.line(&[&"\t.asciz\t", &Quoted(text)]),
        Statement::Bytes(text) => out.line(&[&"\t.ascii\t", &Quoted(text)]),
        Statement::Leb128(value, signed, _) => {
            out.line(&[&if *signed { "\t.sleb128 " } else { "\t.uleb128 " }, *value])
        }
        Statement::Space(count, 0) => out.line(&[&"\t.zero\t", *count]),
        Statement::Space(count, byte) => out.line(&[&"\t.zero\t", *count, &",", &i64::from(*byte as i32)]),
        Statement::Fill(count, it) => out.line(&[&"\t.fill\t", *count, &format!(", {}, {:#x}", it.size, it.value)]),
        Statement::Origin(offset, byte) => out.line(&[&".org ", *offset, &", ", &i64::from(*byte)]),
        &Statement::Align(Alignment { bytes, pattern, with_nops, most }) => {
            let name = match pattern.size {
                2 => ".p2alignw ",
                4 if !with_nops => ".p2alignl ",
                _ => "\t.p2align\t",
            };
            let fill = if with_nops { String::new() } else { format!(", {:#x}", pattern.value) };
            let limit = (most < bytes).then(|| format!("{}, {most}", if with_nops { ", " } else { "" }));
            out.line(&[&name, &i64::from(bytes.ilog2()), &fill, &limit.unwrap_or_default()]);
        }
        Statement::Relocation(offset, name, _, target) => {
            out.push(&[&"\t.reloc ", *offset, &", ", name]);
            target.iter().for_each(|target| out.push(&[&", ", *target]));
            out.line(&[]);
        }
        Statement::PreferredAlign(Alignment { bytes, pattern, with_nops, .. }, end) => {
            let fill = if *with_nops { "nop".into() } else { pattern.value.to_string() };
            out.line(&[&"\t.prefalign\t", &i64::from(bytes.ilog2()), &", ", end, &", ", &fill]);
        }
        Statement::FunctionInfo(function, records) => {
            out.line(&[&"\t.amdgpu_info ", function]);
            for (kind, value) in *records {
                out.push(&[&"\t\t.amdgpu_", &kind.name(), &" "]);
                match value {
                    InfoValue::Number(number) => out.line(&[&i64::from(*number)]),
                    InfoValue::Symbol(id) => out.line(&[id]),
                    InfoValue::Text(text) => out.line(&[&Quoted(text)]),
                }
            }
            out.line(&[&"\t", &InfoKind::END]);
        }
        Statement::Identification(text) => out.line(&[&"\t.ident\t", &Quoted(text)]),
        Statement::File(number, file) => {
            out.push(&[&"\t.file\t", &(*number as i64), &" "]);
            if !file.directory.is_empty() {
                out.push(&[&Quoted(&file.directory), &" "]);
            }
            out.push(&[&Quoted(&file.name), &file.checksum.map(|it| format!(" md5 0x{it:032x}")).unwrap_or_default()]);
            file.source.iter().for_each(|source| out.push(&[&" source ", &Quoted(source)]));
            out.line(&[]);
        }
        Statement::LineLabel(id) => out.line(&[&".loc_label\t", id]),
        Statement::Frame(step, directive) => frame_step(out, step, directive),
        Statement::Kernel(block) => descriptor::descriptor(out, block),
        Statement::KernelSymbol(id) => out.line(&[&"\t.amdgpu_hsa_kernel ", id]),
        Statement::KernelCode(header) => descriptor::header(out, header),
        Statement::Spelling(text) => out.line(&[text]),
        // Labels and sections are printed as they are placed and entered, and the rest has no text of its own.
        _ => {}
    }
}

fn line_row(out: &mut TextLines<'_, '_>, row: &LocRow, was_inside_statement: bool) {
    out.push(&[&format!("\t.loc\t{} {} {}", row.file, row.line, row.column)]);
    LocRow::MARKS.iter().zip(row.marks).filter(|mark| mark.1).for_each(|(mark, _)| out.push(&[&" ", &mark.0]));
    let options = [
        ("is_stmt", (!row.is_inside_statement).into(), row.is_inside_statement != was_inside_statement),
        ("isa", row.isa.into(), row.isa != 0),
        ("discriminator", row.discriminator, row.discriminator != 0),
    ];
    options.iter().filter(|it| it.2).for_each(|(name, value, _)| out.push(&[&format!(" {name} {value}")]));
    out.line(&[]);
}

fn frame_step(out: &mut TextLines<'_, '_>, step: &FrameStep<'_>, directive: &[u8]) {
    let list =
        |operands: Vec<String>| if operands.is_empty() { String::new() } else { format!(" {}", operands.join(", ")) };
    out.push(&[&"\t", &directive]);
    match step {
        FrameStep::Sections(wanted) => {
            let names = FrameStep::SECTIONS.into_iter().zip(wanted).filter(|it| *it.1).map(|it| it.0);
            out.line(&[&" ", &names.collect::<Vec<_>>().join(", ")])
        }
        FrameStep::Start { is_simple: true } => out.line(&[&" simple"]),
        FrameStep::Start { .. } | FrameStep::End | FrameStep::SignalFrame => out.line(&[]),
        FrameStep::ReturnColumn(column) => out.line(&[&" ", column]),
        FrameStep::Escape(bytes) => out.line(&[&list(bytes.iter().map(|byte| format!("{byte:#04x}")).collect())]),
        FrameStep::Label(id) => out.line(&[&" ", id]),
        FrameStep::Personality(id, encoding) | FrameStep::LanguageData(id, encoding) => {
            out.line(&[&" ", &i64::from(*encoding), &", ", id])
        }
        FrameStep::Rule(_, operands) => out.line(&[&list(operands.iter().map(i64::to_string).collect())]),
    }
}

/// Appends `; encoding: [...]` to the line that starts at `line`, with `A` for the bytes that wait for a fixup.
pub fn push_encoding(out: &mut Text, line: usize, column: usize, bytes: impl Iterator<Item = u8>, late: Range<usize>) {
    let width = out.len() - line - 1;
    // One call of `line` has room for only so much.
    let (blanks, most) = (column.saturating_sub(width).max(1), 40);
    (most..blanks).for_each(|_| out.push(" "));
    out.line(|line| {
        line.spaces(blanks.min(most));
        line.text("; encoding: [");
        for (at, byte) in bytes.enumerate() {
            let digit = |value: u8| b"0123456789abcdef"[usize::from(value & 15)];
            match late.contains(&at) {
                true => line.text("A,"),
                false => line.text([b'0', b'x', digit(byte >> 4), digit(byte), b',']),
            }
        }
        line.truncate(line.len() - 1);
        line.byte(b']');
    });
}

fn echo_encoding(parsed: &Parsed, symbol: &[u8], line: usize, column: usize, out: &mut Text) {
    let bytes = parsed.instruction.words().iter().flat_map(|word| word.to_le_bytes());
    let Some(fixup) = &parsed.fixup else { return push_encoding(out, line, column, bytes, 0..0) };
    let (size, kind) = match (fixup.kind, is_pc_relative(&fixup.expr)) {
        (syntax::FixupKind::Branch, _) => (2, "fixup_si_sopp_br"),
        (syntax::FixupKind::Literal32, true) => (4, "FK_PCRel_4"),
        (syntax::FixupKind::Literal32, false) => (4, "FK_Data_4"),
        (syntax::FixupKind::Literal64, true) => (8, "FK_PCRel_8"),
        (syntax::FixupKind::Literal64, false) => (8, "FK_Data_8"),
    };
    let offset = usize::from(fixup.offset);
    push_encoding(out, line, column, bytes, offset..offset + size);
    out.push(format!("\n{:column$};   fixup A - offset: {offset}, value: ", " "));
    out.push(symbol);
    out.push(", kind: ");
    out.push(kind);
}
