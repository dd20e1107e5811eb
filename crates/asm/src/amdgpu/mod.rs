//! The directives of the AMDGPU target: target IDs, kernel descriptors, metadata and notes.

mod block;
mod descriptor;
mod descriptor_text;
mod folding;
mod kernel_code;
mod lds;
mod metadata;
mod registers;
mod target;

use gfxasm_metadata::{hsa, pal, v2};
use gfxasm_syntax::expr::SymbolId;
use gfxasm_syntax::{Cursor, Error, Result};
use gfxasm_target::Os;

use crate::assembler::Assembler;

#[derive(Default)]
pub struct State {
    target: target::Stated,
    kernels: Vec<descriptor::Kernel>,
    /// The operand of the last `.amdgpu_hsa_kernel`, until its header comes.
    marked_kernel: Option<SymbolId>,
    late_kernel_codes: Vec<kernel_code::Late>,
    pal: metadata::Pal,
}

/// Where a directive may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Anywhere,
    Hsa,
    SinceV3,
    V2,
    V2OrGraphics,
    Pal,
}

type Handler = fn(&mut Assembler<'_>, usize, &mut Cursor<'_>) -> Result<()>;

const DIRECTIVES: [(&str, Home, Handler); 13] = [
    (".amdhsa_kernel", Home::SinceV3, descriptor::block),
    (".amdgcn_target", Home::Anywhere, target::target_id),
    (".amdhsa_code_object_version", Home::Hsa, target::version),
    (hsa::START, Home::SinceV3, metadata::hsa_block),
    (".amdgpu_lds", Home::Anywhere, lds::declare),
    (pal::START, Home::Anywhere, metadata::pal_block),
    (pal::PAIRS, Home::Pal, metadata::pal_pairs),
    (".amd_amdgpu_isa", Home::Anywhere, target::isa_name),
    (".amd_kernel_code_t", Home::V2OrGraphics, kernel_code::block),
    (".amdgpu_hsa_kernel", Home::V2OrGraphics, kernel_code::mark_kernel),
    (".hsa_code_object_version", Home::V2, target::v2_version),
    (".hsa_code_object_isa", Home::V2, target::v2_isa),
    (v2::START, Home::V2, metadata::v2_block),
];

/// Runs before the first statement.
pub fn begin(assembler: &mut Assembler<'_>) {
    let abi = assembler.settings.abi();
    if assembler.echo.is_some() && abi.os == Os::Hsa && !abi.is_v2() {
        let target = assembler.settings.target_string();
        assembler.echo_line(&[&"\t.amdgcn_target \"", &target.as_str(), &"\""]);
    }
}

/// Takes the operands of the directive `name`, which begins at `start`. Returns `false` if it is not one of these.
pub fn directive(assembler: &mut Assembler<'_>, name: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<bool> {
    let span = start..start + name.len();
    let Some(&(name, home, handler)) = DIRECTIVES.iter().find(|row| row.0.as_bytes() == name) else {
        let is_field = |name| gfxasm_descriptor::Field::ALL.iter().any(|field| field.name().as_bytes() == name);
        if name == descriptor::END.as_bytes() || name.strip_prefix(b".amdhsa_").is_some_and(is_field) {
            return Err(Error::new(span, format!("`{}` is outside an `.amdhsa_kernel` block", name.escape_ascii())));
        }
        return Ok(false);
    };
    if let Err(why) = target::require(assembler, home) {
        if !assembler.is_llvm() {
            block::skip_if_block(cursor, name);
        }
        return Err(Error::new(span, format!("`{name}` {why}")));
    }
    handler(assembler, start, cursor).map(|()| true)
}

/// Runs after the last statement, while sections can still grow.
pub fn end_of_source(assembler: &mut Assembler<'_>) {
    if !assembler.failed {
        metadata::emit_pal(assembler);
    }
    target::check_at_end(assembler);
}

/// Runs after the layout, when every value can be evaluated. It does not run where the product is text.
pub fn finish(assembler: &mut Assembler<'_>) {
    let mut kernels = std::mem::take(&mut assembler.amdgpu.kernels);
    kernels.iter_mut().for_each(|kernel| kernel.resolve(assembler));
    for late in std::mem::take(&mut assembler.amdgpu.late_kernel_codes) {
        late.resolve(assembler);
    }
    if !assembler.failed && !assembler.is_llvm() {
        kernels.iter().filter(|it| !it.is_kernel_code).for_each(|kernel| kernel.warn_if_misaligned(assembler));
        registers::check(assembler, &kernels);
    }
}
