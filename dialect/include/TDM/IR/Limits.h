//===- Limits.h - What a descriptor can express -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_LIMITS_H
#define TDM_IR_LIMITS_H

#include "TDM/IR/DescriptorLayout.h"
#include "TDM/IR/TDMOps.h"

// Each check reports on `op`, naming the field and its limit. It passes over
// ShapedType::kDynamic. Lists are outermost first.

namespace mlir::tdm {

bool isInGlobalMemory(MemRefType type);
bool isInLds(MemRefType type);

LogicalResult verifyField(Operation *op, const Field &field, StringRef meaning,
                          int64_t value, int64_t min = 0);

/// Checks the rank, extents and strides of a tensor.
LogicalResult verifyTensorShape(Operation *op, ArrayRef<int64_t> extents,
                                ArrayRef<int64_t> strides);

/// Checks the memory space, element type and shape of a tensor.
LogicalResult verifyTensor(Operation *op, MemRefType type);

LogicalResult verifyTileShape(Operation *op, ArrayRef<int64_t> tile);

/// Checks the padding of a tile whose rows have `columns` elements.
LogicalResult verifyPadding(Operation *op, Padding padding,
                            int64_t elementBytes, int64_t columns);

LogicalResult verifyIteration(Operation *op, int64_t rank, bool isPadded,
                              int64_t passes, int64_t ldsIncrement,
                              int64_t globalIncrement);

LogicalResult verifyGather(Operation *op, VectorType rows,
                           ArrayRef<int64_t> tile);

LogicalResult verifyBarrier(Operation *op, MemRefType type);

/// Finds the padding, if any, that gives a tile these static strides. Reports
/// an error if no padding does.
FailureOr<std::optional<Padding>>
inferPadding(Operation *op, ArrayRef<int64_t> tile, ArrayRef<int64_t> strides);

} // namespace mlir::tdm

#endif // TDM_IR_LIMITS_H
