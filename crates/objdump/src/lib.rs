//! Listings of AMD GPU code objects in the format of llvm-objdump.
