schema: 1
llvm: 22.1.8
source:
  # Debian's tarball is a repack of the release, hence its different hash.
  - apt: llvm-toolchain-22
    sha256: b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe
  - url: https://github.com/llvm/llvm-project/releases/download/llvmorg-22.1.8/llvm-project-22.1.8.src.tar.xz
    sha256: 922f1817a0df7b1489272d18134ee0087a8b068828f87ac63b9861b1a9965888
base: {apt: llvm-toolchain-22}
projects: [mlir, lld]
targets: [host, AMDGPU]
rocm: {runner: true, platform: amd, chip: gfx1250}
patches: [ds-read-tr, global-load-lds, block-grid-dims]
cmake: {}
