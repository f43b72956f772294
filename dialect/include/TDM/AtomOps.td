//===- AtomOps.td - Operations for tiled atoms -------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_ATOMOPS_TD
#define TDM_ATOMOPS_TD

include "TDM/TDMTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

#endif // TDM_ATOMOPS_TD
