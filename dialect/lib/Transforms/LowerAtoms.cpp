//===- LowerAtoms.cpp - From atoms to descriptors -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "AtomValues.h"
#include "TDM/IR/AtomOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERATOMSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

using Axis = AtomGeometry::Axis;

namespace {
struct MakeAtomLowering : OpConversionPattern<MakeAtomOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(MakeAtomOp op, OneToNOpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    AtomType type = op.getAtom().getType();
    Value off = b.integer(0, 1);
    AtomState state{op.getBase(),
                    /*barrier=*/b.integer(0, 32),
                    /*mask=*/b.integer(0, 16),
                    /*timeout=*/off,
                    SmallVector<Value>(type.getGeometry().axes.size(), off),
                    op.getExtents(),
                    op.getStrides()};
    SmallVector<Value> origin(type.getTensor().getRank(), b.index(0));
    rewriter.replaceOpWithMultiple(op, {state.pack(), origin});
    return success();
  }
};

struct SetAtomStateLowering : OpConversionPattern<SetAtomStateOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(SetAtomStateOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    auto state =
        AtomState::unpack(op.getType().getGeometry(), adaptor.getAtom());
    if (auto flags = op.getStaticBoundaryCheckAxes()) {
      auto dynamic = op.getBoundaryCheckAxes().begin();
      for (auto [check, flag] : llvm::zip_equal(state.checks, *flags))
        check = ShapedType::isDynamic(flag) ? b.isNonZero(*dynamic++)
                                            : b.integer(flag != 0, 1);
    }
    if (Value barrier = op.getAtomicBarrierAddr())
      state.barrier = createLdsAddress(b, op.getLoc(), barrier);
    if (Value mask = op.getWorkgroupMask())
      state.mask = mask;
    if (Value timeout = op.getEarlyTimeout())
      state.timeout = timeout;
    rewriter.replaceOpWithMultiple(op, {state.pack()});
    return success();
  }
};

struct TileAtLowering : OpConversionPattern<TileAtOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(TileAtOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    SmallVector<Value> origin = adaptor.getCoords();
    auto dynamic = op.getOffsets().begin();
    for (auto [start, offset] : llvm::zip_equal(origin, op.getStaticOffsets()))
      start = b.add(start, ShapedType::isDynamic(offset) ? *dynamic++
                                                         : b.index(offset));
    rewriter.replaceOpWithMultiple(op, {origin});
    return success();
  }
};

struct PartitionLowering : OpConversionPattern<PartitionOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(PartitionOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    AtomGeometry geometry = op.getAtom().getType().getGeometry();
    Value first = b.mul(getWarp(b, op), geometry.instructionsPerWarp);
    Value lds = b.advance(createLdsAddress(b, op.getLoc(), op.getLds()),
                          b.mul(first, geometry.getInstructionPitch()));
    SmallVector<Value> coords = adaptor.getTile();
    coords.push_back(first);
    rewriter.replaceOpWithMultiple(op, {SmallVector<Value>{lds}, coords});
    return success();
  }

private:
  static Value getWarp(IndexBuilder &b, PartitionOp op) {
    Value warp = b.index(0);
    LayoutAttr layout = op.getWarpLayoutAttr();
    if (!layout)
      return warp;
    SmallVector<LayoutAttr, 2> modes{layout};
    if (op.getWarpCoord().size() > 1)
      modes = layout.getOuterModes();
    for (auto [mode, coord] : llvm::zip_equal(modes, op.getWarpCoord())) {
      Value rest = coord;
      for (Mode leaf : mode.getLeaves())
        warp = b.add(warp, b.mul(b.takeDigit(rest, leaf.size), leaf.stride));
    }
    return warp;
  }
};

struct CopyLowering : OpConversionPattern<CopyOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(CopyOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    AtomType type = op.getAtom().getType();
    AtomGeometry geometry = type.getGeometry();
    auto state = AtomState::unpack(geometry, adaptor.getAtom());
    ValueRange origin = adaptor.getCoordsShare().drop_back();
    if (failed(checkConstants(op, geometry, state, origin)))
      return failure();

    Value step = b.index(0);
    if (geometry.instructionsPerWarp > 1) {
      Value count = b.index(geometry.instructionsPerWarp);
      auto loop = scf::ForOp::create(b, step, count, b.index(1));
      b.setInsertionPointToStart(loop.getBody());
      step = loop.getInductionVar();
    }

    Value instruction = b.add(adaptor.getCoordsShare().back(), step);
    DescriptorFields fields = describeBox(
        b, geometry, state, locate(b, geometry, origin, instruction));
    fields.ldsAddress = b.advance(adaptor.getLdsShare().front(),
                                  b.mul(step, geometry.getInstructionPitch()));
    if (type.getAtomicBarrier())
      fields.barrierAddress = state.barrier;
    if (!isZeroInteger(state.mask))
      fields.workgroupMask = state.mask;
    if (fields.workgroupMask && !isZeroInteger(state.timeout))
      fields.earlyTimeout =
          b.createOrFold<arith::AndIOp>(state.timeout, b.isNonZero(state.mask));

    Value descriptor = EncodeDescriptorOp::create(b, fields);
    if (type.getIsStore())
      StoreOp::create(b, descriptor, type.getCacheModifier());
    else
      LoadOp::create(b, descriptor, type.getCacheModifier());
    rewriter.eraseOp(op);
    return success();
  }

private:
  /// Refuses what no verifier can see, as several operations decide it.
  static LogicalResult checkConstants(CopyOp op, const AtomGeometry &geometry,
                                      const AtomState &state,
                                      ValueRange origin) {
    if (isZeroInteger(state.mask) &&
        getConstantIntValue(state.timeout).value_or(0))
      return op.emitOpError(
          "early_timeout needs a workgroup_mask other than 0");
    Value column = origin[geometry.axes.back().terms.front().mode];
    int64_t start = getConstantIntValue(column).value_or(0);
    if (start % geometry.recastRatio != 0)
      return op.emitOpError("contiguous coordinate ")
             << start << " is not a multiple of the recast ratio "
             << geometry.recastRatio;
    return success();
  }

  /// Where on each axis an instruction of the tile at `origin` starts.
  static SmallVector<Value> locate(IndexBuilder &b,
                                   const AtomGeometry &geometry,
                                   ValueRange origin, Value instruction) {
    SmallVector<Value> ofModes = origin;
    int64_t covered = geometry.getInstructionSize();
    for (AtomGeometry::Leg leg : geometry.walk) {
      int64_t inside = std::min(covered, leg.size);
      covered /= inside;
      if (inside == leg.size)
        continue;
      Value digit = b.takeDigit(instruction, leg.size / inside);
      ofModes[leg.mode] =
          b.add(ofModes[leg.mode], b.mul(digit, inside * leg.step));
    }

    SmallVector<Value> ofAxes;
    for (const Axis &axis : geometry.axes) {
      Value &sum = ofAxes.emplace_back(b.index(0));
      for (Axis::Term term : axis.terms)
        sum = b.add(sum, b.mul(ofModes[term.mode], term.scale));
    }
    ofAxes.back() = b.div(ofAxes.back(), geometry.recastRatio);
    return ofAxes;
  }

  /// The fields that concern the tensor, for the box at `start`.
  static DescriptorFields describeBox(IndexBuilder &b,
                                      const AtomGeometry &geometry,
                                      const AtomState &state,
                                      ArrayRef<Value> start) {
    DescriptorFields fields;
    Value zero = b.index(0), offset = zero, increment = zero;
    for (auto [axis, coord, check, extent, stride] :
         llvm::zip_equal(geometry.axes, start, state.checks,
                         b.fill(geometry.axes, &Axis::extent, state.extents),
                         b.fill(geometry.axes, &Axis::stride, state.strides))) {
      Value passed = b.createOrFold<arith::SelectOp>(check, coord, zero);
      OpFoldResult remaining = b.createOrFold<arith::SubIOp>(extent, passed);
      if (std::optional<int64_t> known = getConstantIntValue(remaining))
        remaining = b.getIndexAttr(std::max<int64_t>(*known, 0));
      fields.extents.push_back(remaining);
      fields.strides.push_back(getAsOpFoldResult(stride));
      fields.tile.push_back(axis.box);
      offset = b.add(offset, b.mul(coord, stride));
      increment = b.add(increment, b.mul(stride, axis.passStep));
    }
    fields.elementBytes = geometry.elementBytes;
    fields.globalAddress =
        b.advance(state.base, b.mul(offset, geometry.elementBytes));

    int64_t ratio = geometry.recastRatio;
    if (geometry.padInterval)
      fields.padding = {geometry.padInterval / ratio,
                        geometry.padAmount / ratio};
    if (geometry.passes == 1)
      return fields;
    fields.iteration = {b.getIndexAttr(geometry.passes),
                        b.getIndexAttr(geometry.boxSize / ratio),
                        getAsOpFoldResult(increment)};
    // The hardware does not iterate at rank 1.
    if (fields.tile.size() == 1) {
      fields.tile.insert(fields.tile.begin(), 1);
      fields.extents.insert(fields.extents.begin(), b.getIndexAttr(1));
      fields.strides.insert(fields.strides.begin(), b.getIndexAttr(0));
    }
    return fields;
  }
};

struct LowerAtomsPass : tdm::impl::LowerAtomsPassBase<LowerAtomsPass> {
  void runOnOperation() override {
    AtomTypeConverter converter;
    if (getOperation()->walk(checkExpanded).wasInterrupted())
      return signalPassFailure();

    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([&](Operation *op) {
      return converter.isLegal(op) &&
             llvm::all_of(op->getRegions(), [&](Region &region) {
               return converter.isLegal(&region);
             });
    });
    RewritePatternSet patterns(&getContext());
    patterns.add<CopyLowering, MakeAtomLowering, PartitionLowering,
                 SetAtomStateLowering, TileAtLowering>(converter,
                                                       &getContext());
    scf::populateSCFStructuralTypeConversions(converter, patterns);
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }

private:
  static WalkResult checkExpanded(Operation *op) {
    auto state = dyn_cast<SetAtomStateOp>(op);
    if (state && state.getStaticBoundaryCheck())
      return op->emitOpError("still has boundary_check; run tdm-expand-atoms");
    if (isa<MakeTiledLoadAtomOp, MakeTiledStoreAtomOp>(op))
      return op->emitOpError("is not expanded; run tdm-expand-atoms");
    return WalkResult::advance();
  }
};
} // namespace
