schema: 1
llvm: 22.1.8
source:
  - {apt: llvm-toolchain-22, sha256: b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe}
  - {url: "https://example.org/llvm.tar.xz", sha256: 922f1817a0df7b1489272d18134ee0087a8b068828f87ac63b9861b1a9965888}
  - {git: "https://example.org/llvm.git", ref: 0123456}
  - {path: /src/llvm}
base: {apt: llvm-toolchain-22}
projects: [mlir, lld, clang]
targets: [X86, AMDGPU]
rocm: {runner: false, platform: amd, chip: gfx950}
patches: [../patches/fix]
python: true
assertions: true
build_type: Debug
libraries: static
compiler: gcc-13
unity: false
cmake: {LLVM_ENABLE_ZLIB: ON}
