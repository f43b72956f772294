//===- DescriptorsToLLVM.cpp - Pack descriptors and barrier words ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LoweredDescriptor.h"

#include "TDM/IR/TDMOps.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::tdm;

static Value createI32(ImplicitLocOpBuilder &b, uint32_t value) {
  return LLVM::ConstantOp::create(b, b.getI32Type(), APInt(32, value));
}

static Value createI64(ImplicitLocOpBuilder &b, int64_t value) {
  return LLVM::ConstantOp::create(b, b.getI64Type(), value);
}

static Value extendToI64(ImplicitLocOpBuilder &b, Value value) {
  if (value.getType().isInteger(64))
    return value;
  return LLVM::ZExtOp::create(b, b.getI64Type(), value);
}

//===----------------------------------------------------------------------===//
// Fields
//===----------------------------------------------------------------------===//

/// Calls `visit` for each dword that `field` touches, with the dword's index
/// and how far left a value must move to land in it.
static void forEachDword(const Field &field,
                         function_ref<void(unsigned, int)> visit) {
  unsigned last = (field.lowBit + field.width - 1) / 32;
  for (unsigned index = field.lowBit / 32; index <= last; ++index)
    visit(index, static_cast<int>(field.lowBit) - static_cast<int>(32 * index));
}

static uint32_t shiftToDword(uint64_t value, int shift) {
  return shift < 0 ? value >> -shift : value << shift;
}

/// The bits of `value` that land in one dword of `field`, and no others.
static Value shiftToDword(ImplicitLocOpBuilder &b, const Field &field,
                          Value value, int shift) {
  value = extendToI64(b, value);
  if (shift > 0)
    value = LLVM::ShlOp::create(b, value, createI64(b, shift));
  else if (shift < 0)
    value = LLVM::LShrOp::create(b, value, createI64(b, -shift));
  value = LLVM::TruncOp::create(b, b.getI32Type(), value);
  uint32_t mask = shiftToDword(field.max(), shift);
  if (mask == UINT32_MAX)
    return value;
  return LLVM::AndOp::create(b, value, createI32(b, mask));
}

/// Gives a value whose low bits are the nearest number to the signed `value`
/// that `field` can hold. It uses sign masks because a 64-bit min or max exists
/// only in the vector ALU, and would drag the descriptor there.
static Value clamp(ImplicitLocOpBuilder &b, Value value, const Field &field) {
  if (!value.getType().isInteger(64))
    value = LLVM::SExtOp::create(b, b.getI64Type(), value);
  auto onesIfNegative = [&](Value number) -> Value {
    return LLVM::AShrOp::create(b, number, createI64(b, 63));
  };
  Value headroom = LLVM::SubOp::create(b, createI64(b, field.max()), value);
  Value saturated = LLVM::OrOp::create(b, value, onesIfNegative(headroom));
  Value negative = onesIfNegative(value);
  Value keep = LLVM::XOrOp::create(b, negative, createI64(b, -1));
  return LLVM::AndOp::create(b, saturated, keep);
}

Type LoweredDescriptor::getType(MLIRContext *context) {
  SmallVector<Type> groups;
  for (unsigned dwords : kGroupDwords)
    groups.push_back(VectorType::get(dwords, IntegerType::get(context, 32)));
  return LLVM::LLVMStructType::getLiteral(context, groups);
}

Value LoweredDescriptor::getGroup(unsigned group) {
  return LLVM::ExtractValueOp::create(b, groups, group);
}

Value LoweredDescriptor::getDword(unsigned group, unsigned index) {
  Value dwords = getGroup(group);
  return LLVM::ExtractElementOp::create(b, dwords, createI32(b, index));
}

void LoweredDescriptor::setDword(unsigned group, unsigned index, Value dword) {
  Value dwords = getGroup(group);
  dwords = LLVM::InsertElementOp::create(b, dwords, dword, createI32(b, index));
  groups = LLVM::InsertValueOp::create(b, groups, dwords, group);
}

Value LoweredDescriptor::isSet(const Field &field) {
  Value dword = getDword(field.group, field.lowBit / 32);
  Value mask = createI32(b, shiftToDword(field.max(), field.lowBit % 32));
  Value bits = LLVM::AndOp::create(b, dword, mask);
  return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, bits,
                              createI32(b, 0));
}

void LoweredDescriptor::keepIf(Value condition) {
  // The other bits are set because LLVM would turn a choice between 1 and 0
  // into an extension, which it computes in the vector ALU.
  const Field &count = field::kCount;
  Value null = createI32(b, ~shiftToDword(count.max(), count.lowBit));
  Value dword = getDword(count.group, 0);
  setDword(count.group, 0, LLVM::SelectOp::create(b, condition, dword, null));
}

void LoweredDescriptor::setField(const Field &field, Value value) {
  forEachDword(field, [&](unsigned index, int shift) {
    Value dword = shiftToDword(b, field, value, shift);
    if (uint32_t others = ~shiftToDword(field.max(), shift)) {
      Value old = getDword(field.group, index);
      old = LLVM::AndOp::create(b, old, createI32(b, others));
      dword = LLVM::OrOp::create(b, old, dword);
    }
    setDword(field.group, index, dword);
  });
}

void LoweredDescriptor::setTensorDim(unsigned dim, Value remaining) {
  const Field &field = field::kTensorDim[dim];
  setField(field, clamp(b, remaining, field));
}

namespace {
/// Packs fields, each at most once, into a new descriptor. Unset bits are zero.
class DescriptorPacker {
public:
  explicit DescriptorPacker(ImplicitLocOpBuilder &b) : b(b) {
    for (unsigned dwords : kGroupDwords)
      constants.emplace_back(dwords, 0);
  }

  void set(const Field &field, int64_t value) {
    forEachDword(field, [&](unsigned index, int shift) {
      constants[field.group][index] |= shiftToDword(value, shift);
    });
  }

  void set(const Field &field, Value value) {
    forEachDword(field, [&](unsigned index, int shift) {
      parts.push_back(
          {field.group, index, shiftToDword(b, field, value, shift)});
    });
  }

  /// Sets `field` to `value`, or to `constant` if there is no value.
  void set(const Field &field, Value value, std::optional<uint64_t> constant) {
    value ? set(field, value) : set(field, *constant);
  }

  Value finish() {
    Value groups =
        LLVM::PoisonOp::create(b, LoweredDescriptor::getType(b.getContext()));
    for (auto [group, dwords] : llvm::enumerate(constants)) {
      DenseIntElementsAttr bits = b.getI32VectorAttr(dwords);
      Value vector = LLVM::ConstantOp::create(b, bits.getType(), bits);
      for (auto [index, constant] : llvm::enumerate(dwords))
        if (Value dword = mergeParts(group, index, constant))
          vector = LLVM::InsertElementOp::create(b, vector, dword,
                                                 createI32(b, index));
      groups = LLVM::InsertValueOp::create(b, groups, vector, group);
    }
    return groups;
  }

private:
  struct Part {
    unsigned group, index;
    Value bits;
  };

  /// The whole of a dword, or null if it is just `constant`.
  Value mergeParts(unsigned group, unsigned index, uint32_t constant) {
    Value dword;
    for (const Part &part : parts)
      if (part.group == group && part.index == index)
        dword = dword ? LLVM::OrOp::create(b, dword, part.bits) : part.bits;
    if (dword && constant)
      dword = LLVM::OrOp::create(b, dword, createI32(b, constant));
    return dword;
  }

  ImplicitLocOpBuilder &b;
  SmallVector<SmallVector<int32_t>> constants;
  SmallVector<Part> parts;
};

//===----------------------------------------------------------------------===//
// Descriptors
//===----------------------------------------------------------------------===//

struct EncodeDescriptorLowering : ConvertOpToLLVMPattern<EncodeDescriptorOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(EncodeDescriptorOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    DescriptorPacker packer(b);
    packer.set(field::kCount, kValidCount);
    packer.set(field::kType, kDescriptorType);
    packer.set(field::kLdsAddr, adaptor.getLdsAddress());
    packer.set(field::kGlobalAddr, adaptor.getGlobalAddress());
    packer.set(field::kDataSize, llvm::Log2_64(op.getElementBytes()));
    packShape(b, packer, adaptor);
    packPadding(packer, adaptor);
    packIteration(b, packer, adaptor);
    packGather(b, packer, adaptor);
    packSignals(b, packer, adaptor);
    rewriter.replaceOp(op, packer.finish());
    return success();
  }

private:
  static void packShape(ImplicitLocOpBuilder &b, DescriptorPacker &packer,
                        OpAdaptor op) {
    SmallVector<Value> extents(op.getExtents()), strides(op.getStrides());
    for (size_t dim = 0, rank = op.getTile().size(); dim < rank; ++dim) {
      size_t axis = rank - 1 - dim; // The hardware counts from the inside.
      packer.set(field::kTileDim[dim], op.getTile()[axis]);

      const Field &tensorDim = field::kTensorDim[dim];
      if (int64_t extent = op.getStaticExtents()[axis];
          ShapedType::isStatic(extent))
        packer.set(tensorDim, extent);
      else
        packer.set(tensorDim, clamp(b, extents.pop_back_val(), tensorDim));

      if (dim == 0)
        continue;
      if (int64_t stride = op.getStaticStrides()[axis];
          ShapedType::isStatic(stride))
        packer.set(field::kStride[dim - 1], stride);
      else
        packer.set(field::kStride[dim - 1], strides.pop_back_val());
    }
  }

  static void packPadding(DescriptorPacker &packer, OpAdaptor op) {
    if (!op.getPadAmount())
      return;
    int64_t intervalDwords = *op.getPadInterval() * op.getElementBytes() / 4;
    int64_t amountDwords = *op.getPadAmount() * op.getElementBytes() / 4;
    packer.set(field::kPadEnable, 1);
    packer.set(field::kPadInterval, llvm::Log2_64(intervalDwords) - 1);
    packer.set(field::kPadAmount, amountDwords - 1);
  }

  static void packIteration(ImplicitLocOpBuilder &b, DescriptorPacker &packer,
                            OpAdaptor op) {
    if (Value passes = op.getPasses()) {
      passes = extendToI64(b, passes);
      Value count = LLVM::SubOp::create(b, passes, createI64(b, 1));
      packer.set(field::kIterateCount, count);
    } else if (op.getStaticPasses()) {
      packer.set(field::kIterateCount, *op.getStaticPasses() - 1);
    } else {
      return;
    }
    packer.set(field::kIterateEnable, 1);
    packer.set(field::kLdsIncrement, op.getLdsIncrement(),
               op.getStaticLdsIncrement());
    packer.set(field::kGlobalIncrement, op.getGlobalIncrement(),
               op.getStaticGlobalIncrement());
  }

  static void packGather(ImplicitLocOpBuilder &b, DescriptorPacker &packer,
                         OpAdaptor op) {
    Value rows = op.getGatherRows();
    if (!rows)
      return;
    auto type = cast<VectorType>(rows.getType());
    unsigned width = type.getElementTypeBitWidth();
    packer.set(field::kGatherMode, 1);
    packer.set(field::kGatherIndexSize, width == 32);
    for (int64_t position = 0; position < type.getNumElements(); ++position) {
      Value row =
          LLVM::ExtractElementOp::create(b, rows, createI32(b, position));
      packer.set(field::gatherIndex(position, width), row);
    }
  }

  static void packSignals(ImplicitLocOpBuilder &b, DescriptorPacker &packer,
                          OpAdaptor op) {
    if (Value address = op.getBarrierAddress()) {
      Value words = LLVM::LShrOp::create(b, address, createI32(b, 3));
      packer.set(field::kBarrierEnable, 1);
      packer.set(field::kBarrierAddress, words);
    }
    if (Value mask = op.getWorkgroupMask())
      packer.set(field::kWorkgroupMask, mask);
    if (Value flag = op.getEarlyTimeout())
      packer.set(field::kEarlyTimeout, flag);
  }
};

template <typename Op>
struct MemRefOpLowering : ConvertOpToLLVMPattern<Op> {
  using ConvertOpToLLVMPattern<Op>::ConvertOpToLLVMPattern;

  /// A pointer to the first element of `memref`, which became `lowered`.
  Value getPointer(ImplicitLocOpBuilder &b, TypedValue<MemRefType> memref,
                   Value lowered) const {
    return MemRefDescriptor(lowered).bufferPtr(
        b, b.getLoc(), *this->getTypeConverter(), memref.getType());
  }
};

struct AddressLowering : MemRefOpLowering<AddressOp> {
  using MemRefOpLowering::MemRefOpLowering;

  LogicalResult
  matchAndRewrite(AddressOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOpWithNewOp<LLVM::PtrToIntOp>(
        op, op.getType(), getPointer(b, op.getMemref(), adaptor.getMemref()));
    return success();
  }
};

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

// A barrier word holds the arrivals still pending, less one, then a phase that
// counts down when they run out, then the value that they restart from.
constexpr unsigned kPhaseBit = 29;
constexpr unsigned kReloadBit = 32;

struct BarrierInitLowering : MemRefOpLowering<BarrierInitOp> {
  using MemRefOpLowering::MemRefOpLowering;

  LogicalResult
  matchAndRewrite(BarrierInitOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    int64_t pending = op.getArrivals() - 1;
    Value word = createI64(b, pending << kReloadBit | pending);
    rewriter.replaceOpWithNewOp<LLVM::StoreOp>(
        op, word, getPointer(b, op.getBarrier(), adaptor.getBarrier()),
        /*alignment=*/8);
    return success();
  }
};

struct BarrierTestLowering : MemRefOpLowering<BarrierTestOp> {
  using MemRefOpLowering::MemRefOpLowering;

  LogicalResult
  matchAndRewrite(BarrierTestOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    // The acquire keeps reads of the tile after it, and the load in its loop.
    auto word = LLVM::LoadOp::create(
        b, b.getI32Type(), getPointer(b, op.getBarrier(), adaptor.getBarrier()),
        /*alignment=*/8);
    word.setOrdering(LLVM::AtomicOrdering::acquire);
    word.setSyncscope("workgroup");

    Value phase = LLVM::LShrOp::create(b, word, createI32(b, kPhaseBit));
    Value current = LLVM::TruncOp::create(b, b.getI1Type(), phase);
    Value awaited = LLVM::TruncOp::create(b, b.getI1Type(), adaptor.getPhase());
    rewriter.replaceOpWithNewOp<LLVM::XOrOp>(op, current, awaited);
    return success();
  }
};
} // namespace

void tdm::populateDescriptorLoweringPatterns(const LLVMTypeConverter &converter,
                                             RewritePatternSet &patterns) {
  patterns.add<AddressLowering, BarrierInitLowering, BarrierTestLowering,
               EncodeDescriptorLowering>(converter);
}
