//! Kernel descriptors in a listing.

use gfxasm_codeobj::consts::{STT_AMDGPU_HSA_KERNEL, STT_OBJECT};
use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{BlockStyle, Descriptor, EntryPoint};
use gfxasm_disasm::stream::Stream;
use gfxasm_target::Settings;

use crate::Result;
use crate::labels::{ListedSymbol, spelled};

const SIZE: usize = 64;
const V2_SIZE: usize = 256;

/// Lists the descriptor that starts `bytes`, if one of the labels says that there is one, and gives its size.
pub fn write(labels: &[ListedSymbol], bytes: &[u8], settings: &Settings, out: &mut Stream) -> Result<usize> {
    for label in labels {
        let mut text = Vec::new();
        let (size, result) = match (label.kind, label.name.strip_suffix(b".kd")) {
            (STT_AMDGPU_HSA_KERNEL, _) => {
                let code = KernelCode::read(bytes).ok_or(format!("amd_kernel_code_t must be {V2_SIZE} bytes"));
                (V2_SIZE, code.map(|code| code.write(&mut text, settings.processor())))
            }
            (STT_OBJECT, Some(kernel)) => {
                // The distance to the next symbol says nothing of the descriptor's size.
                let descriptor = Descriptor::at(label.address, bytes.get(..SIZE).unwrap_or(bytes));
                let write = |descriptor: Descriptor| {
                    descriptor.write(&mut text, &spelled(kernel), EntryPoint::Kernel, settings, BlockStyle::Listing)
                };
                (SIZE, descriptor.map(write).map_err(|why| why.to_string()))
            }
            _ => continue,
        };
        let size = size.min(bytes.len());
        out.text.push(text);
        if let Err(why) = result {
            let name = String::from_utf8_lossy(&label.shown);
            writeln!(out, "; error decoding {name}: {why}\n; decoding failed region as bytes")?;
            bytes[..size].iter().try_for_each(|byte| writeln!(out, "\t.byte\t {byte:#X}"))?;
        }
        return Ok(size);
    }
    Ok(0)
}
