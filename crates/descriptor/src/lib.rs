//! AMD GPU kernel descriptors.
