// REQUIRES: toolkit
// RUN: tdm-opt %s --tdm-to-binary=format=isa | FileCheck %s

// The size reaches the code object's metadata.
// CHECK: .cluster_dims:\0A {{ *}}- 2\0A {{ *}}- 4\0A {{ *}}- 1\0A
gpu.module @kernels {
  gpu.func @clustered() kernel attributes {rocdl.cluster_dims = "2,4,1"} {
    gpu.return
  }
}
