# An out-of-tree project with a dialect of its own, for any release of MLIR.
cmake_minimum_required(VERSION 3.20)
project(client LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(HandleLLVMOptions)
include_directories(${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

set(LLVM_TARGET_DEFINITIONS Client.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(Ops.h.inc -gen-op-decls)
mlir_tablegen(Ops.cpp.inc -gen-op-defs)
add_public_tablegen_target(ClientIncGen)

# One program takes MLIR's archives, and the other its shared library if there is one.
add_library(client OBJECT client-opt.cpp)
llvm_update_compile_flags(client)
# Hidden, as in a Python extension: then only their names tell MLIR that two traits are one.
target_compile_options(client PRIVATE -O0 -fvisibility=hidden)
add_dependencies(client ClientIncGen)
add_executable(client-opt $<TARGET_OBJECTS:client>)
add_executable(client-opt-static $<TARGET_OBJECTS:client>)
set(archives MLIROptLib MLIRFuncDialect MLIRTransforms)
target_link_libraries(client-opt-static PRIVATE ${archives})
if(TARGET MLIR)
  target_link_libraries(client-opt PRIVATE MLIR LLVM)
else()
  target_link_libraries(client-opt PRIVATE ${archives})
endif()
install(TARGETS client-opt)

add_lit_testsuite(check-client "Running the client's tests" ${PROJECT_SOURCE_DIR}/test
  PARAMS build=${PROJECT_BINARY_DIR} tools=${LLVM_TOOLS_BINARY_DIR}
  DEPENDS client-opt client-opt-static)
