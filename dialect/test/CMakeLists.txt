if(LLVM_EXTERNAL_LIT)
  set(TDM_LIT "${LLVM_EXTERNAL_LIT}")
else()
  find_program(TDM_LIT NAMES lit llvm-lit HINTS "${LLVM_TOOLS_BINARY_DIR}")
endif()

add_custom_target(check-tdm
  COMMAND "${TDM_LIT}" -sv "${CMAKE_CURRENT_SOURCE_DIR}"
          --path "$<TARGET_FILE_DIR:tdm-opt>" --path "${LLVM_TOOLS_BINARY_DIR}"
          --param "output=${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS tdm-opt
  COMMENT "Running the TDM dialect's tests"
  USES_TERMINAL VERBATIM
)
