//! What the sanitizer shares with `check`: the catalogue of rules, the counters, and the registers at launch.

pub use crate::described::name_of;
use crate::rules::rules;
pub use crate::slips::written_by_launch;
pub use crate::source::is_allowed;
pub use crate::waits::MISSING_WAIT;
pub use crate::waits::counting::*;

rules! {
    OPEN_LDS_TRANSFER "open-lds-transfer" Error
        "A wave uses bytes of LDS while its own transfer between them and memory may be outstanding."
    LDS_RACE "lds-race" Error
        "Two waves use the same bytes of LDS, one writes them, and no wait and barrier order the two."
    GLOBAL_RACE "global-race" Warning
        "Two waves use the same bytes of a buffer, one writes them, and no barrier or atomic orders the two."
    UNWRITTEN_VALUE "unwritten-value" Error
        "A value from a register, LDS or scratch that nothing has written reaches a store, an address or a branch."
    LDS_BOUNDS "lds-bounds" Error "An access lies beyond the LDS that the descriptor and the launch ask for."
    SCRATCH_BOUNDS "scratch-bounds" Warning
        "A call takes the stack beyond the scratch that the descriptor asks for. Without a call that is a fault."
    REGISTER_BOUNDS "register-bounds" Error "An instruction that runs uses a register beyond the descriptor's count."
    BARRIER_MISMATCH "barrier-mismatch" Warning
        "Waves meet at different barriers, or one signals twice, or ends while the others go on to a barrier."
}
