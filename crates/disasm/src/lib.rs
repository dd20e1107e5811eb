//! AMD GPU code objects as source that assembles to the same bytes.
