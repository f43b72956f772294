//===- Pipelines.cpp - From TDM operations to a code object ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;

namespace {
struct ToBinaryOptions : PassPipelineOptions<ToBinaryOptions> {
  Option<std::string> chip{*this, "chip",
                           llvm::cl::desc("The chip to compile for"),
                           llvm::cl::init("gfx1250")};
  Option<std::string> toolkit{
      *this, "toolkit",
      llvm::cl::desc("The folder that holds llvm/bin/ld.lld and "
                     "amdgcn/bitcode (default: $ROCM_PATH)")};
  Option<std::string> format{
      *this, "format",
      llvm::cl::desc("bin for a code object, or isa for its assembly"),
      llvm::cl::init("bin")};
};
} // namespace

static void buildToBinaryPipeline(OpPassManager &pm,
                                  const ToBinaryOptions &options) {
  OpPassManager &device = pm.nest<gpu::GPUModuleOp>();
  device.addPass(tdm::createCheckChipPass({options.chip}));
  device.addPass(memref::createExpandStridedMetadataPass());
  device.addPass(createLowerAffinePass());
  device.addPass(createSCFToControlFlowPass());

  // This lowers TDM too, through its ConvertToLLVMPatternInterface.
  ConvertGpuOpsToROCDLOpsOptions conversion;
  conversion.chipset = options.chip;
  device.addPass(createConvertGpuOpsToROCDLOps(conversion));
  device.addPass(createReconcileUnrealizedCastsPass());

  GpuROCDLAttachTargetOptions target;
  target.chip = options.chip;
  target.wave64Flag = llvm::AMDGPU::getIsaVersion(options.chip).Major < 10;
  pm.addPass(createGpuROCDLAttachTarget(target));

  GpuModuleToBinaryPassOptions binary;
  binary.toolkitPath = options.toolkit;
  binary.compilationTarget = options.format;
  pm.addPass(createGpuModuleToBinaryPass(binary));
}

void tdm::registerTDMPipelines() {
  PassPipelineRegistration<ToBinaryOptions>(
      "tdm-to-binary",
      "Compile each gpu.module, with its TDM operations, to a gpu.binary",
      buildToBinaryPipeline);
}
