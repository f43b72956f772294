// RUN: mlir-translate --mlir-to-llvmir %s | FileCheck %s
// RUN: mlir-translate --mlir-to-llvmir %s | llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 \
// RUN:   | FileCheck %s --check-prefix=ISA
// RUN: sed 's/, 4, 0, 0/, 10, 0, 0/' %s | not mlir-opt 2>&1 | FileCheck %s --check-prefix=SIZE

// CHECK: call void @llvm.amdgcn.global.load.lds({{.*}}, i32 4, i32 0, i32 0)
// ISA: global_load_lds_dword v
// SIZE: 'rocdl.global.load.lds' op attribute 'size' {{.*}} one of {1, 2, 4}
llvm.func @copy(%source : !llvm.ptr<1>, %tile : !llvm.ptr<3>) {
  rocdl.global.load.lds %source, %tile, 4, 0, 0
  llvm.return
}
