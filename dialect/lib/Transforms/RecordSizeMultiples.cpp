//===- RecordSizeMultiples.cpp - Tell the launcher about sizes ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conditions.h"
#include "TDM/IR/LoopOps.h"
#include "TDM/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/CheckedArithmetic.h"
#include <map>
#include <numeric>

namespace mlir::tdm {
#define GEN_PASS_DEF_RECORDSIZEMULTIPLESPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

/// A memref is passed as two pointers and an offset, then sizes and strides.
constexpr int64_t kFirstSize = 3;
constexpr unsigned kConstantAddressSpace = 4;

static int64_t countPassedValues(Type type) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return kFirstSize + 2 * memref.getRank();
  return isa<UnrankedMemRefType>(type) ? 2 : 1;
}

/// The number of the first passed value of `value`, if it is an argument.
static std::optional<int64_t> findArgument(gpu::GPUFuncOp kernel, Value value) {
  int64_t number = 0;
  for (auto [argument, type] :
       llvm::zip(kernel.getArguments(), kernel.getArgumentTypes())) {
    if (argument == value)
      return number;
    number += countPassedValues(type);
  }
  return std::nullopt;
}

namespace {
/// Where a size comes from. If it has neither member, that is unknown.
struct Origin {
  std::optional<int64_t> argument;
  std::optional<int64_t> constant;
};
} // namespace

static Origin traceExtent(gpu::GPUFuncOp kernel, Value memref, int64_t dim);
static Origin traceStride(gpu::GPUFuncOp kernel, Value memref, int64_t dim);

static Origin traceSize(gpu::GPUFuncOp kernel, OpFoldResult size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return {std::nullopt, constant};
  auto value = cast<Value>(size);
  // Only a cast that widens with the sign keeps what the launcher will read.
  if (auto widen = value.getDefiningOp<arith::IndexCastOp>())
    return {findArgument(kernel, widen.getIn()), std::nullopt};
  if (auto dim = value.getDefiningOp<memref::DimOp>())
    if (std::optional<int64_t> index = dim.getConstantIndex())
      return traceExtent(kernel, dim.getSource(), *index);
  if (auto metadata = value.getDefiningOp<memref::ExtractStridedMetadataOp>())
    for (auto [dim, extent, stride] :
         llvm::enumerate(metadata.getSizes(), metadata.getStrides())) {
      if (value == extent)
        return traceExtent(kernel, metadata.getSource(), dim);
      if (value == stride)
        return traceStride(kernel, metadata.getSource(), dim);
    }
  return {findArgument(kernel, value), std::nullopt};
}

/// Whether `op` gives its operand with the same extents and strides.
static bool keepsShape(Operation *op) {
  return isa_and_present<memref::CastOp, memref::MemorySpaceCastOp,
                         memref::AssumeAlignmentOp>(op);
}

static Origin traceExtent(gpu::GPUFuncOp kernel, Value memref, int64_t dim) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  if (!type || dim < 0 || dim >= type.getRank())
    return {};
  if (!type.isDynamicDim(dim))
    return {std::nullopt, type.getDimSize(dim)};
  if (std::optional<int64_t> first = findArgument(kernel, memref))
    return {*first + kFirstSize + dim, std::nullopt};

  Operation *view = memref.getDefiningOp();
  if (keepsShape(view))
    return traceExtent(kernel, view->getOperand(0), dim);
  if (auto reinterpret = dyn_cast_if_present<memref::ReinterpretCastOp>(view))
    return traceSize(kernel, reinterpret.getMixedSizes()[dim]);
  if (auto subview = dyn_cast_if_present<memref::SubViewOp>(view))
    // Only static dimensions are dropped, so the dynamic ones correspond.
    return traceSize(kernel, subview.getSizes()[type.getDynamicDimIndex(dim)]);
  return {};
}

static Origin traceStride(gpu::GPUFuncOp kernel, Value memref, int64_t dim) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  if (!type || !type.isStrided())
    return {};
  if (int64_t stride = type.getStridesAndOffset().first[dim];
      ShapedType::isStatic(stride))
    return {std::nullopt, stride};
  if (std::optional<int64_t> first = findArgument(kernel, memref))
    return {*first + kFirstSize + type.getRank() + dim, std::nullopt};

  Operation *view = memref.getDefiningOp();
  if (keepsShape(view))
    return traceStride(kernel, view->getOperand(0), dim);
  if (auto reinterpret = dyn_cast_if_present<memref::ReinterpretCastOp>(view))
    return traceSize(kernel, reinterpret.getMixedStrides()[dim]);
  return {};
}

static LogicalResult emitUncheckable(RequireMultipleOp op) {
  InFlightDiagnostic error =
      op.emitError("the launcher cannot check that a size is a multiple of ")
      << op.getMultiple() << ", as it is not an argument of a kernel";
  error.attachNote() << "if it is known to be one, 'assume_multiple' on "
                        "tdm.make_iterated_descriptor waives the check";
  return error;
}

/// What each argument, by its number, must be a multiple of.
using Multiples = std::map<int64_t, int64_t>;

static LogicalResult addRequirement(gpu::GPUFuncOp kernel, RequireMultipleOp op,
                                    Multiples &multiples) {
  int64_t multiple = op.getMultiple();
  Origin origin = traceSize(kernel, op.getSize());
  if (origin.constant) {
    if (*origin.constant % multiple == 0)
      return success();
    return op.emitError("size ")
           << *origin.constant << " must be a multiple of " << multiple;
  }
  if (!origin.argument)
    return op.getOrTrap() ? success() : emitUncheckable(op);

  int64_t &known = multiples.try_emplace(*origin.argument, 1).first->second;
  std::optional<int64_t> lcm =
      llvm::checkedMul(known / std::gcd(known, multiple), multiple);
  if (!lcm)
    return op.emitError("the least common multiple of ")
           << known << " and " << multiple << " does not fit in 63 bits";
  known = *lcm;
  return success();
}

static LogicalResult record(gpu::GPUFuncOp kernel, const Multiples &multiples) {
  OpBuilder b(kernel);
  StringAttr name = b.getStringAttr(kernel.getName() + ".size_multiples");
  if (SymbolTable::lookupNearestSymbolFrom(kernel->getParentOp(), name))
    return kernel.emitError("the symbol ") << name << " is already taken";

  SmallVector<int64_t> table;
  for (auto [argument, multiple] : multiples)
    table.append({argument, multiple});
  int64_t shape[] = {static_cast<int64_t>(multiples.size()), 2};
  auto type =
      MemRefType::get(shape, b.getI64Type(), MemRefLayoutAttrInterface(),
                      b.getI64IntegerAttr(kConstantAddressSpace));
  auto contents = DenseIntElementsAttr::get(
      RankedTensorType::get(shape, b.getI64Type()), table);
  memref::GlobalOp::create(b, kernel.getLoc(), name, /*sym_visibility=*/nullptr,
                           TypeAttr::get(type), contents,
                           /*constant=*/b.getUnitAttr(), /*alignment=*/nullptr);
  return success();
}

static void addTrap(RequireMultipleOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  trapUnless(b, isMultiple(b, op.getSize(), op.getMultiple()),
             "size must be a multiple of " + Twine(op.getMultiple()));
}

using Kernels = llvm::MapVector<gpu::GPUFuncOp, Multiples>;

static LogicalResult enforce(RequireMultipleOp op, Kernels &kernels) {
  auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
  bool isInKernel = kernel && kernel.isKernel();
  if (op.getOrTrap()) {
    addTrap(op);
    // A kernel may branch around the op for the very sizes that it would fail.
    if (!isInKernel || op->getBlock() != &kernel.front())
      return success();
  }
  return isInKernel ? addRequirement(kernel, op, kernels[kernel])
                    : emitUncheckable(op);
}

namespace {
struct RecordSizeMultiplesPass
    : tdm::impl::RecordSizeMultiplesPassBase<RecordSizeMultiplesPass> {
  void runOnOperation() override {
    Kernels kernels;
    getOperation()->walk([&](RequireMultipleOp op) {
      if (failed(enforce(op, kernels)))
        signalPassFailure();
      op.erase();
    });
    for (auto &[kernel, multiples] : kernels)
      if (!multiples.empty() && failed(record(kernel, multiples)))
        signalPassFailure();
  }
};
} // namespace
