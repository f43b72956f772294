# This release knows no gfx1250, so it has no TDM either.
schema: 1
llvm: 19.1.7
source:
  - apt: llvm-toolchain-19
    sha256: ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce
base: {apt: llvm-toolchain-19}
rocm: {chip: gfx942}
patches: [ds-read-tr, global-load-lds, block-grid-dims]
