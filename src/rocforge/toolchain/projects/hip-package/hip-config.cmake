# HIP's host API, for a project on a machine with no ROCm. Debian's own package file would also
# want a compiler for the device, comgr and HSA.

if(NOT TARGET hip::amdhip64)
  # This library cannot be loaded, as its dependencies are absent. So it is named by an option,
  # which leaves its folder out of every RPATH: the loader finds a ROCm's, or the emulator's.
  add_library(hip::amdhip64 INTERFACE IMPORTED)
  set_target_properties(hip::amdhip64 PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__
    INTERFACE_INCLUDE_DIRECTORIES "${ROCFORGE_HIP_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES amdhip64
    INTERFACE_LINK_OPTIONS "-L${ROCFORGE_HIP_LIBRARY_DIR};LINKER:--allow-shlib-undefined")

  add_library(hip::host INTERFACE IMPORTED)
  set_target_properties(hip::host PROPERTIES INTERFACE_LINK_LIBRARIES hip::amdhip64)
endif()

set(hip_INCLUDE_DIR "${ROCFORGE_HIP_INCLUDE_DIR}")
set(hip_INCLUDE_DIRS "${ROCFORGE_HIP_INCLUDE_DIR}")
set(hip_LIBRARIES hip::host)
