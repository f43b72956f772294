//===- LowerMath.cpp - Lower arithmetic for AMD GPUs ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToROCDL/MathToROCDL.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERMATHPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::arith;

/// `element`, in the shape of `value`.
static Type shapedLike(Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

static unsigned getWidth(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

static FloatType getFloatType(Value value) {
  return cast<FloatType>(getElementTypeOrSelf(value));
}

namespace {
/// Writes operations that MLIR cannot convert in terms of those that it can.
/// All of it works element by element, on scalars and vectors alike.
struct Expander : ImplicitLocOpBuilder {
  explicit Expander(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  template <typename Op, typename... Args>
  Value make(Args... args) {
    return Op::create(*this, args...);
  }

  template <typename Number>
  Value constant(Value like, Number number) {
    return createScalarOrSplatConstant(*this, getLoc(), like.getType(), number);
  }

  Value magnitude(Value number) {
    return make<MaxSIOp>(number, make<SubIOp>(constant(number, 0), number));
  }

  Value isOdd(Value number) {
    if (getWidth(number) == 1)
      return number;
    return make<TruncIOp>(shapedLike(number, getI1Type()), number);
  }

  Value compareMagnitude(CmpFPredicate predicate, Value x, APFloat limit) {
    return make<CmpFOp>(predicate, make<math::AbsFOp>(x), constant(x, limit));
  }

  Value compareWithInfinity(CmpFPredicate predicate, Value x) {
    return compareMagnitude(
        predicate, x, APFloat::getInf(getFloatType(x).getFloatSemantics()));
  }

  Value isNormal(Value x) {
    APFloat smallest =
        APFloat::getSmallestNormalized(getFloatType(x).getFloatSemantics());
    return make<AndIOp>(compareMagnitude(CmpFPredicate::OGE, x, smallest),
                        compareWithInfinity(CmpFPredicate::OLT, x));
  }

  /// By squaring, with a step for each bit of the exponent.
  Value raiseInteger(Value base, Value exponent) {
    Value zero = constant(base, 0), one = constant(base, 1);
    auto step = [&](OpBuilder &, Location, Value, ValueRange state) {
      Value power = state[0], square = state[1], bits = state[2];
      Value product = make<MulIOp>(power, square);
      scf::YieldOp::create(
          *this,
          ValueRange{make<SelectOp>(isOdd(bits), product, power),
                     make<MulIOp>(square, square), make<ShRUIOp>(bits, one)});
    };
    Value first = make<ConstantIndexOp>(0), stride = make<ConstantIndexOp>(1);
    auto loop =
        scf::ForOp::create(*this, first, make<ConstantIndexOp>(getWidth(base)),
                           stride, ValueRange{one, base, exponent}, step);
    // The reciprocal of anything but 1 and -1 is cut to 0.
    Value isFraction =
        make<AndIOp>(make<CmpIOp>(CmpIPredicate::slt, exponent, zero),
                     make<CmpIOp>(CmpIPredicate::ne, magnitude(base), one));
    return make<SelectOp>(isFraction, zero, loop.getResult(0));
  }

  /// The device library takes only an exponent of 32 bits.
  Value raiseFloat(Value base, Value exponent) {
    if (getWidth(exponent) < 32)
      return make<math::FPowIOp>(
          base, make<ExtSIOp>(shapedLike(exponent, getI32Type()), exponent));
    Type wide = shapedLike(base, getF64Type());
    bool isWide = base.getType() == wide;
    Value x = isWide ? base : make<ExtFOp>(wide, base);
    Value power = make<math::PowFOp>(make<math::AbsFOp>(x),
                                     make<SIToFPOp>(wide, exponent));
    power = make<SelectOp>(isOdd(exponent), make<math::CopySignOp>(power, x),
                           power);
    return isWide ? power : make<TruncFOp>(base.getType(), power);
  }

  /// Rounds to nearest, and takes one step if that went the wrong way.
  Value truncate(Value x, Type narrow, RoundingMode mode) {
    Value nearest = make<TruncFOp>(narrow, x);
    if (mode == RoundingMode::to_nearest_even)
      return nearest;
    Value back = make<ExtFOp>(x.getType(), nearest);
    Value overshoots = make<CmpFOp>(
        CmpFPredicate::OGT, make<math::AbsFOp>(back), make<math::AbsFOp>(x));
    Value isWrong = overshoots;
    if (mode != RoundingMode::toward_zero)
      isWrong = make<CmpFOp>(mode == RoundingMode::upward ? CmpFPredicate::OLT
                                                          : CmpFPredicate::OGT,
                             back, x);
    Value bits = make<BitcastOp>(
        shapedLike(x, getIntegerType(getWidth(nearest))), nearest);
    Value step =
        make<SelectOp>(overshoots, constant(bits, -1), constant(bits, 1));
    Value other = make<BitcastOp>(narrow, make<AddIOp>(bits, step));
    return make<SelectOp>(isWrong, other, nearest);
  }

  /// An f32 that rounds to a much narrower type just as the f64 would.
  Value roundToOdd(Value x) {
    Type narrow = shapedLike(x, getF32Type());
    Type bits = shapedLike(x, getI32Type());
    Value cut = truncate(x, narrow, RoundingMode::toward_zero);
    Value isInexact =
        make<CmpFOp>(CmpFPredicate::ONE, make<ExtFOp>(x.getType(), cut), x);
    return make<BitcastOp>(narrow, make<OrIOp>(make<BitcastOp>(bits, cut),
                                               make<ExtUIOp>(bits, isInexact)));
  }
};

using Results = SmallVector<Value, 2>;
} // namespace

/// For operations that MLIR converts only on vectors of one dimension.
static Results flatten(Operation *op) {
  auto shaped = dyn_cast<VectorType>(op->getResult(0).getType());
  if (!shaped || shaped.getRank() < 2)
    return {};
  auto getFlatType = [&](Value value) {
    return VectorType::get(shaped.getNumElements(),
                           getElementTypeOrSelf(value));
  };
  Expander b(op);
  OperationState flat(op->getLoc(), op->getName());
  for (Value operand : op->getOperands())
    flat.addOperands(
        b.make<vector::ShapeCastOp>(getFlatType(operand), operand));
  for (Value result : op->getResults())
    flat.addTypes(getFlatType(result));

  Results results = b.insert(Operation::create(flat))->getResults();
  for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
    result = b.make<vector::ShapeCastOp>(type, result);
  return results;
}

/// Returns nothing for an operation that needs no help.
static Results expand(Operation *op) {
  Expander b(op);
  return TypeSwitch<Operation *, Results>(op)
      .Case<math::AbsIOp, math::CountLeadingZerosOp, math::CountTrailingZerosOp,
            AddUIExtendedOp, MulSIExtendedOp, MulUIExtendedOp>(flatten)
      .Case([&](math::ClampFOp op) -> Results { // v_med3 would drop a NaN
        return {b.make<MaximumFOp>(
            b.make<MinimumFOp>(op.getValue(), op.getMax()), op.getMin())};
      })
      .Case<math::ExpOp, math::LogOp>([&](auto op) -> Results {
        if (!getFloatType(op).isBF16())
          return {};
        Value x =
            b.make<ExtFOp>(shapedLike(op, b.getF32Type()), op.getOperand());
        return {b.make<TruncFOp>(op.getType(), b.make<decltype(op)>(x))};
      })
      .Case([&](math::FPowIOp op) -> Results {
        if (getWidth(op.getRhs()) == 32)
          return {};
        return {b.raiseFloat(op.getLhs(), op.getRhs())};
      })
      .Case([&](math::IPowIOp op) -> Results {
        return {b.raiseInteger(op.getLhs(), op.getRhs())};
      })
      .Case([&](math::IsFiniteOp op) -> Results {
        return {b.compareWithInfinity(CmpFPredicate::OLT, op.getOperand())};
      })
      .Case([&](math::IsInfOp op) -> Results {
        return {b.compareWithInfinity(CmpFPredicate::OEQ, op.getOperand())};
      })
      .Case([&](math::IsNaNOp op) -> Results {
        return {b.compareWithInfinity(CmpFPredicate::UNO, op.getOperand())};
      })
      .Case([&](math::IsNormalOp op) -> Results {
        return {b.isNormal(op.getOperand())};
      })
      .Case([&](math::SincosOp op) -> Results {
        return {b.make<math::SinOp>(op.getOperand()),
                b.make<math::CosOp>(op.getOperand())};
      })
      .Case([&](TruncFOp op) -> Results {
        if (std::optional<RoundingMode> mode = op.getRoundingmode())
          return {b.truncate(op.getIn(), op.getType(), *mode)};
        if (getWidth(op.getIn()) == 64 && getWidth(op) == 8)
          return {b.make<TruncFOp>(op.getType(), b.roundToOdd(op.getIn()))};
        return {};
      })
      .Default([](Operation *) { return Results(); });
}

static bool hasUnsupportedRounding(Operation *op) {
  auto truncation = dyn_cast<TruncFOp>(op);
  if (!truncation || !truncation.getRoundingmode())
    return false;
  return truncation.getRoundingmode() == RoundingMode::to_nearest_away ||
         getWidth(truncation) < 16;
}

namespace {
struct LowerMathPass : tdm::impl::LowerMathPassBase<LowerMathPass> {
  void runOnOperation() override {
    WalkResult expanded = getOperation()->walk([&](Operation *op) {
      if (hasUnsupportedRounding(op))
        return WalkResult(op->emitOpError(
            "has no lowering for AMD GPUs with this rounding mode"));
      if (Results results = expand(op); !results.empty())
        IRRewriter(op).replaceOp(op, results);
      return WalkResult::advance();
    });
    if (expanded.wasInterrupted())
      return signalPassFailure();

    // In `convert-gpu-to-rocdl` these would lose to LLVM's intrinsics, for most
    // of which the back end has no code.
    LLVMTypeConverter converter(&getContext());
    RewritePatternSet patterns(&getContext());
    populateMathToROCDLConversionPatterns(converter, patterns, std::nullopt);
    if (failed(applyPartialConversion(getOperation(),
                                      LLVMConversionTarget(getContext()),
                                      std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
