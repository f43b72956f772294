//===- LoopOps.cpp - Operations for loops ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/LoopOps.h"

#include "TDM/IR/Limits.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tdm;

#define GET_OP_CLASSES
#include "TDM/IR/LoopOps.cpp.inc"

void TDMDialect::registerLoopOps() {
  addOperations<
#define GET_OP_LIST
#include "TDM/IR/LoopOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// UpdateTensorDimOp
//===----------------------------------------------------------------------===//

LogicalResult UpdateTensorDimOp::verify() {
  if (getDim() >= kMaxRank)
    return emitOpError("dimension must be 0 to ")
           << kMaxRank - 1 << ", not " << getDimAttr().getInt();
  return success();
}

//===----------------------------------------------------------------------===//
// MakeIteratedDescriptorOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyMatrix(MakeIteratedDescriptorOp op) {
  MemRefType type = op.getTensor().getType();
  if (type.getRank() != 2)
    return op.emitOpError("tensor must have rank 2, not ") << type.getRank();
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  if (strides[0] == 1 && strides[1] != 1)
    return op.emitOpError("cannot iterate over a tensor whose free dimension "
                          "is contiguous: the passes would advance along K");
  return verifyTensor(op, type);
}

/// Checks that parts, waves and passes each get the same whole number of rows.
static LogicalResult verifyDivision(MakeIteratedDescriptorOp op) {
  int64_t rows = op.getTileRows(), step = op.getStep();
  int64_t part = op.getPart(), parts = op.getNumParts();
  int64_t waves = op.getNumWaves();
  if (rows < 1 || rows > field::kTensorDim[1].max())
    return op.emitOpError("tile must have 1 to ")
           << field::kTensorDim[1].max() << " rows, not " << rows;
  if (step < 1 || op.getTileColumns() < 1)
    return op.emitOpError("step and tile columns must be at least 1");
  if (failed(verifyTileShape(op, {step, op.getTileColumns()})))
    return failure();
  if (rows % step)
    return op.emitOpError("step ")
           << step << " does not divide the tile's " << rows << " rows";
  if (part < 0 || part >= parts)
    return op.emitOpError("there is no part ") << part << " of " << parts;
  if (waves < 1 || (waves > 1 && !op.getWave()))
    return op.emitOpError("cannot pick a wave among ") << waves;
  if (op.getSeparated() && waves % 2)
    return op.emitOpError("separated waves must be even in number, not ")
           << waves;
  if (rows / step % parts || rows / step / parts % op.getLoadingWaves())
    return op.emitOpError("cannot share the tile's ")
           << rows / step << " passes evenly among " << parts << " part(s) of "
           << op.getLoadingWaves() << " loading wave(s)";
  return success();
}

static LogicalResult verifyLds(MakeIteratedDescriptorOp op) {
  MemRefType type = op.getLds().getType();
  int64_t step = op.getStep();
  int64_t passes = op.getTileRows() / step, data = step * op.getTileColumns();
  if (!isInLds(type))
    return op.emitOpError("lds must be in workgroup memory");
  if (type.getRank() != 2 || !type.hasStaticShape() ||
      type.getDimSize(0) != passes || type.getDimSize(1) < data)
    return op.emitOpError("lds must have a row for each of the tile's ")
           << passes << " passes, of at least " << data << " elements";
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  if (strides[0] < data || strides[1] != 1)
    return op.emitOpError("lds must be row-major, with static strides");
  return success();
}

LogicalResult MakeIteratedDescriptorOp::verify() {
  if (failed(verifyMatrix(*this)) || failed(verifyDivision(*this)) ||
      failed(verifyLds(*this)))
    return failure();
  if (getMaxPasses() == 1)
    return success();

  MemRefType tensor = getTensor().getType();
  int64_t step = getStep(), rows = tensor.getDimSize(0);
  if (ShapedType::isStatic(rows) && rows % step)
    return emitOpError("the last pass would overrun the tensor, whose ")
           << rows << " rows are not a multiple of the step " << step;

  int64_t advance = tensor.getStridesAndOffset().first[0];
  if (ShapedType::isStatic(advance))
    advance = std::min<uint64_t>(advance * uint64_t(step), INT64_MAX);
  return verifyIteration(*this, tensor.getRank(), /*isPadded=*/false,
                         getMaxPasses(), getLdsPitch(), advance);
}
