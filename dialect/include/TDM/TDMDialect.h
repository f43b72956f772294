//===- TDMDialect.h - TDM dialect, types and operations ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TDMDIALECT_H
#define TDM_TDMDIALECT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "TDM/TDMOpsDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "TDM/TDMOpsTypes.h.inc"

#define GET_OP_CLASSES
#include "TDM/TDMOps.h.inc"

#endif // TDM_TDMDIALECT_H
