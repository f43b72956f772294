//===- LowerAsserts.cpp - Print a failed assertion, and trap --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERASSERTSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;

static std::string getFormat(cf::AssertOp op) {
  std::string text = llvm::formatv("assertion failed: {0}\n", op.getMsg());
  if (auto place = op.getLoc()->findInstanceOf<FileLineColRange>())
    text = llvm::formatv("{0}:{1}: {2}", place.getFilename().getValue(),
                         place.getStartLine(), text);
  return llvm::join(llvm::split(text, '%'), "%%");
}

static FailureOr<Value> call(ImplicitLocOpBuilder &b, Operation *module,
                             StringRef name, ValueRange arguments) {
  FailureOr<LLVM::LLVMFuncOp> function = LLVM::lookupOrCreateFn(
      b, module, name, llvm::to_vector(arguments.getTypes()), b.getI64Type());
  if (failed(function))
    return failure();
  return LLVM::CallOp::create(b, *function, arguments).getResult();
}

/// As HIP's `assert` does. `gpu.printf` could only write to stdout.
static LogicalResult printError(ImplicitLocOpBuilder &b, Operation *module,
                                std::string format) {
  format.push_back('\0');
  OpBuilder detached(b.getContext());
  auto global = LLVM::GlobalOp::create(
      detached, b.getLoc(),
      LLVM::LLVMArrayType::get(b.getI8Type(), format.size()),
      /*isConstant=*/true, LLVM::Linkage::Internal, "assertion",
      b.getStringAttr(format));
  SymbolTable(module).insert(global);

  FailureOr<Value> message = call(b, module, "__ockl_fprintf_stderr_begin", {});
  if (failed(message))
    return failure();
  Value text = LLVM::AddressOfOp::create(b, global);
  Value length = LLVM::ConstantOp::create(b, b.getI64Type(), format.size());
  Value isLast = LLVM::ConstantOp::create(b, b.getI32Type(), 1);
  return call(b, module, "__ockl_fprintf_append_string_n",
              {*message, text, length, isLast});
}

namespace {
struct LowerAssertsPass : tdm::impl::LowerAssertsPassBase<LowerAssertsPass> {
  void runOnOperation() override {
    getOperation()->walk([&](cf::AssertOp op) {
      ImplicitLocOpBuilder b(op.getLoc(), op);
      auto check = scf::IfOp::create(b, op.getArg(), /*withElseRegion=*/true);
      b.setInsertionPointToStart(check.elseBlock());
      Operation *module = SymbolTable::getNearestSymbolTable(op);
      if (failed(printError(b, module, getFormat(op))))
        signalPassFailure();
      LLVM::Trap::create(b);
      op.erase();
    });
  }
};
} // namespace
