# Adds a static library of the given sources. All of them share one precompiled
# header, so they must be compiled with the same flags.
function(add_tdm_library name)
  add_library(${name} STATIC ${ARGN})
  add_dependencies(${name} MLIRTDMIncGen)
  llvm_update_compile_flags(${name})
  if(NOT name STREQUAL "MLIRTDMDialect")
    target_precompile_headers(${name} REUSE_FROM MLIRTDMDialect)
  endif()
endfunction()

add_subdirectory(IR)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
add_subdirectory(Pipelines)
add_subdirectory(CAPI)
