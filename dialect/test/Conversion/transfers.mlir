// RUN: tdm-opt %s --convert-tdm-to-rocdl | FileCheck %s
// RUN: not tdm-opt %s --pass-pipeline='builtin.module(func.func(convert-tdm-to-rocdl))' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NESTED

// NESTED: error: convert-tdm-to-rocdl must run on a module

// CHECK: llvm.func internal @tdm.assert(%[[HOLDS:.*]]: i1) attributes {always_inline}
// CHECK-NEXT: llvm.cond_br %[[HOLDS]], ^bb2, ^bb1
// CHECK-NEXT: ^bb1:
// CHECK-NEXT: llvm.intr.trap

// CHECK-LABEL: @assert
func.func @assert(%holds: i1) {
  // CHECK-NEXT: llvm.call @tdm.assert(%arg0)
  tdm.assert %holds, "it must hold"
  return
}

// A descriptor from elsewhere may be null.
// CHECK-LABEL: @load
func.func @load(%descriptor: !tdm.descriptor) {
  // CHECK: %[[IS_VALID:.*]] = llvm.icmp "ne"
  // CHECK: llvm.call @tdm.assert(%[[IS_VALID]])
  // CHECK: %[[G0:.*]] = llvm.extractvalue %[[GROUPS:.*]][0] : !llvm.struct<(vector<4xi32>, vector<8xi32>, vector<4xi32>, vector<4xi32>)>
  // CHECK: %[[G1:.*]] = llvm.extractvalue %[[GROUPS]][1]
  // CHECK: %[[G2:.*]] = llvm.extractvalue %[[GROUPS]][2]
  // CHECK: %[[G3:.*]] = llvm.extractvalue %[[GROUPS]][3]
  // CHECK: rocdl.tensor.load.to.lds %[[G0]], %[[G1]], %[[G2]], %[[G3]]{{(, %[0-9]+,| cachepolicy)}} 0 :
  tdm.load %descriptor
  return
}

// CHECK-LABEL: @store
func.func @store(%descriptor: !tdm.descriptor) {
  // CHECK: rocdl.tensor.store.from.lds {{.*(,| cachepolicy)}} 0 :
  tdm.store %descriptor
  return
}

// CHECK-LABEL: @wait
func.func @wait() {
  // CHECK-NEXT: rocdl.s.wait.tensorcnt 2
  // CHECK-NEXT: llvm.fence syncscope("wavefront") acquire
  tdm.wait 2
  return
}

// CHECK-LABEL: @cache_policy
func.func @cache_policy(%descriptor: !tdm.descriptor) {
  // CHECK: rocdl.tensor.load.to.lds {{.*(,| cachepolicy)}} 9 :
  tdm.load %descriptor cache_policy 9
  // CHECK: rocdl.tensor.store.from.lds {{.*(,| cachepolicy)}} 18 :
  tdm.store %descriptor cache_policy 18
  return
}
