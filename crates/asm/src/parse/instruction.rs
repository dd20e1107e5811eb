//! Instructions. Reading one is a function of its line, the [`Parser`] and the values of the names in it, so any
//! thread with a copy of the parser can read the lines that hold no names.
//!
//! A kernel's descriptor, which states its wave size, comes after its code. So where nothing else states one, an
//! instruction that is wrong for 32 lanes and right for 64 makes the code wave64 up to the next named label. The emitter
//! checks in the end that the descriptors agree.

use gfxasm_isa::{Isa, Mnemonic};
use gfxasm_syntax::{Conventions, Cursor, Error, MetMnemonic, Parsed, Parser, Result};
use gfxasm_target::{Settings, Wave};

use crate::environment::Env;
use crate::scan::Excerpt;
use crate::statement::{Receiver, Statement, isa_of};

pub struct InstructionReader {
    pub parser: Parser,
    isa: Isa,
    /// Room for each instruction in turn.
    parsed: Parsed,
    /// Changes whenever the parser does.
    edition: u32,
    lacks_processor: bool,
    may_guess_wave64: bool,
    /// The parser for wave32, while a guess holds.
    set_aside: Option<Box<Parser>>,
}

impl InstructionReader {
    pub fn new(env: Env<'_>) -> InstructionReader {
        InstructionReader::for_target(env, &env.options.settings)
    }

    fn for_target(env: Env<'_>, settings: &Settings) -> InstructionReader {
        let (isa, is_open) = (isa_of(settings), env.rules.source_states_target);
        let has_both_waves = isa.wave() == Wave::Wave32 && settings.processor().has_wave(Wave::Wave64);
        let parser = Parser::new(isa, env.options.dialect).with_either_wave(settings.accepts_both_waves());
        InstructionReader {
            parsed: parser.blank(),
            parser,
            isa,
            edition: 0,
            lacks_processor: is_open && !settings.has_processor,
            may_guess_wave64: is_open && settings.stated_wave().is_none() && has_both_waves,
            set_aside: None,
        }
    }

    pub fn retarget(&mut self, env: Env<'_>, settings: &Settings) {
        let old = std::mem::replace(self, InstructionReader::for_target(env, settings));
        self.parser.set_conventions(old.parser.conventions().clone());
        (self.parser.is_for_dis, self.edition) = (old.parser.is_for_dis, old.edition + 1);
    }

    /// `.gfxasm_filler`.
    pub fn read_conventions(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let conventions = Conventions::parse(cursor, &self.isa)?;
        self.end_wave_guess();
        self.parser.set_conventions(conventions);
        self.edition += 1;
        Ok(())
    }

    pub fn edition(&self) -> u32 {
        self.edition
    }

    /// For another thread.
    pub fn copy(&self) -> Option<(u32, Parser)> {
        (!self.lacks_processor).then(|| (self.edition, self.parser.clone()))
    }

    #[inline(always)]
    pub fn read_known(
        &mut self,
        env: Env,
        mnemonic: MetMnemonic,
        at: Excerpt,
        cursor: &mut Cursor,
        out: &mut impl Receiver,
    ) -> Result<()> {
        if !self.lacks_processor && self.parser.first_try(mnemonic, cursor, out.symbols(), &mut self.parsed) {
            out.instruction(&mut self.parsed, &self.isa, at);
            return Ok(());
        }
        std::hint::cold_path();
        self.read(env, Some(self.parser.mnemonic(mnemonic)), at, cursor, out)
    }

    /// `tried` is the mnemonic, if the parser has had its first try.
    #[inline(never)]
    pub fn read(
        &mut self,
        env: Env,
        tried: Option<Mnemonic>,
        at: Excerpt,
        cursor: &mut Cursor,
        out: &mut impl Receiver,
    ) -> Result<()> {
        if self.lacks_processor {
            let help = "give `--mcpu`, such as `--mcpu gfx942`, or start the source with `.amdgcn_target`";
            return Err(env.fatal(at, "the processor is not known").with_help(help));
        }
        let operands = cursor.at;
        let result = match tried {
            Some(mnemonic) => self.parser.second_try(mnemonic, at.span(), cursor, out.symbols()),
            None => self.parser.parse(&at.text[at.span()], at.start, cursor, out.symbols()),
        };
        match result {
            Ok(mut parsed) => out.instruction(&mut parsed, &self.isa, at),
            Err(error) => self.read_as_wave64(env, error, (at, operands), cursor, out)?,
        }
        Ok(())
    }

    /// Gives `error` back unless the instruction, whose operands start at `operands`, is right for 64 lanes.
    #[cold]
    #[inline(never)]
    fn read_as_wave64(
        &mut self,
        env: Env,
        error: Error,
        (at, operands): (Excerpt, usize),
        cursor: &mut Cursor,
        out: &mut impl Receiver,
    ) -> Result<()> {
        if !self.may_guess_wave64 || self.set_aside.is_some() {
            return Err(error);
        }
        cursor.at = operands;
        let isa = self.isa.with_wave(Wave::Wave64);
        let mut parser = Parser::new(isa, env.options.dialect);
        parser.set_conventions(self.parser.conventions().clone());
        parser.is_for_dis = self.parser.is_for_dis;
        let Ok(mut parsed) = parser.parse(&at.text[at.span()], at.start, cursor, out.symbols()) else {
            return Err(error);
        };
        (self.set_aside, self.isa) = (Some(Box::new(std::mem::replace(&mut self.parser, parser))), isa);
        self.edition += 1;
        out.accept(Statement::WaveGuess(&error), at).map(|()| out.instruction(&mut parsed, &isa, at))
    }

    pub fn end_wave_guess(&mut self) {
        if let Some(usual) = self.set_aside.take() {
            (self.parser, self.isa) = (*usual, self.isa.with_wave(Wave::Wave32));
            self.edition += 1;
        }
    }
}
