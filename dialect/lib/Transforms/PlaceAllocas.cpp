//===- PlaceAllocas.cpp - Give a thread its own memory once ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_PLACEALLOCASPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;

static void moveToEntry(memref::AllocaOp op) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  if (!function || op->getNumOperands() != 0)
    return;
  // Any other block could run again while the last allocation is in use.
  Block &entry = function.getFunctionBody().front();
  if (entry.findAncestorOpInBlock(*op))
    op->moveBefore(&entry, entry.begin());
}

static void makePrivate(memref::AllocaOp op) {
  MemRefType generic = op.getType();
  if (generic.getMemorySpace())
    return;
  op.getResult().setType(MemRefType::Builder(generic).setMemorySpace(
      gpu::AddressSpaceAttr::get(op.getContext(), gpu::AddressSpace::Private)));
  OpBuilder b(op->getNextNode());
  auto cast = memref::MemorySpaceCastOp::create(b, op.getLoc(), generic, op);
  op.getResult().replaceAllUsesExcept(cast, cast);
}

namespace {
struct PlaceAllocasPass : tdm::impl::PlaceAllocasPassBase<PlaceAllocasPass> {
  void runOnOperation() override {
    getOperation()->walk([](memref::AllocaOp op) {
      moveToEntry(op);
      makePrivate(op);
    });
  }
};
} // namespace
