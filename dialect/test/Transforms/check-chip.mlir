// RUN: tdm-opt %s --tdm-check-chip=chip=gfx950 --verify-diagnostics
// RUN: tdm-opt %s --tdm-to-binary=chip=gfx950 --verify-diagnostics
// RUN: not tdm-opt %s --tdm-to-binary=chip=gfx125 2>&1 | FileCheck %s

// CHECK: error: unknown chip 'gfx125'; expected a name such as gfx1250

gpu.module @kernels {
  gpu.func @wait() kernel {
    // expected-error @+1 {{'tdm.wait' op needs a Tensor Data Mover, which gfx950 lacks; compile for gfx1250}}
    tdm.wait 0
    gpu.return
  }
}
