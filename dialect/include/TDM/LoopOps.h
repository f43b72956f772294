//===- LoopOps.h - Operations for loops -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_LOOPOPS_H
#define TDM_LOOPOPS_H

#include "TDM/TDMOps.h"

#define GET_OP_CLASSES
#include "TDM/LoopOps.h.inc"

#endif // TDM_LOOPOPS_H
