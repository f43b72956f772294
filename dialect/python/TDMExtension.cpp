//===- TDMExtension.cpp - Native part of mlir.dialects.tdm ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM-c/Dialect.h"
#include "mlir/Bindings/Python/Nanobind.h"
#include "mlir/Bindings/Python/NanobindAdaptors.h"

NB_MODULE(_tdm, module) {
  mlirTDMRegisterPasses();
  module.def("register_dialect", &mlirTDMRegisterDialect,
             nanobind::arg("registry"));
}
