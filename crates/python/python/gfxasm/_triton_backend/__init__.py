"""The entry point through which Triton finds `gfxasm.triton` when `GFXASM_TRITON` is set.

Every `import triton` loads this, so it assumes as little of Triton's version as it can, and does nothing else.
"""

# Importing Triton searches the two modules here, so that must begin before either of them does.
import triton  # noqa: F401
