//===- GuardDescriptors.cpp - Check dynamic fields ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "Conditions.h"
#include "Signs.h"
#include "TDM/IR/DescriptorLayout.h"
#include "TDM/IR/LoopOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_GUARDDESCRIPTORSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

//===----------------------------------------------------------------------===//
// Adding guards
//===----------------------------------------------------------------------===//

/// Sends all present uses of `descriptor` through the guards that `addGuards`
/// puts on it.
static void guardUses(Value descriptor,
                      function_ref<Value(ImplicitLocOpBuilder &)> addGuards) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(descriptor.getUses()));
  ImplicitLocOpBuilder b(descriptor.getLoc(), descriptor.getContext());
  b.setInsertionPointAfterValue(descriptor);
  Value guarded = addGuards(b);
  for (OpOperand *use : uses)
    use->set(guarded);
}

/// Whether the hardware promises to skip those of `rows` that are not below
/// `extent`: there are none, or the list never decreases.
static Value isSafeToGather(ImplicitLocOpBuilder &b, Value rows,
                            OpFoldResult extent) {
  auto getRow = [&](int64_t position) -> Value {
    return b.createOrFold<vector::ExtractOp>(rows, position);
  };
  Value isSorted = createBool(b, true), previous = getRow(0), last = previous;
  int64_t count = cast<VectorType>(rows.getType()).getNumElements();
  for (int64_t position = 1; position < count; ++position) {
    Value row = getRow(position);
    isSorted = both(b, isSorted,
                    b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ule,
                                                  previous, row));
    last = b.createOrFold<arith::MaxUIOp>(last, row);
    previous = row;
  }
  auto end = dyn_cast<Value>(extent);
  if (!end)
    end = arith::ConstantIndexOp::create(b, *getConstantIntValue(extent));
  last = b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), last);
  return either(
      b, isSorted,
      b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, last, end));
}

/// Checks what the verifier would, had the operands of `op` been static.
static Value guardFields(ImplicitLocOpBuilder &b, EncodeDescriptorOp op) {
  Value descriptor = op;
  auto guardRange = [&](OpFoldResult number, const Field &field, int64_t least,
                        int64_t most) {
    if (auto value = dyn_cast<Value>(number))
      descriptor = guard(b, descriptor, isInRange(b, value, least, most),
                         field.name + " holds only " + Twine(least) + " to " +
                             Twine(most));
  };
  auto guardField = [&](OpFoldResult number, const Field &field) {
    guardRange(number, field, 0, field.max());
  };

  DescriptorFields fields = op.getFields();
  for (size_t dim = 1; dim < fields.tile.size(); ++dim)
    // The hardware takes no step along a dimension of one element.
    if (fields.tile.rbegin()[dim] > 1 || fields.gatherRows)
      guardField(fields.strides.rbegin()[dim], field::kStride[dim - 1]);

  if (fields.iteration) {
    guardRange(fields.iteration->passes, field::kIterateCount, 1, kMaxPasses);
    guardField(fields.iteration->ldsIncrement, field::kLdsIncrement);
    guardField(fields.iteration->globalIncrement, field::kGlobalIncrement);
  }
  if (fields.gatherRows)
    descriptor = guard(
        b, descriptor,
        isSafeToGather(b, fields.gatherRows, fields.extents.front()),
        "row indices must never decrease if one is past the tensor's end");
  if (Value address = fields.barrierAddress) {
    int64_t most = field::kBarrierAddress.max() * 8;
    Value stray = applyConstant<arith::AndIOp>(b, address, ~most);
    descriptor =
        guard(b, descriptor, compare(b, stray, arith::CmpIPredicate::eq, 0),
              field::kBarrierAddress.name +
                  " holds only multiples of 8 up to " + Twine(most));
  }
  return descriptor;
}

template <typename UpdateOp>
static void guardType(UpdateOp op) {
  guardUses(op, [&](ImplicitLocOpBuilder &b) {
    Value type =
        applyConstant<arith::ShRUIOp>(b, op.getHi(), field::kType.lowBit % 32);
    return guard(b, op,
                 compare(b, type, arith::CmpIPredicate::eq, kDescriptorType),
                 "the high dword must hold the type bits of tdm.get_addr");
  });
}

//===----------------------------------------------------------------------===//
// What is known when compiling
//===----------------------------------------------------------------------===//

/// Whether `op` gives its first operand with a field replaced.
static bool isUpdate(Operation *op) {
  return isa<UpdateAddr64Op, UpdateAddrLoHiOp, UpdateAddrLoOp, UpdateLdsAddrOp,
             UpdateTensorDimOp>(op);
}

/// The op that built `descriptor`, if only updates and guards lie between.
static EncodeDescriptorOp findEncoding(Value descriptor) {
  Operation *op = descriptor.getDefiningOp();
  while (op && (isUpdate(op) || isa<GuardOp>(op)))
    op = op->getOperand(0).getDefiningOp();
  return dyn_cast_if_present<EncodeDescriptorOp>(op);
}

static LogicalResult refuseIfWrong(Operation *op) {
  if (auto check = dyn_cast<GuardOp>(op);
      check && isAlwaysFalse(check.getCondition()))
    return op->emitError(check.getMessage());
  if (auto check = dyn_cast<AssertOp>(op);
      check && isAlwaysFalse(check.getCondition()))
    return op->emitError(check.getMessage());
  if (auto update = dyn_cast<UpdateTensorDimOp>(op)) {
    EncodeDescriptorOp encoding = findEncoding(update.getDescriptor());
    if (encoding && update.getDim() >= encoding.getTile().size())
      return op->emitOpError(
                 "dimension must be below the descriptor's rank of ")
             << encoding.getTile().size() << ", not " << update.getDim();
  }
  return success();
}

/// Gives `condition` without the tests of signs that cannot fail.
static Value simplify(ImplicitLocOpBuilder &b, Value condition) {
  if (auto conjunction = condition.getDefiningOp<arith::AndIOp>()) {
    Value lhs = simplify(b, conjunction.getLhs());
    Value rhs = simplify(b, conjunction.getRhs());
    bool isSame = lhs == conjunction.getLhs() && rhs == conjunction.getRhs();
    return isSame ? condition : both(b, lhs, rhs);
  }
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  if (test && test.getPredicate() == arith::CmpIPredicate::sge &&
      matchPattern(test.getRhs(), m_Zero()) && isNeverNegative(test.getLhs()))
    return createBool(b, true);
  return condition;
}

static void simplifyCheck(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto check = dyn_cast<GuardOp>(op)) {
    check.getResult().replaceAllUsesWith(
        guard(b, check.getDescriptor(), simplify(b, check.getCondition()),
              check.getMessage()));
    check.erase();
  } else if (auto check = dyn_cast<AssertOp>(op)) {
    trapUnless(b, simplify(b, check.getCondition()), check.getMessage());
    check.erase();
  }
}

//===----------------------------------------------------------------------===//
// Moving guards to the transfers
//===----------------------------------------------------------------------===//

namespace {
struct Check {
  Value condition;
  llvm::SmallSetVector<StringRef, 4> messages;

  std::string getMessage() const { return llvm::join(messages, "; "); }
};
} // namespace

/// Makes `use` bypass the guards just above it, and gives what they checked.
static Check takeGuards(ImplicitLocOpBuilder &b, OpOperand &use) {
  Check check{createBool(b, true), {}};
  while (auto op = use.get().getDefiningOp<GuardOp>()) {
    use.set(op.getDescriptor());
    check.condition = both(b, check.condition, op.getCondition());
    check.messages.insert(op.getMessage());
  }
  return check;
}

/// Moves the guards of `op`'s descriptors past it or, if it is a transfer, into
/// one branch before it. A descriptor then carries the answer only where it
/// crosses a block or a call.
static void sinkGuards(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto guardResult = [&](const Check &check) {
    guardUses(op->getResult(0), [&](ImplicitLocOpBuilder &after) {
      return guard(after, op->getResult(0), check.condition,
                   check.getMessage());
    });
  };

  if (isa<LoadOp, StoreOp>(op)) {
    Check check = takeGuards(b, op->getOpOperand(0));
    trapUnless(b, check.condition, check.getMessage());
  } else if (isa<GetAddrOp>(op)) {
    takeGuards(b, op->getOpOperand(0));
  } else if (isUpdate(op)) {
    guardResult(takeGuards(b, op->getOpOperand(0)));
  } else if (auto select = dyn_cast<arith::SelectOp>(op);
             select && isa<DescriptorType>(select.getType())) {
    Check check = takeGuards(b, select.getTrueValueMutable());
    Check other = takeGuards(b, select.getFalseValueMutable());
    Value takesFirst = select.getCondition();
    Value first = either(b, check.condition, negate(b, takesFirst));
    check.condition = both(b, first, either(b, other.condition, takesFirst));
    check.messages.insert_range(other.messages);
    guardResult(check);
  }
}

namespace {
struct GuardDescriptorsPass
    : tdm::impl::GuardDescriptorsPassBase<GuardDescriptorsPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (auto encode = dyn_cast<EncodeDescriptorOp>(op))
        guardUses(encode, [&](ImplicitLocOpBuilder &b) {
          return guardFields(b, encode);
        });
      else if (auto update = dyn_cast<UpdateAddrLoHiOp>(op))
        guardType(update);
      else if (auto update = dyn_cast<UpdateAddr64Op>(op))
        guardType(update);
    });
    getOperation()->walk([&](Operation *op) {
      if (failed(refuseIfWrong(op)))
        signalPassFailure();
    });
    getOperation()->walk(simplifyCheck);
    getOperation()->walk(sinkGuards);
    // Backwards, so that a guard's condition is seen after the guard has gone.
    getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>(
        [](Operation *op) {
          if (isa<GuardOp, arith::AndIOp, arith::CmpIOp, arith::ConstantOp>(
                  op) &&
              op->use_empty())
            op->erase();
        });
  }
};
} // namespace
