//! Liveness, waits and hazards in amdgcn code.
