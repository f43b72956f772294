# Builds mlir/python of the tree MLIR_SOURCE_DIR against a finished prefix.
cmake_minimum_required(VERSION 3.20)
project(mlir-bindings LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(MLIR REQUIRED CONFIG)

# What mlir/CMakeLists.txt would have set.
set(MLIR_MAIN_SRC_DIR "${MLIR_SOURCE_DIR}")
set(MLIR_BINARY_DIR "${PROJECT_BINARY_DIR}")
set(LLVM_RUNTIME_OUTPUT_INTDIR "${PROJECT_BINARY_DIR}/bin")
set(LLVM_LIBRARY_OUTPUT_INTDIR "${PROJECT_BINARY_DIR}/lib")
set(MLIR_PYTHON_PACKAGE_PREFIX mlir)
set(MLIR_BINDINGS_PYTHON_NB_DOMAIN mlir)
set(MLIR_BINDINGS_PYTHON_INSTALL_PREFIX python_packages/mlir_core/mlir)

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(HandleLLVMOptions)
include(MLIRDetectPythonEnv)
mlir_configure_python_dev_packages()

# Some dialects wait for a target that generates a .td file, which the prefix has already.
file(STRINGS "${MLIR_SOURCE_DIR}/python/CMakeLists.txt" dependencies REGEX "^  DEPENDS [A-Za-z_]")
foreach(line IN LISTS dependencies)
  string(REGEX REPLACE "^  DEPENDS ([A-Za-z_]+).*" "\\1" name "${line}")
  if(NOT TARGET ${name})
    add_custom_target(${name})
  endif()
endforeach()

include_directories(${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_subdirectory("${MLIR_SOURCE_DIR}/python" python)

# MLIR would link a private copy of itself. With the shared one, a dialect that is built later
# meets the same passes and types. Only Debian's libMLIR holds the execution engine.
if(TARGET MLIR AND LLVM_LINK_LLVM_DYLIB)
  set_property(TARGET MLIRPythonCAPI PROPERTY LINKER_LANGUAGE CXX)
  set_property(TARGET MLIRPythonCAPI PROPERTY LINK_LIBRARIES
    MLIR $<$<TARGET_EXISTS:MLIRExecutionEngine>:$<TARGET_FILE:MLIRExecutionEngine>> LLVM)
endif()

# The sources, from which another project makes a package of its own.
install(EXPORT MLIRTargets FILE MLIRPythonTargets.cmake DESTINATION lib/cmake/mlir)
