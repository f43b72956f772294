//===- TargetParser.h - What LLVM knows about AMD's chips -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_TARGETPARSER_H
#define TDM_TRANSFORMS_TARGETPARSER_H

#if __has_include("llvm/TargetParser/AMDGPUTargetParser.h") // Since LLVM 23.
#include "llvm/TargetParser/AMDGPUTargetParser.h"
#else
#include "llvm/TargetParser/TargetParser.h"
#endif

#endif // TDM_TRANSFORMS_TARGETPARSER_H
