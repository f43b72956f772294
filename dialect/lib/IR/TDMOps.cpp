//===- TDMOps.cpp - Descriptors, transfers and barriers -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/TDMOps.h"

#include "TDM/IR/Limits.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mlir::tdm;

//===----------------------------------------------------------------------===//
// An index that is either an operand or an attribute
//===----------------------------------------------------------------------===//

static ParseResult
parseMixedIndex(OpAsmParser &parser,
                std::optional<OpAsmParser::UnresolvedOperand> &value,
                IntegerAttr &constant) {
  OpAsmParser::UnresolvedOperand operand;
  OptionalParseResult result = parser.parseOptionalOperand(operand);
  if (!result.has_value())
    return parser.parseAttribute(constant, parser.getBuilder().getI64Type());
  value = operand;
  return *result;
}

static void printMixedIndex(OpAsmPrinter &printer, Operation *, Value value,
                            IntegerAttr constant) {
  if (value)
    printer << value;
  else
    printer << constant.getInt();
}

static OpFoldResult getMixedIndex(Value value, IntegerAttr constant) {
  return value ? OpFoldResult(value) : OpFoldResult(constant);
}

static int64_t getStaticOrDynamic(IntegerAttr constant) {
  return constant ? constant.getInt() : ShapedType::kDynamic;
}

#define GET_OP_CLASSES
#include "TDM/IR/TDMOps.cpp.inc"

void TDMDialect::registerDescriptorOps() {
  addOperations<
#define GET_OP_LIST
#include "TDM/IR/TDMOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// MakeDescriptorOp and MakeGatherDescriptorOp
//===----------------------------------------------------------------------===//

/// Checks what both ops have. The tile has `passDims` leading dimensions that
/// the tensor lacks. Gives the tile's padding.
template <typename Op>
static FailureOr<std::optional<Padding>>
verifyMemRefs(Op op, ArrayRef<int64_t> offsets, int64_t passDims) {
  MemRefType tensor = op.getTensor().getType(), tile = op.getTile().getType();
  if (failed(verifyTensor(op, tensor)) ||
      (op.getBarrier() && failed(verifyBarrier(op, op.getBarrier().getType()))))
    return failure();

  // The hardware checks no lower bound, so such a tile would not be clipped.
  for (int64_t offset : offsets)
    if (ShapedType::isStatic(offset) && offset < 0)
      return op.emitOpError("offset must be at least 0, not ") << offset;

  if (!isInLds(tile))
    return op.emitOpError("tile must be in workgroup memory");
  if (tile.getRank() != tensor.getRank() + passDims)
    return op.emitOpError("tile must have the tensor's rank of ")
           << tensor.getRank() << (passDims ? " plus one for the passes" : "")
           << ", not " << tile.getRank();
  if (!tile.hasStaticShape())
    return op.emitOpError("tile must have a static shape");

  ArrayRef<int64_t> shape = tile.getShape().drop_front(passDims);
  if (failed(verifyTileShape(op, shape)))
    return failure();
  SmallVector<int64_t> strides = tile.getStridesAndOffset().first;
  auto padding =
      inferPadding(op, shape, ArrayRef(strides).drop_front(passDims));
  if (succeeded(padding) && *padding &&
      failed(verifyPadding(op, **padding, tile.getElementTypeBitWidth() / 8,
                           shape.back())))
    return failure();
  return padding;
}

/// Checks the passes of an op with a `step`, as far as they are static.
static LogicalResult verifyPasses(MakeDescriptorOp op, bool isPadded) {
  MemRefType tensor = op.getTensor().getType(), tile = op.getTile().getType();
  ArrayRef<int64_t> step = *op.getStep();
  if (static_cast<int64_t>(step.size()) != tensor.getRank())
    return op.emitOpError("expected ")
           << tensor.getRank() << " step values, got " << step.size();

  uint64_t increment = 0; // A dynamic stride can only add to this.
  SmallVector<int64_t> strides = tensor.getStridesAndOffset().first;
  for (auto [distance, stride] : llvm::zip_equal(step, strides)) {
    if (distance < 0 || distance > UINT32_MAX)
      return op.emitOpError("step must be 0 to ")
             << UINT32_MAX << ", not " << distance;
    if (ShapedType::isStatic(stride))
      increment =
          llvm::SaturatingMultiplyAdd<uint64_t>(distance, stride, increment);
  }
  int64_t passes = tile.getDimSize(0);
  if (failed(verifyIteration(op, tensor.getRank(), isPadded, passes,
                             tile.getStridesAndOffset().first.front(),
                             std::min<uint64_t>(increment, INT64_MAX))))
    return failure();

  if (op.getPasses())
    return success();
  for (auto [axis, distance, extent, offset, size] :
       llvm::enumerate(step, tensor.getShape(), op.getStaticOffsets(),
                       tile.getShape().drop_front())) {
    if (ShapedType::isDynamic(extent) || ShapedType::isDynamic(offset) ||
        offset >= extent)
      continue;
    int64_t end = std::min(offset + size, extent) + (passes - 1) * distance;
    if (end > extent)
      return op.emitOpError("last pass ends at ")
             << end << " in dimension " << axis << ", past the extent of "
             << extent << "; "
             << field::kTensorDim[tensor.getRank() - 1 - axis].name
             << " clips every pass as it does the first";
  }
  return success();
}

LogicalResult MakeDescriptorOp::verify() {
  auto padding = verifyMemRefs(*this, getStaticOffsets(), getStep() ? 1 : 0);
  if (failed(padding) || failed(verifyListOfOperandsOrIntegers(
                             *this, "offset", getTensor().getType().getRank(),
                             getStaticOffsets(), getOffsets())))
    return failure();
  if (getStep())
    return verifyPasses(*this, padding->has_value());
  if (getPasses())
    return emitOpError("passes need a step");
  return success();
}

LogicalResult MakeGatherDescriptorOp::verify() {
  if (!getColumn() == !getStaticColumnAttr())
    return emitOpError("needs one column, either static or dynamic");
  if (!getColumn() && ShapedType::isDynamic(getStaticColumnAttr().getInt()))
    return emitOpError("offset must be at least 0");
  if (failed(
          verifyMemRefs(*this, getStaticOrDynamic(getStaticColumnAttr()), 0)))
    return failure();
  return verifyGather(*this, getRows().getType(),
                      getTile().getType().getShape());
}

//===----------------------------------------------------------------------===//
// AddressOp
//===----------------------------------------------------------------------===//

Value tdm::createGlobalAddress(OpBuilder &b, Location loc, Value memref) {
  return AddressOp::create(b, loc, b.getI64Type(), memref);
}

Value tdm::createLdsAddress(OpBuilder &b, Location loc, Value memref) {
  return AddressOp::create(b, loc, b.getI32Type(), memref);
}

LogicalResult AddressOp::verify() {
  MemRefType type = getMemref().getType();
  if (getType().isInteger(64) ? isInGlobalMemory(type) : isInLds(type))
    return success();
  return emitOpError(
      "gives an i64 for global memory, or an i32 for workgroup memory");
}

//===----------------------------------------------------------------------===//
// EncodeDescriptorOp
//===----------------------------------------------------------------------===//

void EncodeDescriptorOp::build(OpBuilder &b, OperationState &state,
                               const DescriptorFields &fields) {
  Properties &properties = state.getOrAddProperties<Properties>();
  auto segment = properties.operandSegmentSizes.begin();
  auto addValue = [&](Value value) {
    *segment++ = value ? 1 : 0;
    if (value)
      state.addOperands(value);
  };
  auto addList = [&](ArrayRef<OpFoldResult> list) {
    auto [constants, values] = decomposeMixedValues(list);
    *segment++ = values.size();
    state.addOperands(values);
    return b.getDenseI64ArrayAttr(constants);
  };
  auto addIndex = [&](OpFoldResult index) {
    addValue(dyn_cast_if_present<Value>(index));
    return isa_and_present<Attribute>(index)
               ? b.getI64IntegerAttr(*getConstantIntValue(index))
               : IntegerAttr();
  };

  addValue(fields.globalAddress);
  addValue(fields.ldsAddress);
  properties.element_bytes = b.getI64IntegerAttr(fields.elementBytes);
  properties.static_extents = addList(fields.extents);
  properties.static_strides = addList(fields.strides);
  properties.tile = b.getDenseI64ArrayAttr(fields.tile);
  if (fields.padding) {
    properties.pad_amount = b.getI64IntegerAttr(fields.padding->amount);
    properties.pad_interval = b.getI64IntegerAttr(fields.padding->interval);
  }
  Iteration iteration = fields.iteration.value_or(Iteration());
  properties.static_passes = addIndex(iteration.passes);
  properties.static_lds_increment = addIndex(iteration.ldsIncrement);
  properties.static_global_increment = addIndex(iteration.globalIncrement);
  addValue(fields.gatherRows);
  addValue(fields.barrierAddress);
  addValue(fields.workgroupMask);
  addValue(fields.earlyTimeout);
  state.addTypes(b.getType<DescriptorType>());
}

DescriptorFields EncodeDescriptorOp::getFields() {
  DescriptorFields fields;
  fields.globalAddress = getGlobalAddress();
  fields.ldsAddress = getLdsAddress();
  fields.elementBytes = getElementBytes();
  fields.extents =
      getMixedValues(getStaticExtents(), getExtents(), getContext());
  fields.strides =
      getMixedValues(getStaticStrides(), getStrides(), getContext());
  fields.tile = llvm::to_vector(getTile());
  if (getPadAmount())
    fields.padding =
        Padding{getPadIntervalAttr().getInt(), getPadAmountAttr().getInt()};
  if (getPasses() || getStaticPasses())
    fields.iteration = Iteration{
        getMixedIndex(getPasses(), getStaticPassesAttr()),
        getMixedIndex(getLdsIncrement(), getStaticLdsIncrementAttr()),
        getMixedIndex(getGlobalIncrement(), getStaticGlobalIncrementAttr())};
  fields.gatherRows = getGatherRows();
  fields.barrierAddress = getBarrierAddress();
  fields.workgroupMask = getWorkgroupMask();
  fields.earlyTimeout = getEarlyTimeout();
  return fields;
}

/// Checks that the optional operands and attributes come in whole clauses,
/// which the generic syntax does not ensure.
static LogicalResult verifyClauses(EncodeDescriptorOp op) {
  if (!op.getPadAmount() != !op.getPadInterval())
    return op.emitOpError("padding needs both an amount and an interval");
  int iterates = op.getPasses() || op.getStaticPasses();
  auto count = [](Value value, IntegerAttr constant) {
    return !!value + !!constant;
  };
  if (count(op.getPasses(), op.getStaticPassesAttr()) != iterates ||
      count(op.getLdsIncrement(), op.getStaticLdsIncrementAttr()) != iterates ||
      count(op.getGlobalIncrement(), op.getStaticGlobalIncrementAttr()) !=
          iterates)
    return op.emitOpError("iteration needs one pass count and both increments");
  return success();
}

LogicalResult EncodeDescriptorOp::verify() {
  int64_t rank = getTile().size();
  if (failed(verifyClauses(*this)) ||
      failed(verifyListOfOperandsOrIntegers(
          *this, "extent", rank, getStaticExtents(), getExtents())) ||
      failed(verifyListOfOperandsOrIntegers(
          *this, "stride", rank, getStaticStrides(), getStrides())) ||
      failed(
          verifyTensorShape(*this, getStaticExtents(), getStaticStrides())) ||
      failed(verifyTileShape(*this, getTile())))
    return failure();

  DescriptorFields fields = getFields();
  if (!llvm::is_contained<int64_t>({1, 2, 4, 8}, fields.elementBytes))
    return emitOpError("element size ")
           << fields.elementBytes << " does not fit " << field::kDataSize.name
           << ", which holds 1, 2, 4 or 8 bytes";
  if (fields.padding &&
      failed(verifyPadding(*this, *fields.padding, fields.elementBytes,
                           fields.tile.back())))
    return failure();
  if (fields.gatherRows && fields.iteration)
    return emitOpError() << field::kIterateEnable.name
                         << " cannot be combined with "
                         << field::kGatherMode.name;
  if (fields.gatherRows)
    return verifyGather(*this, getGatherRows().getType(), fields.tile);
  if (fields.iteration)
    return verifyIteration(*this, rank, fields.padding.has_value(),
                           getStaticOrDynamic(getStaticPassesAttr()),
                           getStaticOrDynamic(getStaticLdsIncrementAttr()),
                           getStaticOrDynamic(getStaticGlobalIncrementAttr()));
  return success();
}

//===----------------------------------------------------------------------===//
// GuardOp
//===----------------------------------------------------------------------===//

OpFoldResult GuardOp::fold(FoldAdaptor adaptor) {
  auto holds = dyn_cast_if_present<BoolAttr>(adaptor.getCondition());
  return holds && holds.getValue() ? getDescriptor() : OpFoldResult();
}

//===----------------------------------------------------------------------===//
// Transfers and barriers
//===----------------------------------------------------------------------===//

static LogicalResult verifyAttribute(Operation *op, StringRef meaning,
                                     int64_t value, StringRef field,
                                     int64_t min, int64_t max) {
  if (min <= value && value <= max)
    return success();
  return op->emitOpError() << meaning << " " << value << " does not fit "
                           << field << ", which holds " << min << " to " << max;
}

static LogicalResult verifyCachePolicy(Operation *op, int32_t policy) {
  return verifyAttribute(op, "policy", policy, "cache_policy", 0, 31);
}

LogicalResult LoadOp::verify() {
  return verifyCachePolicy(*this, getCachePolicy());
}

LogicalResult StoreOp::verify() {
  return verifyCachePolicy(*this, getCachePolicy());
}

LogicalResult WaitOp::verify() {
  return verifyAttribute(*this, "count", getCountAttr().getInt(), "TENSORcnt",
                         0, 63);
}

LogicalResult BarrierInitOp::verify() {
  if (failed(verifyBarrier(*this, getBarrier().getType())))
    return failure();
  return verifyAttribute(*this, "arrival count", getArrivalsAttr().getInt(),
                         "the barrier's reload value", 1, 65536);
}

LogicalResult BarrierTestOp::verify() {
  return verifyBarrier(*this, getBarrier().getType());
}

LogicalResult BarrierWaitOp::verify() {
  return verifyBarrier(*this, getBarrier().getType());
}
