# Read after LLVM's project() call. Applies plan.cmake once all targets exist, so that LLVM's own
# CMake files need no change.

# Keeps the build's folder out of the objects, which also lets ccache hit from another folder.
get_filename_component(rocforge_work "${CMAKE_BINARY_DIR}" DIRECTORY)
add_compile_options("-ffile-prefix-map=${rocforge_work}/=")

# LLVM 23 has precompiled headers of its own, but none with a header of MLIR in it. The plan's take
# their place, unless the recipe says what it wants.
if(NOT DEFINED CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
  set(rocforge_precompiles ON)
endif()

function(rocforge_sources target result)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  set(paths)
  foreach(source IN LISTS sources)
    get_filename_component(path "${source}" ABSOLUTE BASE_DIR "${folder}")
    if(EXISTS "${path}") # else it is generated, or an expression
      set(source "${path}")
    endif()
    list(APPEND paths "${source}")
  endforeach()
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()

# Compiles `batch` in place of the files that follow it, unless a patch has set one of them apart.
function(rocforge_batch target batch)
  if(NOT TARGET ${target})
    return()
  endif()
  rocforge_sources(${target} sources)
  foreach(file IN LISTS ARGN)
    if(NOT file IN_LIST sources)
      return()
    endif()
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    get_property(first SOURCE "${ARGV2}" TARGET_DIRECTORY ${target} PROPERTY ${name})
    foreach(file IN LISTS ARGN)
      get_property(value SOURCE "${file}" TARGET_DIRECTORY ${target} PROPERTY ${name})
      if(NOT "${value}" STREQUAL "${first}")
        return()
      endif()
    endforeach()
    if(first)
      set_property(SOURCE "${batch}" TARGET_DIRECTORY ${target} PROPERTY ${name} "${first}")
    endif()
  endforeach()

  # The batch takes its first file's place, as the order of an archive's members may matter.
  list(FIND sources "${ARGV2}" position)
  list(INSERT sources ${position} "${batch}")
  list(REMOVE_ITEM sources ${ARGN})
  set_property(TARGET ${target} PROPERTY SOURCES "${sources}")
endfunction()

# Gives `header` to the files that follow it, and to no other. Its first user precompiles it.
function(rocforge_precompile target header)
  if(NOT TARGET ${target} OR NOT rocforge_precompiles)
    return()
  endif()
  rocforge_sources(${target} sources)
  set(others ${sources})
  list(REMOVE_ITEM others ${ARGN})
  if(others STREQUAL sources)
    return()
  endif()
  list(FILTER others INCLUDE REGEX "\\.(c|cc|cpp|S)$")
  set_property(SOURCE ${others} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)

  set_property(TARGET ${target} PROPERTY DISABLE_PRECOMPILE_HEADERS OFF)
  set_property(TARGET ${target} PROPERTY PRECOMPILE_HEADERS)
  get_property(owner GLOBAL PROPERTY "rocforge_owner_of_${header}")
  if(owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  else()
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${header}>")
    set_property(GLOBAL PROPERTY "rocforge_owner_of_${header}" ${target})
  endif()
endfunction()

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # A precompiled header that holds times would differ each time, and ccache would never hit.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

cmake_language(DEFER CALL include "${CMAKE_BINARY_DIR}/tuning/plan.cmake")
