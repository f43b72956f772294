//===- Pipelines.cpp - From TDM operations to a code object ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Pipelines/Passes.h"

#include "TDM/Transforms/Passes.h"
#include "TDM/Transforms/TargetParser.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToAMDGPU/ArithToAMDGPU.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace {
template <typename Derived>
struct ChipOptions : PassPipelineOptions<Derived> {
  detail::PassOptions::Option<std::string> chip{
      *this, "chip", llvm::cl::desc("The chip to compile for"),
      llvm::cl::init("gfx1250")};
};

struct LowerOptions : ChipOptions<LowerOptions> {};

struct ToBinaryOptions : ChipOptions<ToBinaryOptions> {
  Option<std::string> toolkit{
      *this, "toolkit",
      llvm::cl::desc("The folder that holds llvm/bin/ld.lld and "
                     "amdgcn/bitcode (default: $ROCM_PATH)")};
  Option<std::string> format{
      *this, "format",
      llvm::cl::desc("bin for a code object, isa for its assembly, or llvm "
                     "for its bitcode"),
      llvm::cl::init("bin")};
};
} // namespace

/// Leaves `tdm.encode_descriptor` as the only source of descriptors.
static void addExpansion(OpPassManager &device) {
  device.addPass(tdm::createExpandAtomsPass());
  device.addPass(tdm::createLowerAtomsPass());

  device.addPass(tdm::createExpandIterationPass());
  device.addPass(tdm::createRecordSizeMultiplesPass());

  device.addPass(tdm::createExpandDescriptorsPass());
}

static void addOptimization(OpPassManager &device) {
  // Hoisting follows addresses through plain arithmetic.
  device.addPass(memref::createExpandStridedMetadataPass());
  device.addPass(createLowerAffinePass());
  device.addPass(createCanonicalizerPass());
  device.addPass(tdm::createProtectMasksPass());
  device.addPass(createCSEPass());
  device.addPass(tdm::createGuardDescriptorsPass());
  device.addPass(tdm::createHoistDescriptorsPass());
}

static unsigned getWaveSize(StringRef chip) {
  return llvm::AMDGPU::getIsaVersion(chip).Major < 10 ? 64 : 32;
}

/// Leaves only operations that MLIR's conversion to ROCDL gets right. This
/// follows canonicalization, which would roll vectors up again.
static void addPreparation(OpPassManager &device, const std::string &chip) {
  device.addPass(tdm::createPlaceAllocasPass());
  device.addPass(tdm::createLowerAssertsPass());
  device.addPass(tdm::createLowerCollectivesPass({getWaveSize(chip)}));
  device.addPass(tdm::createLowerIdsPass());
  device.addPass(tdm::createLowerMathPass());

  ArithToAMDGPUConversionPassOptions narrowFloats;
  narrowFloats.chipset = chip;
  device.addPass(createArithToAMDGPUConversionPass(narrowFloats));

  // Unrolling transfers needs the first round, and leaves work for the second.
  device.addPass(tdm::createLowerVectorsPass());
  device.addPass(createConvertVectorToSCFPass(
      VectorTransferToSCFOptions().enableFullUnroll()));
  device.addPass(tdm::createLowerVectorsPass());
}

static void addConversion(OpPassManager &device, const std::string &chip) {
  device.addPass(createLowerAffinePass());
  device.addPass(createSCFToControlFlowPass());

  // This lowers TDM too, through its ConvertToLLVMPatternInterface.
  ConvertGpuOpsToROCDLOpsOptions conversion;
  conversion.chipset = chip;
  conversion.runtime = gpu::amd::Runtime::HIP; // for gpu.printf
  device.addPass(createConvertGpuOpsToROCDLOps(conversion));
  device.addPass(createReconcileUnrealizedCastsPass());
  device.addPass(tdm::createCheckLoweredPass());
  device.addPass(tdm::createClusterAttrPass());
}

static void buildLowerPipeline(OpPassManager &pm, const std::string &chip) {
  OpPassManager &device = pm.nest<gpu::GPUModuleOp>();
  device.addPass(tdm::createCheckChipPass({chip}));
  addExpansion(device);
  addOptimization(device);
  addPreparation(device, chip);
  addConversion(device, chip);

  GpuROCDLAttachTargetOptions target;
  target.chip = chip;
  target.wave64Flag = getWaveSize(chip) == 64;
  pm.addPass(createGpuROCDLAttachTarget(target));
}

static void buildToBinaryPipeline(OpPassManager &pm,
                                  const ToBinaryOptions &options) {
  buildLowerPipeline(pm, options.chip);

  GpuModuleToBinaryPassOptions binary;
  binary.toolkitPath = options.toolkit;
  binary.compilationTarget = options.format;
  pm.addPass(createGpuModuleToBinaryPass(binary));
}

void tdm::registerTDMPipelines() {
  PassPipelineRegistration<LowerOptions>(
      "tdm-lower",
      "Lower each gpu.module, with its TDM operations, to LLVM and ROCDL",
      [](OpPassManager &pm, const LowerOptions &options) {
        buildLowerPipeline(pm, options.chip);
      });
  PassPipelineRegistration<ToBinaryOptions>(
      "tdm-to-binary",
      "Compile each gpu.module, with its TDM operations, to a gpu.binary",
      buildToBinaryPipeline);
}
