//! The second stage: from one line to [`Statement`]s.
//!
//! Most directives are plain functions of their [`Operands`]. What lasts from line to line is only what changes how
//! later lines are read: the target, and with it the instruction parser.

mod ahead;
mod block;
mod data;
mod debug;
mod descriptor;
mod instruction;
mod kernel_code;
mod metadata;
mod operands;
mod padding;
mod section;
mod symbol;
mod target;

use gfxasm_codeobj::consts::*;
use gfxasm_isa::Mnemonic;
use gfxasm_link::layout::statements::{LayoutStatement, PREFIX, StatementArgument, StatementValue};
use gfxasm_metadata::{hsa, pal, v2};
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, MetMnemonic, Result};

use self::ahead::Follower;
pub use self::ahead::{MOST_THREADS, ReadAhead, SMALLEST_SOURCE as SMALLEST_SHARED_SOURCE};
use self::instruction::InstructionReader;
use self::operands::Operands;
use self::target::{Placing, TargetState};
use crate::environment::Env;
use crate::expand::{Consumer, Query, Skipped};
use crate::scan::{self, Excerpt};
use crate::statement::{AssignmentForm, KernelBlock, Receiver, Statement, SymbolAttribute};

pub struct LineParser<'r, 's, 'a, R> {
    env: Env<'s>,
    out: &'r mut R,
    state: ParserState<'r, 'a>,
}

struct ParserState<'r, 'a> {
    ahead: Option<Follower<'r, 'a>>,
    target: TargetState,
    instructions: InstructionReader,
    pal: metadata::PalMetadata,
    /// What the last `.loc` said, which holds for the next one too.
    is_inside_statement: bool,
}

impl<'r, 's, 'a, R: Receiver> LineParser<'r, 's, 'a, R> {
    pub fn new(env: Env<'s>, out: &'r mut R, ahead: Option<&'r ReadAhead<'a>>) -> Self {
        let (target, instructions) = (TargetState::new(env), InstructionReader::new(env));
        let (ahead, pal) = (ahead.map(Follower::new), Default::default());
        let state = ParserState { ahead, target, instructions, pal, is_inside_statement: false };
        let mut parser = LineParser { env, out, state };
        parser.outside_any_line(|state, line| state.target.begin(line));
        parser
    }

    /// Hands on what had to wait for the end of the source.
    pub fn finish(mut self) {
        if !self.env.gave_up() {
            self.outside_any_line(|state, line| if line.env.failed() { Ok(()) } else { state.pal.finish(line) });
            self.state.target.finish(self.env);
        }
    }

    fn outside_any_line(&mut self, put: impl FnOnce(&mut ParserState, &mut Operands<R>) -> Result<()>) {
        if let Err(error) = self.line(Excerpt::NOWHERE, &mut Cursor::new(&[]), put) {
            self.env.error(None, error.message());
        }
    }

    #[inline(always)]
    fn line<T>(
        &mut self,
        head: Excerpt,
        cursor: &mut Cursor,
        read: impl FnOnce(&mut ParserState, &mut Operands<R>) -> T,
    ) -> T {
        let mut line = Operands { cursor: *cursor, head, env: self.env, out: self.out };
        let result = read(&mut self.state, &mut line);
        cursor.at = line.at;
        self.out.end_line(head);
        result
    }
}

impl<R: Receiver> Query for LineParser<'_, '_, '_, R> {
    #[inline]
    fn constant(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
        let (at, value) = (scan::since(cursor, cursor.at), parse_constant(cursor, self.out.symbols()));
        self.out.end_line(at);
        value
    }

    fn is_defined(&mut self, name: &[u8], at: Excerpt<'_>) -> bool {
        self.line(at, &mut Cursor::new(at.text), |_, line| line.out.is_defined(name))
    }
}

impl<R: Receiver> Consumer for LineParser<'_, '_, '_, R> {
    fn label(&mut self, name: &[u8], at: Excerpt<'_>) -> Result<()> {
        if name == b"." && at.span().len() == 1 {
            return Err(at.error("`.` cannot be a label"));
        }
        if !name.starts_with(b".L") {
            self.state.instructions.end_wave_guess();
        }
        let id = self.out.symbol(name, true);
        self.line(at, &mut Cursor::new(at.text), |_, line| line.out.accept(Statement::Label(id), at))
    }

    fn numeric_label(&mut self, number: u64, at: Excerpt<'_>) -> Result<()> {
        self.out.accept(Statement::NumericLabel(number), at)
    }

    fn assignment(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        self.line(at, cursor, |_, line| symbol::assignment(line, name, at, AssignmentForm::Equals))
    }

    #[inline(always)]
    fn usual_mnemonic<'t>(&mut self, cursor: &mut Cursor<'t>) -> Option<(MetMnemonic, Excerpt<'t>)> {
        scan::usual_instruction(cursor, &mut self.state.instructions.parser)
    }

    // Not in a debug build, where it would swell the stack of every nested expansion.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn usual_instruction(&mut self, mnemonic: MetMnemonic, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let result = self.state.instructions.read_known(self.env, mnemonic, at, cursor, self.out);
        self.out.end_line(at);
        result
    }

    #[inline(never)]
    fn instruction(&mut self, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let result = self.state.instructions.read(self.env, None, at, cursor, self.out);
        self.out.end_line(at);
        result
    }

    fn may_read_ahead(name: &[u8]) -> bool {
        data::is_plain(name) || Mnemonic::find(name).is_some()
    }

    #[inline(never)]
    fn skip_ahead(&mut self, text: &[u8], start: usize, most: u64) -> Skipped {
        match &mut self.state.ahead {
            Some(ahead) => ahead.take((text, start), most, &self.state.instructions, self.out),
            None => Skipped::nothing(start),
        }
    }

    #[inline(never)]
    fn directive(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<bool> {
        self.line(at, cursor, |state, line| state.directive(name, line).transpose().map(|known| known.is_some()))
    }

    fn bytes(&mut self, bytes: &[u8], at: Excerpt<'_>) -> Result<()> {
        self.line(at, &mut Cursor::new(at.text), |_, line| {
            // As text, a byte takes up to four more.
            let copies = if line.is_printed() { 5 } else { 1 };
            line.out.check_room(bytes.len() as u64 * copies, at)?;
            line.out.accept(Statement::Bytes(bytes), at)
        })
    }

    #[cold]
    fn wrong_statement(&mut self, at: Excerpt<'_>) {
        self.out.wrong_statement();
        self.out.end_line(at);
    }

    fn check_room(&self, at: Excerpt<'_>) -> Result<()> {
        self.out.check_room(0, at)
    }
}

impl ParserState<'_, '_> {
    /// Gives `None` if there is no directive of this name.
    #[inline(always)]
    fn directive(&mut self, name: &[u8], line: &mut Operands<impl Receiver>) -> Option<Result<()>> {
        use SymbolAttribute::{Binding, Listed, Visibility};
        Some(match name {
            b".set" | b".equ" => symbol::set(line, AssignmentForm::Set),
            b".equiv" => symbol::set(line, AssignmentForm::Once),
            b".globl" | b".global" => symbol::attribute(line, Binding(STB_GLOBAL), b".globl"),
            b".weak" | b".weak_reference" => symbol::attribute(line, Binding(STB_WEAK), b".weak"),
            b".local" => symbol::attribute(line, Binding(STB_LOCAL), name),
            b".hidden" => symbol::attribute(line, Visibility(STV_HIDDEN), name),
            b".protected" => symbol::attribute(line, Visibility(STV_PROTECTED), name),
            b".internal" => symbol::attribute(line, Visibility(STV_INTERNAL), name),
            b".no_dead_strip" => symbol::attribute(line, Listed, name),
            b".type" => symbol::kind(line),
            b".size" => symbol::size(line),
            b".comm" | b".common" | b".lcomm" => symbol::common(line, name == b".lcomm"),
            b".weakref" | b".symver" | b".cg_profile" | b".addrsig" | b".addrsig_sym" => symbol::hint(line, name),
            b".extern" | b".line" => {
                scan::to_end(line);
                Ok(())
            }

            b".octa" => data::wide_integers(line),
            b".float" | b".single" | b".dc.s" => data::reals(line, 4),
            b".double" | b".dc.d" => data::reals(line, 8),
            b".uleb128" | b".sleb128" => data::leb128(line, name == b".sleb128"),
            b".ascii" | b".asciz" | b".string" => data::strings(line, name != b".ascii"),
            // As in LLVM, the escapes in these two stay as they are written.
            b".ident" => {
                token::raw_string(line).and_then(|text| line.out.accept(Statement::Identification(text), line.head))
            }
            b".version" => {
                token::raw_string(line).and_then(|text| line.out.accept(Statement::VersionNote(text), line.head))
            }
            b".reloc" => data::relocation(line),

            b".zero" | b".space" | b".skip" => padding::space(line),
            b".fill" => padding::fill(line),
            b".org" => padding::origin(line),
            b".p2align" => padding::align(line, true, 1),
            b".p2alignw" => padding::align(line, true, 2),
            b".p2alignl" => padding::align(line, true, 4),
            b".align" | b".balign" => padding::align(line, false, 1),
            b".balignw" => padding::align(line, false, 2),
            b".balignl" | b".align32" => padding::align(line, false, 4),
            b".prefalign" => padding::preferred_alignment(line),
            b".dcb.b" => padding::block(line, 1, false),
            b".dcb" | b".dcb.w" => padding::block(line, 2, false),
            b".dcb.l" | b".dcb.s" => padding::block(line, 4, name == b".dcb.s"),
            b".dcb.d" => padding::block(line, 8, true),
            b".ds.b" => padding::storage(line, 1),
            b".ds" | b".ds.w" => padding::storage(line, 2),
            b".ds.l" | b".ds.s" => padding::storage(line, 4),
            b".ds.d" => padding::storage(line, 8),
            b".ds.p" | b".ds.x" => padding::storage(line, 12),

            b".text" | b".data" | b".bss" | b".rodata" | b".tdata" | b".tbss" => section::named(line, Some(name)),
            b".subsection" => section::named(line, None),
            b".section" | b".pushsection" => section::general(line, name == b".pushsection"),
            b".popsection" => line.out.accept(Statement::PopSection, line.head),
            b".previous" => line.out.accept(Statement::PreviousSection, line.head),

            b".file" => debug::file(line),
            b".loc" => debug::row(line, &mut self.is_inside_statement),
            b".loc_label" => line.symbol_at(true).and_then(|(id, at)| line.out.accept(Statement::LineLabel(id), at)),
            [b'.', b'c', b'f', b'i', b'_', ..] => debug::frame(line, name).transpose()?,

            _ if data::is_plain(name) => data::plain(name, line)?,
            _ => {
                let result = match name.strip_prefix(PREFIX.as_bytes()) {
                    Some(rest) if line.env.rules.extensions => {
                        Some(self.own_directive(str::from_utf8(rest).ok()?, line))
                    }
                    _ => self.target_directive(str::from_utf8(name).ok()?, line),
                };
                if let Some(settings) = self.target.take_change() {
                    self.instructions.retarget(line.env, settings);
                }
                result?
            }
        })
    }

    /// The directives of the AMDGPU target: target IDs, kernel descriptors, metadata and notes.
    #[inline(never)]
    fn target_directive<R: Receiver>(&mut self, name: &str, line: &mut Operands<R>) -> Option<Result<()>> {
        type Read<R> = fn(&mut ParserState, &mut Operands<R>) -> Result<()>;
        let is_field = |name| gfxasm_descriptor::Field::ALL.iter().any(|field| field.name() == name);
        let (home, read): (Placing, Read<R>) = match name {
            ".amdhsa_kernel" => (Placing::SinceV3, |it, line| descriptor::block(line, it.target.settings())),
            ".amdgcn_target" => {
                (Placing::Anywhere, |it, line| it.target.read_target(line, Placing::Anywhere).map(drop))
            }
            ".amdhsa_code_object_version" => (Placing::Hsa, |it, line| it.target.version(line)),
            hsa::START => (Placing::SinceV3, |it, line| {
                metadata::hsa_block(line, it.target.settings(), it.ahead.as_ref().map(|ahead| ahead.shared))
            }),
            ".amdgpu_info" => (Placing::Anywhere, |_, line| symbol::function_info(line)),
            ".amdgpu_lds" => (Placing::Anywhere, |it, line| symbol::lds(line, it.target.settings())),
            pal::START => (Placing::Anywhere, |it, line| it.pal.block(line, &mut it.target)),
            pal::PAIRS => (Placing::Pal, |it, line| it.pal.pairs(line)),
            ".amd_amdgpu_isa" => (Placing::Anywhere, |it, line| it.target.isa_name(line)),
            ".amd_kernel_code_t" => (Placing::V2OrGraphics, |it, line| kernel_code::block(line, it.target.settings())),
            ".amdgpu_hsa_kernel" => (Placing::V2OrGraphics, |_, line| kernel_code::mark_kernel(line)),
            ".hsa_code_object_version" => (Placing::V2, |_, line| target::v2_version(line)),
            ".hsa_code_object_isa" => (Placing::V2, |it, line| it.target.v2_isa(line)),
            v2::START => (Placing::V2, |_, line| metadata::v2_block(line)),
            _ if name == KernelBlock::END || name.strip_prefix(".amdhsa_").is_some_and(is_field) => {
                return Some(Err(line.head.error(format!("`{name}` is outside an `.amdhsa_kernel` block"))));
            }
            _ => return None,
        };
        let Err(why) = self.target.require(line, home) else { return Some(read(self, line)) };
        block::skip_refused(line, name);
        Some(Err(line.head.error(format!("`{name}` {why}"))))
    }

    /// gfxasm's own directives, which say what LLVM's cannot: a file's exact layout and conventions.
    #[inline(never)]
    fn own_directive(&mut self, name: &str, line: &mut Operands<impl Receiver>) -> Result<()> {
        let mut arguments = Vec::new();
        self.instructions.parser.is_for_dis |= name == "version";
        match name {
            "wave" => return self.target.wave(line),
            "filler" => return self.instructions.read_conventions(line),
            "unpadded_branches" => return line.out.accept(Statement::UnpaddedBranches, line.head),
            _ => line.each(|line, start| {
                let key = scan::keyword(line).and_then(|key| str::from_utf8(key).ok());
                let value = match line.peek() {
                    b'0'..=b'9' => StatementValue::Number(scan::integer(line)?),
                    b'"' => StatementValue::String(token::string(line)?),
                    _ => StatementValue::Word(token::symbol_name(line)?),
                };
                arguments.push(StatementArgument { key, value });
                line.env.keep_text(line.at - start);
                line.out.check_room(0, line.since(start))
            })?,
        }
        line.out.accept(Statement::FileLayout(&LayoutStatement { name, arguments }), line.head)
    }
}
