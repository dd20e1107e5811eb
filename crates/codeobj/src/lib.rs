//! The ELF model of AMD GPU code objects, with its reader and writer.
