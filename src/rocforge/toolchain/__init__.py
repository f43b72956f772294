"""Plans and builds toolchains, and MLIR projects against them."""
