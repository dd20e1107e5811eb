//! The instructions of a generated kernel: loads, waits and arithmetic, in loops and under lane masks.

use fastrand::Rng;

use super::{Chip, SGPRS};

/// The lines that arithmetic is drawn from, each as often as mix.tsv says. A tab parts two instructions.
fn mix(chip: Chip) -> Vec<&'static str> {
    let rows = include_str!("mix.tsv").lines().filter_map(|row| row.split_once('\t'));
    let own = rows.filter(|(processor, _)| ["any", chip.name].contains(processor));
    let weighted = own.filter_map(|(_, rest)| rest.split_once('\t'));
    weighted.flat_map(|(weight, line)| vec![line; weight.parse().expect("a weight is a number")]).collect()
}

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
    let [four_words, sixteen_words] = if chip == Chip::GFX1100 { ["b128", "b512"] } else { ["dwordx4", "dwordx16"] };
    let free_vgprs = vgprs - 2 * LOADS;
    let mut writer = Writer { chip, random, free_vgprs, lines: mix(chip), text: String::new(), instructions: 0 };
    // Arithmetic reads any free register, so each gets a value first.
    writer.write(&format!("s_load_{four_words} s[0:3], s[4:5], 0x0\ns_waitcnt lgkmcnt(0)"));
    for first in (FIRST_FREE_SGPR..SGPRS).step_by(16) {
        writer.write(&format!("s_load_{sixteen_words} s[{first}:{}], s[2:3], {:#x}", first + 15, 4 * first));
    }
    for first in (4..free_vgprs).step_by(4) {
        writer.write(&format!("global_load_{four_words} v[{first}:{}], v0, s[0:1] offset:{}", first + 3, 4 * first));
    }
    writer.write("v_mov_b32_e32 v1, 0\nv_mov_b32_e32 v2, 0\nv_mov_b32_e32 v3, 0\ns_waitcnt vmcnt(0) lgkmcnt(0)");
    while writer.instructions < length {
        writer.region(&format!(".LBB{number}_{}", writer.instructions));
    }
    writer.text
}

impl Writer {
    fn region(&mut self, label: &str) {
        let (saved, exec) = if self.chip.lanes == 64 { ("s[10:11]", "exec") } else { ("s10", "exec_lo") };
        let lanes = self.chip.lanes;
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
        let load = if self.chip == Chip::GFX1100 { "global_load_b64" } else { "global_load_dwordx2" };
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
        for line in lines.split(['\n', '\t']) {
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
        let (random, wave64) = (&mut self.random, self.chip.lanes == 64);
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
