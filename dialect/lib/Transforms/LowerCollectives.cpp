//===- LowerCollectives.cpp - Reductions and shuffles ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERCOLLECTIVESPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::arith;

static constexpr int64_t kMaxWorkgroupSize = 1024;

namespace {
class Lowering : ImplicitLocOpBuilder {
public:
  Lowering(Operation *op, unsigned waveSize)
      : ImplicitLocOpBuilder(op->getLoc(), op), waveSize(waveSize) {}

  /// MLIR's own conversion calls a lane before the first valid, and is right
  /// only for a width that is a power of two.
  LogicalResult lower(gpu::ShuffleOp op) {
    Value lane = getLane(), source = op.getOffset();
    if (op.getMode() == gpu::ShuffleMode::XOR)
      source = make<XOrIOp>(lane, source);
    else if (op.getMode() == gpu::ShuffleMode::UP)
      source = make<SubIOp>(lane, source);
    else if (op.getMode() == gpu::ShuffleMode::DOWN)
      source = make<AddIOp>(lane, source);
    Value isValid = make<CmpIOp>(CmpIPredicate::ult,
                                 make<MaxUIOp>(lane, source), op.getWidth());
    return replace(
        op, {shuffle(op.getMode(), op.getValue(), op.getOffset()), isValid});
  }

  LogicalResult lower(gpu::RotateOp op) {
    Value lane = getLane();
    int32_t width = op.getWidth();
    Value moved = make<AddIOp>(lane, i32(op.getOffset()));
    Value source = make<OrIOp>(make<AndIOp>(moved, i32(width - 1)),
                               make<AndIOp>(lane, i32(-width)));
    return replace(op, {shuffle(gpu::ShuffleMode::IDX, op.getValue(), source),
                        make<CmpIOp>(CmpIPredicate::ult, lane, i32(width))});
  }

  LogicalResult lower(gpu::SubgroupReduceOp op) {
    unsigned stride = op.getClusterStride();
    unsigned size = op.getClusterSize().value_or(waveSize);
    if (uint64_t(size) * stride > waveSize)
      return op.emitOpError("has a cluster that reaches past the wave's ")
             << waveSize << " lanes";
    auto combine = [&](Value a, Value b) { return apply(op.getOp(), a, b); };
    return replace(op, reduce(op.getValue(), (size - 1) * stride, combine));
  }

  /// Each wave leaves its part in LDS, and each thread combines all the parts.
  LogicalResult lower(gpu::AllReduceOp op) {
    auto kernel = dyn_cast<gpu::GPUFuncOp>(op->getParentOp());
    if (!op.getUniform() &&
        !(kernel && kernel.isKernel() && op->getBlock()->isEntryBlock()))
      return op.emitOpError("waits at a barrier, so all threads of the "
                            "workgroup must reach it; if they do, mark it "
                            "`uniform`");
    auto combine = [&](Value a, Value b) {
      return op.getOp() ? apply(*op.getOp(), a, b) : apply(op.getBody(), a, b);
    };
    Value parts = addLDS(op, op.getType());
    Value own = reduce(op.getValue(), waveSize - 1, combine);
    Value wave = make<gpu::SubgroupIdOp>(getIndexType(), IntegerAttr());
    Value isFirst = make<CmpIOp>(CmpIPredicate::eq, getLane(), i32(0));
    scf::IfOp::create(*this, isFirst, [&](OpBuilder &, Location) {
      memref::StoreOp::create(*this, own, parts, wave);
      scf::YieldOp::create(*this);
    });
    gpu::BarrierOp::create(*this);

    Value one = make<ConstantIndexOp>(1);
    Value first = make<memref::LoadOp>(parts, make<ConstantIndexOp>(0));
    Value waves = make<gpu::NumSubgroupsOp>(getIndexType(), IntegerAttr());
    auto loop = scf::ForOp::create(
        *this, one, waves, one, first,
        [&](OpBuilder &, Location, Value next, ValueRange soFar) {
          yield(combine(soFar[0], make<memref::LoadOp>(parts, next)));
        });
    // In a loop, the next round would overwrite parts that are still needed.
    gpu::BarrierOp::create(*this);
    return replace(op, loop.getResults());
  }

private:
  using Combine = function_ref<Value(Value, Value)>;

  template <typename Op, typename... Args>
  Value make(Args... args) {
    return Op::create(*this, args...);
  }

  Value i32(int32_t value) { return make<ConstantIntOp>(value, 32u); }
  void yield(Value value) { scf::YieldOp::create(*this, value); }

  LogicalResult replace(Operation *op, ValueRange results) {
    IRRewriter(op).replaceOp(op, results);
    return success();
  }

  Value getLane() {
    return make<IndexCastUIOp>(getI32Type(),
                               make<gpu::LaneIdOp>(IntegerAttr()));
  }

  Value shuffle(gpu::ShuffleMode mode, Value value, Value offset) {
    return inPieces(value, [&](Value piece) {
      return gpu::ShuffleOp::create(*this, piece, offset, i32(waveSize), mode)
          .getShuffleResult();
    });
  }

  Value readLane(Value value, Value lane) {
    return inPieces(value, [&](Value piece) {
      return make<gpu::SubgroupBroadcastOp>(piece.getType(), piece, lane,
                                            gpu::BroadcastType::specific_lane);
    });
  }

  /// MLIR moves a vector between lanes only if it is a whole number of dwords.
  Value inPieces(Value value, function_ref<Value(Value)> move) {
    auto type = dyn_cast<VectorType>(value.getType());
    if (!type ||
        type.getNumElements() * type.getElementTypeBitWidth() % 32 == 0)
      return move(value);
    return make<vector::FromElementsOp>(
        type,
        llvm::map_to_vector(
            vector::ToElementsOp::create(*this, value).getResults(), move));
  }

  Value apply(gpu::AllReduceOperation kind, Value a, Value b) {
    return vector::makeArithReduction(*this, getLoc(),
                                      gpu::convertReductionKind(kind), a, b);
  }

  Value apply(Region &body, Value a, Value b) {
    auto copy = scf::ExecuteRegionOp::create(*this, a.getType());
    IRMapping arguments;
    arguments.map(body.getArguments(), ValueRange{a, b});
    body.cloneInto(&copy.getRegion(), arguments);
    for (Block &block : copy.getRegion())
      if (auto end = dyn_cast<gpu::YieldOp>(block.getTerminator()))
        IRRewriter(end).replaceOpWithNewOp<scf::YieldOp>(end, end.getValues());
    return copy.getResult(0);
  }

  Value addLDS(Operation *user, Type element) {
    auto type = MemRefType::get(
        {kMaxWorkgroupSize / waveSize}, element, AffineMap(),
        getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
    OpBuilder detached(getContext());
    auto global = memref::GlobalOp::create(
        detached, getLoc(), "all_reduce", getStringAttr("private"), type,
        getUnitAttr(), /*constant=*/false, /*alignment=*/IntegerAttr());
    SymbolTable symbols(SymbolTable::getNearestSymbolTable(user));
    return make<memref::GetGlobalOp>(type, symbols.insert(global).getValue());
  }

  /// Combines the active lanes whose numbers differ only in `laneBits`.
  Value reduce(Value value, int32_t laneBits, Combine combine) {
    Value active = make<ROCDL::BallotOp>(getIntegerType(waveSize),
                                         make<ConstantIntOp>(1, 1u));
    Value isFull = make<CmpIOp>(CmpIPredicate::eq, active,
                                make<ConstantIntOp>(-1, waveSize));
    auto inPairs = [&](OpBuilder &, Location) {
      Value sum = value;
      for (unsigned bit = 1; bit < waveSize; bit *= 2)
        if (laneBits & bit)
          sum = combine(sum, shuffle(gpu::ShuffleMode::XOR, sum, i32(bit)));
      yield(sum);
    };
    auto laneByLane = [&](OpBuilder &, Location) {
      yield(reduceLaneByLane(value, active, laneBits, combine));
    };
    return scf::IfOp::create(*this, isFull, inPairs, laneByLane).getResult(0);
  }

  /// An idle lane would not pass a partial result on, so none is relied upon.
  Value reduceLaneByLane(Value value, Value active, int32_t laneBits,
                         Combine combine) {
    Value lane = getLane();
    auto visit = [&](OpBuilder &, Location, ValueRange state) {
      Value left = state[0], soFar = state[1], hasBegun = state[2];
      Value next = make<math::CountTrailingZerosOp>(left);
      if (waveSize > 32)
        next = make<TruncIOp>(getI32Type(), next);
      Value theirs = readLane(value, next);
      Value isOurs = make<CmpIOp>(
          CmpIPredicate::eq,
          make<AndIOp>(make<XOrIOp>(lane, next), i32(~laneBits)), i32(0));
      Value sum = make<SelectOp>(hasBegun, combine(soFar, theirs), theirs);
      left = make<AndIOp>(left,
                          make<SubIOp>(left, make<ConstantIntOp>(1, waveSize)));
      Value hasMore = make<CmpIOp>(CmpIPredicate::ne, left,
                                   make<ConstantIntOp>(0, waveSize));
      scf::ConditionOp::create(*this, hasMore,
                               ValueRange{left,
                                          make<SelectOp>(isOurs, sum, soFar),
                                          make<OrIOp>(hasBegun, isOurs)});
    };
    auto goOn = [&](OpBuilder &, Location, ValueRange state) {
      scf::YieldOp::create(*this, state);
    };
    SmallVector<Value> start = {active, value, make<ConstantIntOp>(0, 1u)};
    return scf::WhileOp::create(*this, TypeRange(ValueRange(start)), start,
                                visit, goOn)
        .getResult(1);
  }

  unsigned waveSize;
};

struct LowerCollectivesPass
    : tdm::impl::LowerCollectivesPassBase<LowerCollectivesPass> {
  using Base::Base;

  void runOnOperation() override {
    WalkResult lowered = getOperation()->walk([&](Operation *op) {
      return TypeSwitch<Operation *, WalkResult>(op)
          .Case<gpu::AllReduceOp, gpu::RotateOp, gpu::ShuffleOp,
                gpu::SubgroupReduceOp>(
              [&](auto op) { return Lowering(op, waveSize).lower(op); })
          .Default([](Operation *) { return WalkResult::advance(); });
    });
    if (lowered.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
