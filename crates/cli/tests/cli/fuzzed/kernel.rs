//! Any words as a kernel end in a result or a fault, with and without the sanitizer, and neither read nor write the
//! host's memory around their buffer. Three bytes choose the processor, the launch, and how the rest is read.

use std::sync::OnceLock;

use gfxasm::{Launch, Loader, RunOptions};
use gfxasm_isa::{Form, Isa, Mnemonic};
use gfxasm_target::{Processor, Wave};

use super::support::runs;

const PROCESSORS: [&str; 12] = [
    "gfx600", "gfx700", "gfx803", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1151", "gfx1201",
    "gfx1250",
];
const CODE_BYTES: usize = 256;
const BUFFER_BYTES: usize = 4096;
/// The host's memory on each side of the buffer.
const MARGIN: usize = 1024;

/// A code object with room for the words.
struct Frame {
    object: Vec<u8>,
    room: usize,
    isa: Isa,
    forms: Vec<Form>,
}

impl Frame {
    /// Low registers hold addresses: s[0:3] describe the buffer, v0 is an offset, and v[2:3] point into it.
    fn new(processor: Processor, is_wide: bool) -> Frame {
        let has_choice = processor.is_at_least(10, 0) && !processor.is_gfx12_5();
        let wave = if is_wide && has_choice { Wave::Wave64 } else { processor.default_wave() };
        let mut lines = vec!["user_sgpr_kernarg_segment_ptr 1", "next_free_vgpr 256", "next_free_sgpr 80"];
        lines.extend(["group_segment_fixed_size 4096", "private_segment_fixed_size 64"]);
        lines.extend(processor.has_unified_vgprs().then_some("accum_offset 128"));
        lines.extend(has_choice.then_some(if is_wide { "wavefront_size32 0" } else { "wavefront_size32 1" }));
        let wait = if processor.is_at_least(12, 0) { "s_wait_kmcnt" } else { "s_waitcnt" };
        let format = if processor.is_gfx12_5() { 0 } else { 0x3102_7fac };
        let assemble = |scratch| {
            let descriptor: String = lines.iter().chain([&scratch]).map(|line| format!(".amdhsa_{line}\n")).collect();
            let source = format!(
                ".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n.globl k\n.p2align 8\n.type k,@function\nk:\n\
                 s_load_dwordx2 s[0:1], s[0:1], 0\n{wait} 0\ns_mov_b32 s2, 8192\ns_mov_b32 s3, {format}\n\
                 s_mov_b32 m0, 4000\nv_lshlrev_b32 v0, 4, v0\nv_or_b32 v2, s0, v0\nv_mov_b32 v3, s1\n\
                 .ascii \"room\"\n.zero {CODE_BYTES} - 4\n.rept 6\ns_endpgm\n.endr\n\
                 .rodata\n.p2align 6\n.amdhsa_kernel k\n{descriptor}.end_amdhsa_kernel\n"
            );
            let wave = if wave == Wave::Wave64 { gfxasm::Wave::Wave64 } else { gfxasm::Wave::Wave32 };
            gfxasm::Assembler::new().wave(wave).assemble(source)
        };
        let object = assemble("enable_private_segment 1")
            .or_else(|_| assemble("system_sgpr_private_segment_wavefront_offset 1"))
            .unwrap()
            .bytes;
        let isa = Isa::new(processor).with_wave(wave).with_halves(true);
        let mut forms = Vec::from_iter(Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)));
        // Dual instructions have more forms than all others.
        forms.retain(|form| form.partner_operation().is_none() || form.bits() % 7 == 0);
        Frame { room: object.windows(4).position(|bytes| bytes == b"room").unwrap(), object, isa, forms }
    }

    /// Two bytes choose a form, and fourteen its free bits, so that most bytes make an instruction.
    fn shaped(&self, piece: [u8; 16]) -> Vec<u8> {
        let bits = u128::from_le_bytes(piece);
        let form = self.forms[usize::from(bits as u16) % self.forms.len()];
        let (used, identifying) = (form.shape().used, form.shape().identifying);
        let bytes = [form.bits() & used ^ bits >> 16 & !identifying, 0].map(u128::to_le_bytes);
        let size = self.isa.decode(bytes.as_flattened()).map_or(0, |instruction| instruction.size());
        bytes.as_flattened()[..size].into()
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let code = "ds_write_b32 v0, v2\nbuffer_load_dword v1, v0, s[0:3], 0 offen\ns_cbranch_scc1 0\nds_read_b32 v4, v0\n\
                v_add_f32 v1, v4, v1\nbuffer_store_dword v1, v0, s[0:3], null offen";
    let seed = |(number, name): (usize, &&str)| {
        let mut assembler = gfxasm::Assembler::new();
        assembler.parse_target(name).unwrap().output(gfxasm::Output::Raw);
        let [old, new] = [("null", "0"), ("], 0", "], null")].map(|(from, to)| code.replace(from, to));
        let words = assembler.assemble(old).or_else(|_| assembler.assemble(new)).unwrap().bytes;
        [[number as u8, 0x13, 0].into_iter().chain(words).collect(), vec![number as u8, 0x22, 1, 1, 1, 1, 1]]
    };
    PROCESSORS.iter().enumerate().flat_map(seed).collect()
}

pub fn try_out(input: &[u8]) -> bool {
    static FRAMES: [[OnceLock<Frame>; 2]; PROCESSORS.len()] = [const { [const { OnceLock::new() }; 2] }; _];
    let &[processor, sizes, choices, ref words @ ..] = input else { return false };
    let (processor, chosen) = (usize::from(processor) % PROCESSORS.len(), |bit: u8| choices >> bit & 1 != 0);
    let new = || Frame::new(Processor::named(PROCESSORS[processor]).unwrap(), chosen(1));
    let frame = FRAMES[processor][usize::from(chosen(1))].get_or_init(new);
    let shaped = || words.as_chunks().0.iter().flat_map(|&piece| frame.shaped(piece)).collect();
    let mut code: Vec<u8> = if chosen(0) { shaped() } else { words[..words.len() & !3].into() };
    code.truncate(CODE_BYTES);
    let (mut object, end) = (frame.object.clone(), frame.room + CODE_BYTES);
    object.copy_within(end..end + 24, frame.room + code.len());
    object[frame.room..][..code.len()].copy_from_slice(&code);
    let kernel = Loader::new().read("k.hsaco", object);

    let outcome = |around: u8, is_watched: bool| {
        let mut memory = vec![around; BUFFER_BYTES + 2 * MARGIN];
        let buffer = &mut memory[MARGIN..][..BUFFER_BYTES];
        buffer.iter_mut().step_by(4).zip((0..=255).cycle()).for_each(|(byte, value)| *byte = value);
        buffer.as_chunks_mut::<4>().0.iter_mut().for_each(|word| word[1..].fill(choices & 0xc0));
        let threads = [1, 33, 64, 100, 256][usize::from(sizes & 15) % 5];
        let (mut launch, mut options) =
            (Launch::new([1 + u32::from(sizes >> 4 & 1), 1, 1], [threads, 1, 1]), RunOptions::default());
        (options.max_steps, options.exact_matrices) = (600, chosen(2));
        (options.sanitize, options.profile, options.trace) =
            (is_watched, is_watched && chosen(3), is_watched && chosen(4));
        let has_ended = runs(&kernel, launch.buffer(buffer), options.on_trace(|_| true));
        drop(launch);
        let buffer = Vec::from_iter(memory.drain(MARGIN..MARGIN + BUFFER_BYTES));
        assert!(memory.iter().all(|&byte| byte == around), "the host's memory was written");
        (has_ended, buffer)
    };
    assert!(outcome(0x55, false) == outcome(0xaa, false), "the host's memory was read");
    outcome(0x55, true).0
}
