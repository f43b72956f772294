"""The overlay: a patched toolchain, made by rebuilding only what a change reaches."""
