//! The linker for AMD GPU code objects.
