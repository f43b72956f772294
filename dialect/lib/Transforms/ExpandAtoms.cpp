//===- ExpandAtoms.cpp - Run-time arguments of atoms ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "Conditions.h"
#include "TDM/IR/AtomOps.h"
#include "TDM/IR/LoopOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_EXPANDATOMSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

using Axis = AtomGeometry::Axis;

static Value checkAllBounds(ImplicitLocOpBuilder &b, Value atom,
                            const AtomGeometry &geometry) {
  SmallVector<int64_t> flags(geometry.axes.size(), 1);
  return SetAtomStateOp::create(
      b, atom, /*boundary_check=*/ValueRange(), DenseI64ArrayAttr(),
      /*boundary_check_axes=*/ValueRange(), b.getDenseI64ArrayAttr(flags),
      /*atomic_barrier_addr=*/Value(), /*workgroup_mask=*/Value(),
      /*early_timeout=*/Value());
}

template <typename MakeTiledAtomOp>
static void expand(MakeTiledAtomOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  AtomType type = op.getAtom().getType();
  AtomGeometry geometry = type.getGeometry();
  auto recast = [&](Value elements) {
    if (geometry.recastRatio > 1)
      RequireMultipleOp::create(b, elements, geometry.recastRatio,
                                /*or_trap=*/true);
    return applyConstant<arith::DivUIOp>(b, elements, geometry.recastRatio);
  };

  auto tensor = memref::ExtractStridedMetadataOp::create(b, op.getTensor());
  unsigned contiguous = geometry.axes.back().terms.front().mode;
  SmallVector<Value> extents, strides;
  for (const Axis &axis : geometry.axes) {
    for (Axis::Term term : axis.terms) {
      Value extent = tensor.getSizes()[term.mode];
      if (ShapedType::isDynamic(term.extent))
        extents.push_back(term.mode == contiguous ? recast(extent) : extent);
    }
    if (ShapedType::isDynamic(axis.stride))
      strides.push_back(recast(tensor.getStrides()[axis.terms.front().mode]));
  }

  Value base = createGlobalAddress(b, op.getLoc(), op.getTensor());
  auto made = MakeAtomOp::create(b, type, op.getCoords().getType(), base,
                                 extents, strides);
  Value atom = made.getAtom();
  if (op.getInitBoundaryCheck())
    atom = checkAllBounds(b, atom, geometry);
  op->replaceAllUsesWith(ValueRange{atom, made.getCoords()});
  op.erase();
}

/// A flag that is on if either of two is.
static OpFoldResult mergeFlags(ImplicitLocOpBuilder &b, OpFoldResult lhs,
                               OpFoldResult rhs) {
  if (std::optional<int64_t> constant = getConstantIntValue(lhs))
    return *constant ? lhs : rhs;
  if (std::optional<int64_t> constant = getConstantIntValue(rhs))
    return *constant ? rhs : lhs;
  return b.createOrFold<arith::OrIOp>(cast<Value>(lhs), cast<Value>(rhs));
}

static void normalize(SetAtomStateOp op) {
  if (!op.getStaticBoundaryCheck())
    return;
  SmallVector<OpFoldResult> ofModes = getMixedValues(
      *op.getStaticBoundaryCheck(), op.getBoundaryCheck(), op.getContext());
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<OpFoldResult> ofAxes;
  AtomGeometry geometry = op.getAtom().getType().getGeometry();
  for (const Axis &axis : geometry.axes) {
    OpFoldResult &flag = ofAxes.emplace_back(b.getIndexAttr(0));
    for (Axis::Term term : axis.terms)
      flag = mergeFlags(b, flag, ofModes[term.mode]);
  }

  auto [constants, values] = decomposeMixedValues(ofAxes);
  op.setStaticBoundaryCheckAxes(ArrayRef(constants));
  op.getBoundaryCheckAxesMutable().assign(values);
  op.removeStaticBoundaryCheckAttr();
  op.getBoundaryCheckMutable().clear();
}

namespace {
struct ExpandAtomsPass : tdm::impl::ExpandAtomsPassBase<ExpandAtomsPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (auto load = dyn_cast<MakeTiledLoadAtomOp>(op))
        expand(load);
      else if (auto store = dyn_cast<MakeTiledStoreAtomOp>(op))
        expand(store);
      else if (auto state = dyn_cast<SetAtomStateOp>(op))
        normalize(state);
    });
  }
};
} // namespace
