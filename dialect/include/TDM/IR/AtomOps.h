//===- AtomOps.h - Operations for tiled atoms -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_ATOMOPS_H
#define TDM_IR_ATOMOPS_H

#include "TDM/IR/TDMOps.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

#define GET_OP_CLASSES
#include "TDM/IR/AtomOps.h.inc"

#endif // TDM_IR_ATOMOPS_H
