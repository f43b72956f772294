//===- TDMDialect.h - TDM dialect, types and attributes ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_TDMDIALECT_H
#define TDM_IR_TDMDIALECT_H

#include "TDM/IR/AtomGeometry.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "TDM/IR/TDMDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "TDM/IR/TDMAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "TDM/IR/TDMTypes.h.inc"

#endif // TDM_IR_TDMDIALECT_H
