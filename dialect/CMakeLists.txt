cmake_minimum_required(VERSION 3.20)

# The dialect's own code is never hot, so the time that -O3 takes buys nothing.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG" CACHE STRING "C++ flags of a Release build")

project(tdm-dialect LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(MLIR REQUIRED CONFIG)

# With libMLIR, mlir_target_link_libraries takes nothing else: a static archive
# beside it would register a second copy of its dialects and options.
if(NOT DEFINED MLIR_LINK_MLIR_DYLIB AND TARGET MLIR AND LLVM_LINK_LLVM_DYLIB)
  set(MLIR_LINK_MLIR_DYLIB ON)
endif()

set(LLVM_RUNTIME_OUTPUT_INTDIR "${PROJECT_BINARY_DIR}/bin")
set(LLVM_LIBRARY_OUTPUT_INTDIR "${PROJECT_BINARY_DIR}/lib")
if(NOT CMAKE_INSTALL_RPATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(HandleLLVMOptions)

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
include_directories("${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include")

add_subdirectory(include/TDM)
add_subdirectory(lib)
add_subdirectory(tools/tdm-opt)
add_subdirectory(test)
if(MLIR_ENABLE_BINDINGS_PYTHON)
  add_subdirectory(python)
endif()
