//===- AtomPasses.td - Passes for tiled atoms --------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_ATOMPASSES_TD
#define TDM_ATOMPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // TDM_ATOMPASSES_TD
