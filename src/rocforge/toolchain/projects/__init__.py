"""Out-of-tree MLIR projects, the TDM dialect among them."""
