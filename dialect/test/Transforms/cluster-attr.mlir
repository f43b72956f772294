// RUN: tdm-opt %s --tdm-cluster-attr | FileCheck %s --implicit-check-not=rocdl.cluster_dims

// CHECK: @first() attributes {passthrough = {{\[}}["amdgpu-cluster-dims", "2,1,1"]]}
llvm.func @first() attributes {rocdl.cluster_dims = "2,1,1"}

// CHECK: @appended() attributes {passthrough = ["cold", ["amdgpu-cluster-dims", "0,0,0"]]}
llvm.func @appended() attributes {passthrough = ["cold"], rocdl.cluster_dims = "0,0,0"}

// CHECK: @plain(){{$}}
llvm.func @plain()
