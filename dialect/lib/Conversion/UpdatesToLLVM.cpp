//===- UpdatesToLLVM.cpp - Lower updates of descriptors -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LoweredDescriptor.h"

#include "TDM/IR/LoopOps.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::tdm;

constexpr unsigned kAddrGroup = field::kGlobalAddr.group;
constexpr unsigned kAddrLo = field::kGlobalAddr.lowBit / 32;
constexpr unsigned kAddrHi = kAddrLo + 1;

/// The bits of the high dword that lie below the descriptor's type.
constexpr uint32_t kBelowType = (1u << field::kType.lowBit % 32) - 1;

static SmallVector<Value, 2> addWithCarry(ImplicitLocOpBuilder &b, Value lo,
                                          Value hi, Value delta) {
  Type i32 = b.getI32Type();
  auto mask = [&](Value dword, uint32_t bits) -> Value {
    Value constant = LLVM::ConstantOp::create(b, i32, APInt(32, bits));
    return LLVM::AndOp::create(b, dword, constant);
  };
  Value sum = LLVM::AddOp::create(b, lo, delta);
  Value wrapped = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ult, sum, lo);
  Value carry = LLVM::ZExtOp::create(b, i32, wrapped);
  Value carried = mask(LLVM::AddOp::create(b, hi, carry), kBelowType);
  return {sum, LLVM::OrOp::create(b, carried, mask(hi, ~kBelowType))};
}

static void setAddr(LoweredDescriptor &descriptor, Value lo, Value hi) {
  descriptor.setDword(kAddrGroup, kAddrLo, lo);
  descriptor.setDword(kAddrGroup, kAddrHi, hi);
}

// What each op that gives an updated descriptor does to it.

static void update(ImplicitLocOpBuilder &, LoweredDescriptor &descriptor,
                   UpdateAddrLoOp::Adaptor op) {
  descriptor.setDword(kAddrGroup, kAddrLo, op.getLo());
}

static void update(ImplicitLocOpBuilder &, LoweredDescriptor &descriptor,
                   UpdateAddrLoHiOp::Adaptor op) {
  setAddr(descriptor, op.getLo(), op.getHi());
}

static void update(ImplicitLocOpBuilder &b, LoweredDescriptor &descriptor,
                   UpdateAddr64Op::Adaptor op) {
  auto sum = addWithCarry(b, op.getLo(), op.getHi(), op.getDelta());
  setAddr(descriptor, sum[0], sum[1]);
}

static void update(ImplicitLocOpBuilder &, LoweredDescriptor &descriptor,
                   UpdateLdsAddrOp::Adaptor op) {
  descriptor.setField(field::kLdsAddr, op.getAddress());
}

static void update(ImplicitLocOpBuilder &b, LoweredDescriptor &descriptor,
                   UpdateTensorDimOp::Adaptor op) {
  descriptor.setTensorDim(op.getDim(), op.getRemaining());

  // These modes keep other things in the field that was just overwritten.
  auto refuse = [&](const Field &mode) {
    Value yes = LLVM::ConstantOp::create(b, b.getI1Type(), 1);
    descriptor.keepIf(LLVM::XOrOp::create(b, descriptor.isSet(mode), yes));
  };
  if (op.getDim() >= 2)
    refuse(field::kGatherMode);
  if (op.getDim() == 3)
    refuse(field::kIterateEnable);
}

static void update(ImplicitLocOpBuilder &, LoweredDescriptor &descriptor,
                   GuardOp::Adaptor op) {
  descriptor.keepIf(op.getCondition());
}

namespace {
template <typename Op>
struct UpdateLowering : ConvertOpToLLVMPattern<Op> {
  using ConvertOpToLLVMPattern<Op>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    LoweredDescriptor descriptor(b, adaptor.getDescriptor());
    update(b, descriptor, adaptor);
    rewriter.replaceOp(op, descriptor.getValue());
    return success();
  }
};

struct GetAddrLowering : ConvertOpToLLVMPattern<GetAddrOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(GetAddrOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    LoweredDescriptor descriptor(b, adaptor.getDescriptor());
    rewriter.replaceOp(op, {descriptor.getDword(kAddrGroup, kAddrLo),
                            descriptor.getDword(kAddrGroup, kAddrHi)});
    return success();
  }
};

struct AddAddrWithCarryLowering : ConvertOpToLLVMPattern<AddAddrWithCarryOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(AddAddrWithCarryOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOp(op, addWithCarry(b, adaptor.getLo(), adaptor.getHi(),
                                        adaptor.getDelta()));
    return success();
  }
};
} // namespace

void tdm::populateUpdateLoweringPatterns(const LLVMTypeConverter &converter,
                                         RewritePatternSet &patterns) {
  patterns
      .add<AddAddrWithCarryLowering, GetAddrLowering, UpdateLowering<GuardOp>,
           UpdateLowering<UpdateAddr64Op>, UpdateLowering<UpdateAddrLoHiOp>,
           UpdateLowering<UpdateAddrLoOp>, UpdateLowering<UpdateLdsAddrOp>,
           UpdateLowering<UpdateTensorDimOp>>(converter);
}
