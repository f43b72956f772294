# Runs within another project. Once that is configured, writes down the settings that it ended with.
function(rocforge_report_abi)
  set(report "")
  foreach(name LLVM_ENABLE_ASSERTIONS LLVM_ENABLE_RTTI CMAKE_CXX_FLAGS)
    if(DEFINED ${name})
      string(APPEND report "${name}=${${name}}\n")
    endif()
  endforeach()
  file(WRITE "${CMAKE_BINARY_DIR}/rocforge-abi.txt" "${report}")
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL rocforge_report_abi)
