//===- TDMOps.h - Descriptors, transfers and barriers -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_TDMOPS_H
#define TDM_IR_TDMOPS_H

#include "TDM/IR/TDMDialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::tdm {

/// A load skips `amount` elements of LDS after every `interval` elements.
struct Padding {
  int64_t interval;
  int64_t amount;
};

struct Iteration {
  OpFoldResult passes;
  OpFoldResult ldsIncrement;
  OpFoldResult globalIncrement;
};

/// The inputs of `tdm.encode_descriptor`. Lists are outermost first and all of
/// one length. An OpFoldResult is an integer attribute or an index value, and a
/// null Value turns its feature off.
struct DescriptorFields {
  Value globalAddress; // i64
  Value ldsAddress;    // i32
  int64_t elementBytes = 0;
  SmallVector<OpFoldResult> extents;
  SmallVector<OpFoldResult> strides;
  SmallVector<int64_t> tile;
  std::optional<Padding> padding;
  std::optional<Iteration> iteration;
  Value gatherRows;     // vector of i16 or i32
  Value barrierAddress; // i32
  Value workgroupMask;  // i16
  Value earlyTimeout;   // i1
};

/// The byte address of the first element of a memref in global memory, as i64.
Value createGlobalAddress(OpBuilder &b, Location loc, Value memref);

/// The byte address of the first element of a memref in LDS, as i32.
Value createLdsAddress(OpBuilder &b, Location loc, Value memref);

} // namespace mlir::tdm

#define GET_OP_CLASSES
#include "TDM/IR/TDMOps.h.inc"

#endif // TDM_IR_TDMOPS_H
