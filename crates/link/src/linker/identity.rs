//! The target of a linked file.

use gfxasm_codeobj::Identity;
use gfxasm_target::Header;

use super::LinkInput;
use crate::{Errors, Result};

fn header(input: &LinkInput) -> Header {
    let Identity { os_abi, abi_version, flags } = input.object.identity;
    Header { os_abi, abi_version, flags }
}

/// The header of a file with the code of both, or why there can be none.
fn merge(first: Header, second: Header) -> std::result::Result<Header, String> {
    if first == second {
        return Ok(first);
    }
    if first.os_abi != second.os_abi {
        return Err(format!("they are for different systems (OS ABI {} and {})", first.os_abi, second.os_abi));
    }
    if first.abi_version != second.abi_version {
        let [first, second] = [first, second].map(|header| header.abi().code_object_version);
        return Err(format!("they have different code object versions ({first} and {second})"));
    }
    let different_flags = || format!("their ELF flags differ ({:#x} and {:#x})", first.flags, second.flags);
    let (Ok(first_id), Ok(second_id)) = (first.target_id(), second.target_id()) else { return Err(different_flags()) };
    let id = first_id.merge(second_id).map_err(|conflict| conflict.to_string())?;
    if first.generic_version() != second.generic_version() {
        let (first, second) = (first.generic_version(), second.generic_version());
        return Err(format!("they are for different versions of {} ({first} and {second})", id.processor));
    }
    if first_id == second_id || first.abi_version < 2 {
        return Err(different_flags());
    }
    const SETTINGS: u32 = 0xf00;
    Ok(Header { flags: first.flags & !SETTINGS | Header::new(id, first.abi()).flags & SETTINGS, ..first })
}

pub(super) fn merged(inputs: &[LinkInput]) -> Result<Identity> {
    let mut merged = header(inputs.first().ok_or_else(|| Errors::one("there is nothing to link"))?);
    for (index, input) in inputs.iter().enumerate().skip(1) {
        merged = merge(merged, header(input)).map_err(|why| {
            let pair = |earlier| merge(header(earlier), header(input)).err().map(|why| (earlier, why));
            let (earlier, why) = inputs[..index].iter().find_map(pair).unwrap_or((&inputs[0], why));
            Errors::one(format!("cannot link {} with {}: {why}", earlier.name, input.name))
        })?;
    }
    Ok(Identity { os_abi: merged.os_abi, abi_version: merged.abi_version, flags: merged.flags })
}
