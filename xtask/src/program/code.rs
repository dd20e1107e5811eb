//! The instructions of a generated kernel: loads, waits and arithmetic, in loops and under lane masks.

use fastrand::Rng;

use super::{Chip, SGPRS};

/// How often each line is chosen. [`Writer::placeholder`] fills in what follows a `%`.
const COMMON: &[(u32, &str)] = &[
    (16, "v_mov_b32_e32 %v, %v"),
    (6, "v_mov_b32_e32 %v, %s"),
    (5, "v_mov_b32_e32 %v, 0"),
    (2, "v_mov_b32_e32 %v, %l"),
    (14, "v_fma_f32 %v, %v, %v, %v"),
    (3, "v_fma_f32 %v, -%v, %s, |%v|"),
    (6, "v_fmac_f32_e32 %v, %v, %v"),
    (6, "v_mul_f32_e32 %v, %v, %v"),
    (2, "v_mul_f32_e32 %v, %l, %v"),
    (3, "v_add_f32_e32 %v, 1.0, %v"),
    (10, "v_fma_f64 %w, %w, %w, %w"),
    (4, "v_mul_f64 %w, %w, -%w"),
    (3, "v_add_f64 %w, %w, %p"),
    (6, "v_lshlrev_b64 %w, %i, %w"),
    (5, "v_ashrrev_i32_e32 %v, 31, %v"),
    (3, "v_lshlrev_b32_e32 %v, %i, %v"),
    (2, "v_and_b32_e32 %v, %l, %v"),
    (2, "v_or_b32_e32 %v, %i, %v"),
    (4, "v_mul_lo_u32 %v, %v, %s"),
    (2, "v_add3_u32 %v, %v, %v, %v"),
    (2, "v_lshl_add_u32 %v, %v, %i, %s"),
    (1, "v_bfe_u32 %v, %v, %i, 8"),
    (1, "v_cvt_f32_u32_e32 %v, %v"),
    (1, "v_pk_fma_f16 %v, %v, %v, %v op_sel_hi:[1,0,1]"),
    (4, "v_cmp_gt_i32_e32 %c, %s, %v\nv_cndmask_b32_e32 %v, 0, %v, %c"),
    (2, "v_cmp_lt_f32_e64 %m, %v, %v\nv_cndmask_b32_e64 %v, %v, %v, %m"),
    (4, "s_mov_b32 %s, %l"),
    (2, "s_mov_b64 %p, %p"),
    (3, "s_add_u32 %s, %s, %s\ns_addc_u32 %s, %s, 0"),
    (2, "s_mul_i32 %s, %s, %s"),
    (2, "s_lshl_b64 %p, %p, %i"),
    (1, "s_cmp_eq_u32 %s, 0\ns_cselect_b32 %s, -1, 0"),
];

const GFX908: &[(u32, &str)] = &[
    (12, "v_add_co_u32_e32 %v, vcc, %s, %v\nv_addc_co_u32_e32 %v, vcc, %v, %v, vcc"),
    (6, "v_add_u32_e32 %v, %s, %v"),
    (3, "v_mad_u64_u32 %w, %m, %v, %s, %w"),
    (1, "s_nop 4\nv_mov_b32_dpp %v, %v row_shr:1 row_mask:0xf bank_mask:0xf"),
    (1, "v_or_b32_sdwa %v, %v, %v dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0 src1_sel:DWORD"),
    (2, "ds_write_b32 %v, %v offset:%o"),
    (2, "ds_read_b64 %w, %v offset:%o\ns_waitcnt lgkmcnt(0)"),
    (3, "global_store_dword %w, %v, off offset:%o"),
];

const GFX1030: &[(u32, &str)] = &[
    (12, "v_add_co_u32 %v, vcc_lo, %s, %v\nv_add_co_ci_u32_e32 %v, vcc_lo, %v, %v, vcc_lo"),
    (6, "v_add_nc_u32_e32 %v, %s, %v"),
    (3, "v_mad_u64_u32 %w, null, %v, %s, %w"),
    (1, "v_mov_b32_dpp %v, %v row_shr:1 row_mask:0xf bank_mask:0xf"),
    (1, "v_fmaak_f32 %v, %v, %v, %l"),
    (2, "ds_write_b32 %v, %v offset:%o"),
    (2, "ds_read_b64 %w, %v offset:%o\ns_waitcnt lgkmcnt(0)"),
    (3, "global_store_dword %w, %v, off offset:%o"),
];

const GFX1100: &[(u32, &str)] = &[
    (10, "v_add_co_u32 %v, vcc_lo, %s, %v\nv_add_co_ci_u32_e32 %v, vcc_lo, %v, %v, vcc_lo"),
    (6, "v_add_nc_u32_e32 %v, %s, %v"),
    (8, "v_dual_mul_f32 %0, %0, %1 :: v_dual_mov_b32 %1, %1"),
    (4, "v_dual_fmaak_f32 %1, %1, %0, %l :: v_dual_add_f32 %0, %0, %1"),
    (14, "s_delay_alu instid0(VALU_DEP_%d) | instskip(NEXT) | instid1(VALU_DEP_%d)"),
    (8, "s_delay_alu instid0(VALU_DEP_%d)"),
    (3, "s_delay_alu instid0(SALU_CYCLE_1)"),
    (2, "ds_store_b32 %v, %v offset:%o"),
    (2, "ds_load_b64 %w, %v offset:%o\ns_waitcnt lgkmcnt(0)"),
    (3, "global_store_b32 %w, %v, off offset:%o"),
];

/// So many loads are in flight at most, each into one of the last pairs of VGPRs.
const LOADS: u32 = 4;
/// The SGPRs below hold pointers, a loop's counter and lane masks.
const FIRST_FREE_SGPR: u32 = 16;

struct Writer {
    chip: Chip,
    random: Rng,
    /// The VGPRs that arithmetic uses.
    free_vgprs: u32,
    lines: Vec<&'static str>,
    text: String,
    instructions: usize,
}

/// At least `length` instructions. `number` keeps its labels apart from those of other kernels.
pub fn body(chip: Chip, number: usize, length: usize, vgprs: u32, random: Rng) -> String {
    let (own, scalar_load) = match chip {
        Chip::Gfx908 => (GFX908, "s_load_dwordx4"),
        Chip::Gfx1030 => (GFX1030, "s_load_dwordx4"),
        Chip::Gfx1100 => (GFX1100, "s_load_b128"),
    };
    let lines = COMMON.iter().chain(own).flat_map(|&(weight, line)| (0..weight).map(move |_| line)).collect();
    let free_vgprs = vgprs - 2 * LOADS;
    let mut writer = Writer { chip, random, free_vgprs, lines, text: String::new(), instructions: 0 };
    writer.write(&format!("{scalar_load} s[0:3], s[4:5], 0x0\n{scalar_load} s[16:19], s[4:5], 0x10"));
    writer.write("s_waitcnt lgkmcnt(0)");
    while writer.instructions < length {
        writer.region(&format!(".LBB{number}_{}", writer.instructions));
    }
    writer.text
}

impl Writer {
    fn region(&mut self, label: &str) {
        let (saved, exec) = if self.chip.lanes() == 64 { ("s[10:11]", "exec") } else { ("s10", "exec_lo") };
        let lanes = self.chip.lanes();
        if self.random.u32(..4) == 0 {
            self.write("s_mov_b32 s8, 0");
            self.text += &format!("{label}:                               ; =>This Inner Loop Header: Depth=1\n");
            self.block();
            self.write(&format!("s_add_i32 s8, s8, 1\ns_cmp_lt_i32 s8, %s\ns_cbranch_scc1 {label}"));
        } else {
            self.write(&format!("v_cmp_gt_u32_e32 %c, %s, %v\ns_and_saveexec_b{lanes} {saved}, %c"));
            self.write(&format!("s_cbranch_execz {label}"));
            self.text += &format!("; %bb.{}:\n", self.instructions);
            self.block();
            self.text += &format!("{label}:\n");
            self.write(&format!("s_or_b{lanes} {exec}, {exec}, {saved}"));
        }
    }

    fn block(&mut self) {
        let load = if self.chip == Chip::Gfx1100 { "global_load_b64" } else { "global_load_dwordx2" };
        let pairs = (0..self.random.u32(..=LOADS)).map(|index| self.free_vgprs + 2 * index);
        let pairs: Vec<_> = pairs.map(|first| format!("v[{first}:{}]", first + 1)).collect();
        for pair in &pairs {
            self.arithmetic(4);
            let address = if self.random.bool() { "%w, off" } else { "%v, s[0:1] offset:%o" };
            self.write(&format!("{load} {pair}, {address}"));
        }
        self.arithmetic(16);
        for (later, pair) in pairs.iter().rev().enumerate().rev() {
            self.write(&format!("s_waitcnt vmcnt({later})\nv_fma_f64 %w, {pair}, %w, %w"));
            self.arithmetic(3);
        }
    }

    fn arithmetic(&mut self, most: u32) {
        for _ in 0..self.random.u32(..=most) {
            let line = self.lines[self.random.u32(..self.lines.len() as u32) as usize];
            self.write(line);
        }
    }

    fn write(&mut self, lines: &str) {
        for line in lines.lines() {
            let mut pieces = line.split('%');
            self.text.extend(["\t", pieces.next().unwrap_or_default()]);
            for piece in pieces {
                let filled = self.placeholder(piece.as_bytes()[0]);
                self.text.extend([&filled, &piece[1..]]);
            }
            self.text.push('\n');
            self.instructions += 1;
        }
    }

    fn placeholder(&mut self, letter: u8) -> String {
        let (random, wave64) = (&mut self.random, self.chip.lanes() == 64);
        let pair = |file: char, first: u32| format!("{file}[{}:{}]", first & !1, first | 1);
        match letter {
            b'v' => format!("v{}", random.u32(..self.free_vgprs)),
            // A VGPR in this bank.
            b'0' | b'1' => format!("v{}", random.u32(..self.free_vgprs) & !3 | u32::from(letter - b'0')),
            b'w' => pair('v', random.u32(..self.free_vgprs)),
            b's' => format!("s{}", random.u32(FIRST_FREE_SGPR..SGPRS)),
            b'p' => pair('s', random.u32(FIRST_FREE_SGPR..SGPRS)),
            b'c' => if wave64 { "vcc" } else { "vcc_lo" }.into(),
            b'm' => if wave64 { "s[12:13]" } else { "s12" }.into(),
            b'i' => random.u32(1..17).to_string(),
            b'd' => random.u32(1..5).to_string(),
            b'o' => (8 * random.u32(1..128)).to_string(),
            b'l' => format!("{:#x}", random.u32(0x3000_0000..0x4800_0000)),
            _ => unreachable!("no line has this placeholder"),
        }
    }
}
