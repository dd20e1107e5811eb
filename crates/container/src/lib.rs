//! Offload bundles, archives and host files that hold AMD GPU code.
