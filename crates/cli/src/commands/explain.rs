//! `gfxasm explain`.

use gfxasm::{ExplainOptions, Wave};

use crate::flags::parse_wave;
use crate::{Destination, Failure, Outcome};

/// Say what an instruction, a rule of check or a directive is
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  gfxasm explain v_mfma_f32_16x16x16_f16 --mcpu gfx942\n  \
    gfxasm explain missing-wait\n  gfxasm explain .amdhsa_accum_offset")]
pub struct ExplainCommand {
    /// An instruction under any generation's name for it, a rule, or a directive
    name: String,
    /// The processor whose forms and costs are shown [default: a common one that has the instruction]
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    /// The wave size [default: the processor's usual one]
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<Wave>,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

impl ExplainCommand {
    pub fn run(self) -> Outcome {
        let target = self.mcpu.map(|text| text.parse()).transpose();
        let mut options = ExplainOptions::default();
        (options.target, options.wave) = (target.map_err(|why| Failure::usage(format!("--mcpu: {why}")))?, self.wave);
        let explanation = gfxasm::explain(&self.name, &options)?;
        Destination::print(if self.json { explanation.to_json() + "\n" } else { explanation.to_string() })
    }
}
