//! Instructions that access memory or LDS.
//!
//! An [`Address`] says where each lane goes, and a load, a store or an atomic is one step around it. Other instructions
//! are put together from those steps and temporaries: a load into LDS is a load and then a store.
//!
//! - [`Address::places`] is the meaning of an address, lane by lane. `linear` is a short cut for lanes that all go to one
//!   buffer, to LDS or to scratch. It declines whatever is unusual, and never faults.
//! - All sources are read before any result is written.
//! - A watcher hears of an access only once it is known not to fault.

mod address;
mod atomic;
mod format;
pub mod grid;
mod lanes;
mod lds;
pub mod linear;
mod places;
mod resource;
mod scalar;
mod tensor;
mod transfer;
mod transpose;
mod update;

use std::sync::atomic::{Ordering, fence};

use gfxasm_isa::{Element, Half, OperandRole, Operation, Trait, Unit};

use self::address::Address;
use self::transfer::{Destination, Load, Store};
use crate::emit::{Emitter, THIS_INSTRUCTION, Translated, Unsupported};
use crate::fault::Cause;
use crate::map::{Input, Target};
use crate::wave::{Row, Scalar};

pub fn translate(emit: &mut Emitter<'_>) -> Translated {
    use Operation::*;
    let unit = emit.instruction.unit();
    match emit.operation() {
        GwsBarrier => grid::barrier(emit)?,
        _ if emit.instruction.on_gds() => return Err(Unsupported("GDS and global wave sync")),
        BvhStackPush4Pop1 | BvhStackPush8Pop1 | BvhStackPush8Pop2 => return Err(Unsupported("ray tracing")),
        TensorSave | TensorStop => return Err(Unsupported("saving a wave's context")),
        VIllegal => emit.fail(Cause::Undecodable),
        LdsNop | Prefetch | SAtcProbe | SDcacheDiscard | SDcacheDiscardX2 => {}
        SPrefetchData | SPrefetchDataPcRel | SPrefetchInst | SPrefetchInstPcRel => {}
        Inv | Invl2 | Gl0Inv | Gl1Inv | Wb | Wbl2 | Wbinv | Wbinvl1 | Wbinvl1Sc | Wbinvl1Vol | SGl1Inv | SDcacheInv
        | SDcacheInvVol | SDcacheWb | SDcacheWbVol => emit.run(|_| fence(Ordering::SeqCst)),
        _ if unit == Unit::Smem => scalar::translate(emit)?,
        TensorLoadToLds | TensorStoreFromLds => tensor::translate(emit)?,
        Load
        | LoadD16
        | LoadD16Hi
        | LoadAddtid
        | LoadMonitor
        | LoadAsyncToLds
        | ClusterLoad
        | ClusterLoadAsyncToLds => load(emit, false)?,
        LoadFormat | LoadD16Format | LoadD16HiFormat => load(emit, true)?,
        Store | StoreD16Hi | StoreAddtid => {
            let (address, row) = (Address::of(emit)?, row_of(emit, OperandRole::Data)?);
            emit.work(transfer::Store::new(address, size(emit)?, row, emit.instruction.form().half()));
        }
        StoreFormat | StoreD16Format | StoreD16HiFormat => format::store(emit)?,
        StoreLds | StoreAsyncFromLds => store_from_lds(emit)?,
        LoadBlock | StoreBlock => block(emit)?,
        LoadTr => transpose::translate(emit)?,
        Load2addr | Store2addr | AtomicSwap2addr => lds::two_addresses(emit, 1)?,
        Load2addrStride64 | Store2addrStride64 | AtomicSwap2addrStride64 => lds::two_addresses(emit, 64)?,
        Append => lds::count(emit, AtomicAdd)?,
        Consume => lds::count(emit, AtomicSub)?,
        Permute | Bpermute | BpermuteFi => lanes::permute(emit)?,
        Swizzle => lanes::swizzle(emit)?,
        other => match lds::with_both_in_lds(other) {
            Some(operation) => lds::between_places(emit, operation)?,
            None => atomic::translate(emit)?,
        },
    }
    Ok(())
}

/// The type of the values in memory.
fn element(emit: &Emitter<'_>) -> Translated<Element> {
    emit.instruction.form().element().ok_or(THIS_INSTRUCTION)
}

/// How many bytes a lane has at one address.
fn size(emit: &Emitter<'_>) -> Translated<u32> {
    element(emit).map(|element| u32::from(element.bits) * u32::from(element.count) / 8)
}

fn row_of(emit: &mut Emitter<'_>, role: OperandRole) -> Translated<Row> {
    emit.row(&emit.required(role)?)
}

/// Whether a load goes past the caches in which other work-groups' stores could be missed, as one that spins must.
fn is_coherent(emit: &Emitter<'_>) -> bool {
    emit.operation() == Operation::LoadMonitor
        || ["glc", "sc0", "sc1", "scope"].iter().any(|bit| emit.modifier(bit) != 0)
}

fn load(emit: &mut Emitter<'_>, is_formatted: bool) -> Translated {
    let (address, size, to_lds) = (Address::of(emit)?, size(emit)?, emit.instruction.has(Trait::ToLds));
    let row = if to_lds { emit.temporary(4) } else { row_of(emit, OperandRole::Result)? };
    let destination = Destination::of(emit, row)?;
    if is_formatted {
        format::load(emit, address, destination)?;
    } else {
        emit.work(Load::new(address, size, destination, is_coherent(emit)));
    }
    if to_lds {
        // Only a load with an address in LDS for each lane can write less than a dword there.
        let size = if emit.operand(OperandRole::LdsAddress).is_some() { size } else { size.max(4) };
        let address = Address::in_lds(emit, size)?;
        emit.work(Store::new(address, size, row, Half::Both));
    } else if emit.modifier("tfe") != 0 {
        // The last register says whether a page was missing.
        let result = emit.required(OperandRole::Result)?;
        let status = Target { row: row + (emit.words(&result) - 1), ..emit.target(&result)? };
        emit.copy(Input::Uniform(Scalar::constant(0)), 1, status);
    }
    Ok(())
}

fn store_from_lds(emit: &mut Emitter<'_>) -> Translated {
    let (size, row) = (size(emit)?, emit.temporary(4));
    let (from, to, destination) = (Address::in_lds(emit, size)?, Address::of(emit)?, Destination::of(emit, row)?);
    emit.work(Load::new(from, size, destination, false));
    emit.work(Store::new(to, size, row, Half::Both));
    Ok(())
}

/// One dword for each of 32 registers whose bit in M0 is set.
fn block(emit: &mut Emitter<'_>) -> Translated {
    if emit.modifier("scale_offset") != 0 {
        return Err(Unsupported("`scale_offset` on a block, for which the manual gives no scale"));
    }
    let loads = emit.operation() == Operation::LoadBlock;
    let row = row_of(emit, if loads { OperandRole::Result } else { OperandRole::Data })?;
    let (first, destination) = (Address::of(emit)?.saved(emit), Destination::of(emit, row)?);
    let (mask, m0) = (emit.scalar_temporary(), emit.m0());
    for word in 0..32u16 {
        emit.run(move |wave| wave.set_pair(mask, if wave.scalar(m0) >> word & 1 != 0 { wave.exec() } else { 0 }));
        let address = Address { mask, ..first.further(4 * i32::from(word), word.into()) };
        if loads {
            emit.work(Load::new(address, 4, destination.at(row + word), false));
        } else {
            emit.work(Store::new(address, 4, row + word, Half::Both));
        }
    }
    Ok(())
}
