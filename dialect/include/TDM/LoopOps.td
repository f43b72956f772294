//===- LoopOps.td - Operations for loops -------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_LOOPOPS_TD
#define TDM_LOOPOPS_TD

include "TDM/IterationOps.td"
include "TDM/UpdateOps.td"

#endif // TDM_LOOPOPS_TD
