//! Functions in amdgcn code, and what is known along them.
