//===- AtomCopy.cpp - The transfers of a copy -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AtomCopy.h"

#include "Conditions.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tdm;

using Axis = AtomGeometry::Axis;

namespace {
/// Where a box starts: in LDS, and along each mode after the recast.
struct Position {
  Value ldsAddress;
  SmallVector<Value> coords;
};

class CopyBuilder {
public:
  CopyBuilder(IndexBuilder &b, AtomType atom, const AtomState &state);

  void emit(Value ldsAddress, ValueRange origin, Value firstInstruction);

private:
  void checkOrigin(ValueRange origin);
  SmallVector<Value> locate(ValueRange origin, Value instruction);
  void emitInstruction(const Position &start);
  void emitIterating(const Position &start);
  void emitPassByPass(const Position &start);
  void emitTransfer(DescriptorFields fields, bool arrives);
  DescriptorFields describeBox(const Position &start);
  OpFoldResult getRemaining(const Axis &axis, Value isChecked,
                            const Position &start);

  Value getRemaining(unsigned mode, const Position &start) {
    return b.createOrFold<arith::SubIOp>(extents[mode], start.coords[mode]);
  }

  unsigned getContiguousMode() const {
    return geometry.axes.back().terms.front().mode;
  }

  /// Calls `body` for each number below `count`, in a loop if there are
  /// several.
  void repeat(int64_t count, function_ref<void(Value)> body) {
    Value zero = b.index(0);
    if (count == 1)
      return body(zero);
    OpBuilder::InsertionGuard afterLoop(b);
    Value end = b.index(count), step = b.index(1);
    auto loop = scf::ForOp::create(b, zero, end, step);
    b.setInsertionPointToStart(loop.getBody());
    body(loop.getInductionVar());
  }

  IndexBuilder &b;
  AtomType atom;
  const AtomState &state;
  AtomGeometry geometry;
  /// An extent for each mode, and a stride for each axis.
  SmallVector<Value> extents, strides;
};
} // namespace

CopyBuilder::CopyBuilder(IndexBuilder &b, AtomType atom, const AtomState &state)
    : b(b), atom(atom), state(state), geometry(atom.getGeometry()),
      extents(atom.getTensor().getRank()) {
  auto extent = state.extents.begin(), stride = state.strides.begin();
  for (const Axis &axis : geometry.axes) {
    for (Axis::Term term : axis.terms)
      extents[term.mode] =
          ShapedType::isDynamic(term.extent) ? *extent++ : b.index(term.extent);
    strides.push_back(
        ShapedType::isDynamic(axis.stride) ? *stride++ : b.index(axis.stride));
  }
}

void CopyBuilder::emit(Value ldsAddress, ValueRange origin,
                       Value firstInstruction) {
  checkOrigin(origin);
  // A barrier whose address was never set lies at 0, where a tile usually does.
  if (atom.getAtomicBarrier())
    trapUnless(
        b,
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ne, state.barrier,
                                      ldsAddress),
        "the barrier must lie outside the tile; set atomic_barrier_addr");
  repeat(geometry.instructionsPerWarp, [&](Value step) {
    Value bytes = b.mul(step, geometry.getInstructionPitch());
    emitInstruction({b.advance(ldsAddress, bytes),
                     locate(origin, b.add(firstInstruction, step))});
  });
}

void CopyBuilder::checkOrigin(ValueRange origin) {
  // The hardware checks no lower bound, so such a tile would not be clipped.
  Value isInside = createBool(b, true);
  for (Value coord : origin)
    isInside = both(b, isInside, isAtLeast(b, coord, 0));
  trapUnless(b, isInside, "coordinate must be at least 0");

  if (int64_t ratio = geometry.recastRatio; ratio > 1)
    trapUnless(b, isMultiple(b, origin[getContiguousMode()], ratio),
               "contiguous coordinate must be a multiple of the recast ratio " +
                   Twine(ratio));
}

/// Where along each mode an instruction of the tile at `origin` starts.
SmallVector<Value> CopyBuilder::locate(ValueRange origin, Value instruction) {
  SmallVector<Value> coords = origin;
  int64_t covered = geometry.getInstructionSize();
  for (AtomGeometry::Leg leg : geometry.walk) {
    int64_t inside = std::min(covered, leg.size);
    covered /= inside;
    if (inside == leg.size)
      continue;
    Value digit = b.takeDigit(instruction, leg.size / inside);
    coords[leg.mode] = b.add(coords[leg.mode], b.mul(digit, inside * leg.step));
  }
  Value &column = coords[getContiguousMode()];
  column = b.div(column, geometry.recastRatio);
  return coords;
}

/// The hardware clips every pass as it does the first, so it may iterate only
/// where the last pass needs no clipping along the mode that it advances in.
void CopyBuilder::emitInstruction(const Position &start) {
  const AtomGeometry::Passes &passes = geometry.passes;
  if (passes.count == 1)
    return emitTransfer(describeBox(start), /*arrives=*/true);

  Value isChecked = state.checks[*geometry.findAxis(passes.mode)];
  Value mayIterate =
      either(b, negate(b, isChecked),
             isAtLeast(b, getRemaining(passes.mode, start), passes.reach));
  if (isAlwaysTrue(mayIterate))
    return emitIterating(start);
  if (isAlwaysFalse(mayIterate))
    return emitPassByPass(start);

  OpBuilder::InsertionGuard afterBranch(b);
  auto branch = scf::IfOp::create(b, mayIterate, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  emitIterating(start);
  b.setInsertionPointToStart(branch.elseBlock());
  emitPassByPass(start);
}

void CopyBuilder::emitIterating(const Position &start) {
  const AtomGeometry::Passes &passes = geometry.passes;
  unsigned axis = *geometry.findAxis(passes.mode);
  bool moves = geometry.axes[axis].terms.front().mode == passes.mode;
  Value increment = b.mul(strides[axis], moves ? passes.step : 0);

  DescriptorFields fields = describeBox(start);
  fields.iteration = {b.getIndexAttr(passes.count),
                      b.getIndexAttr(geometry.boxSize / geometry.recastRatio),
                      getAsOpFoldResult(increment)};
  // The hardware does not iterate at rank 1.
  if (fields.tile.size() == 1) {
    fields.tile.insert(fields.tile.begin(), 1);
    fields.extents.insert(fields.extents.begin(), b.getIndexAttr(1));
    fields.strides.insert(fields.strides.begin(), b.getIndexAttr(0));
  }
  emitTransfer(fields, /*arrives=*/true);
}

/// Transfers finish in order, so the last one's arrival speaks for all, and the
/// barrier counts as many as it would with iteration.
void CopyBuilder::emitPassByPass(const Position &start) {
  const AtomGeometry::Passes &passes = geometry.passes;
  auto emitPass = [&](Value pass, bool arrives) {
    Position box = start;
    Value &coord = box.coords[passes.mode];
    coord = b.add(coord, b.mul(pass, passes.step));
    int64_t boxBytes = geometry.getInstructionPitch() / passes.count;
    box.ldsAddress = b.advance(box.ldsAddress, b.mul(pass, boxBytes));
    emitTransfer(describeBox(box), arrives);
  };
  bool hasBarrier = atom.getAtomicBarrier();
  repeat(hasBarrier ? passes.count - 1 : passes.count,
         [&](Value pass) { emitPass(pass, /*arrives=*/false); });
  if (hasBarrier)
    emitPass(b.index(passes.count - 1), /*arrives=*/true);
}

void CopyBuilder::emitTransfer(DescriptorFields fields, bool arrives) {
  if (arrives && atom.getAtomicBarrier())
    fields.barrierAddress = state.barrier;
  if (!isZeroInteger(state.mask))
    fields.workgroupMask = state.mask;
  if (fields.workgroupMask && !isZeroInteger(state.timeout))
    fields.earlyTimeout =
        b.createOrFold<arith::AndIOp>(state.timeout, b.isNonZero(state.mask));

  Value descriptor = EncodeDescriptorOp::create(b, fields);
  if (atom.getIsStore())
    StoreOp::create(b, descriptor, atom.getCacheModifier());
  else
    LoadOp::create(b, descriptor, atom.getCacheModifier());
}

/// The fields of one box, without iteration or signals.
DescriptorFields CopyBuilder::describeBox(const Position &start) {
  DescriptorFields fields;
  Value offset = b.index(0);
  for (auto [axis, isChecked, stride] :
       llvm::zip_equal(geometry.axes, state.checks, strides)) {
    fields.extents.push_back(getRemaining(axis, isChecked, start));
    fields.strides.push_back(getAsOpFoldResult(stride));
    fields.tile.push_back(axis.box);
    for (Axis::Term term : axis.terms) {
      Value steps = b.mul(start.coords[term.mode], term.scale);
      offset = b.add(offset, b.mul(steps, stride));
    }
  }
  fields.elementBytes = geometry.elementBytes;
  fields.globalAddress =
      b.advance(state.base, b.mul(offset, geometry.elementBytes));
  fields.ldsAddress = start.ldsAddress;
  if (geometry.padInterval)
    fields.padding = {geometry.padInterval / geometry.recastRatio,
                      geometry.padAmount / geometry.recastRatio};
  return fields;
}

/// The tensor_dim of `axis`. The box takes one element from each mode but the
/// first, so it is wholly outside the tensor if one of those has ended.
OpFoldResult CopyBuilder::getRemaining(const Axis &axis, Value isChecked,
                                       const Position &start) {
  unsigned along = axis.terms.front().mode;
  Value remaining = getRemaining(along, start);
  for (Axis::Term term : llvm::drop_begin(axis.terms)) {
    Value isInside = isAtLeast(b, getRemaining(term.mode, start), 1);
    remaining =
        b.createOrFold<arith::SelectOp>(isInside, remaining, b.index(0));
  }
  Value whole = ShapedType::isDynamic(axis.extent) ? extents[along]
                                                   : b.index(axis.extent);
  remaining = b.createOrFold<arith::SelectOp>(isChecked, remaining, whole);
  if (std::optional<int64_t> known = getConstantIntValue(remaining))
    return b.getIndexAttr(std::max<int64_t>(*known, 0));
  return remaining;
}

void tdm::emitCopy(IndexBuilder &b, AtomType atom, const AtomState &state,
                   Value ldsAddress, ValueRange origin,
                   Value firstInstruction) {
  CopyBuilder(b, atom, state).emit(ldsAddress, origin, firstInstruction);
}
