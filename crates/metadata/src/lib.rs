//! HSA and PAL metadata of AMD GPU code objects.
