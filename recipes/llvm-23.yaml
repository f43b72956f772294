# Built from source, as only Debian sid has binaries of this release.
schema: 1
llvm: 23.1.1
source:
  - apt: llvm-toolchain-23
    sha256: 0a5838b993f406534db7e6dc7df66e295354a1e9a23bb21e5739cf5df5bc7689
patches: [ds-read-tr, global-load-lds, block-grid-dims]
