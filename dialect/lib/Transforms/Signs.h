//===- Signs.h - Values that are never negative -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_SIGNS_H
#define TDM_TRANSFORMS_SIGNS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::tdm {

/// Whether `value` is made of ids, extents, counters and constants that are not
/// negative, within `depth` operations. Unlike a range analysis, this takes
/// arithmetic on indices not to overflow 64 bits, and so can vouch for the
/// offset `k + 32` in a loop whose end is dynamic.
inline bool isNeverNegative(Value value, unsigned depth = 10) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant >= 0;
  if (depth == 0 || !value.getType().isIndex())
    return false;
  auto recurse = [&](Value input) { return isNeverNegative(input, depth - 1); };

  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return !loop.getUnsignedCmp() && recurse(loop.getLowerBound());
  Operation *op = value.getDefiningOp();
  if (auto widen = dyn_cast_if_present<arith::IndexCastUIOp>(op))
    return widen.getIn().getType().getIntOrFloatBitWidth() < 64;
  if (isa_and_present<arith::AddIOp, arith::DivSIOp, arith::DivUIOp,
                      arith::MulIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return llvm::all_of(op->getOperands(), recurse);
  return isa_and_present<gpu::BlockDimOp, gpu::BlockIdOp, gpu::GridDimOp,
                         gpu::SubgroupIdOp, gpu::ThreadIdOp, memref::DimOp>(op);
}

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_SIGNS_H
