//! The amdgcn instruction description, with its decoder and encoder.
