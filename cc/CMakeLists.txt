# Compiles the layers of cc, and links and installs libtf_ctc.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sources.bzl)
file(READ sources.bzl sources_json)
string(REGEX MATCH "{.*}" sources_json "${sources_json}")

# Sets `result` to the array that the further arguments lead to in sources.bzl.
function(read_list result)
  string(JSON count LENGTH "${sources_json}" ${ARGN})
  math(EXPR last "${count} - 1")
  set(items)
  foreach(index RANGE ${last})
    string(JSON item GET "${sources_json}" ${ARGN} ${index})
    list(APPEND items "${item}")
  endforeach()
  set(${result} "${items}" PARENT_SCOPE)
endfunction()

# Sets `result` to the files of the layers that the further arguments name.
function(sources_of result)
  set(paths)
  foreach(layer IN LISTS ARGN)
    read_list(names layers ${layer})
    list(TRANSFORM names PREPEND "${PROJECT_SOURCE_DIR}/cc/${layer}/")
    list(APPEND paths ${names})
  endforeach()
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()

# What every C++ file is compiled with. tools/bazel_rules/flags.bzl has the same for Bazel.
add_library(tf_ctc_settings INTERFACE)
read_list(tensorflow_defines tensorflow defines)
target_compile_definitions(tf_ctc_settings INTERFACE ${tensorflow_defines})
target_include_directories(tf_ctc_settings INTERFACE "${PROJECT_SOURCE_DIR}")
# Results must have the same bits wherever a function is inlined.
target_compile_options(tf_ctc_settings INTERFACE -ffp-contract=off -ffunction-sections -fdata-sections)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(is_linux TRUE)
  target_compile_options(tf_ctc_settings INTERFACE -fno-semantic-interposition)
  target_link_libraries(tf_ctc_settings INTERFACE -pthread dl rt)
else()
  # Only on Linux do other libraries call the engine's C++ functions.
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
endif()
if(EMSCRIPTEN)
  target_compile_options(tf_ctc_settings INTERFACE -msimd128 -fwasm-exceptions)
  target_link_options(tf_ctc_settings INTERFACE -msimd128 -fwasm-exceptions)
elseif(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC for Windows does not align the stack for AVX, so no move may rely on that.
  target_compile_options(tf_ctc_settings INTERFACE -Wa,-muse-unaligned-vector-move)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Python reads a struct that has a conversion operator.
  target_compile_options(tf_ctc_settings INTERFACE -Wno-return-type-c-linkage)
endif()

# The kernels compile the same with and without CUDA or TensorFlow, so a change of those spares them.
sources_of(sources simd core unicode transcript regex tokenizer ngram cpu labels decoder aligner spotter)
add_library(tf_ctc_kernels OBJECT ${sources})
target_link_libraries(tf_ctc_kernels PUBLIC tf_ctc_settings)
# Parsing these takes a third of the time of a typical file.
target_precompile_headers(tf_ctc_kernels PRIVATE
  <algorithm> <cmath> <functional> <memory> <optional> <string> <vector>)

sources_of(entry_points capi)
if(NOT TF_CTC_XLA_HEADERS)
  list(FILTER entry_points EXCLUDE REGEX "/jax\\.cc$")
endif()
if(NOT TF_CTC_LOSS)
  list(FILTER entry_points INCLUDE REGEX "/(aligner|decoder|entry_points|spotter)\\.cc$")
endif()
add_library(tf_ctc_bindings OBJECT ${entry_points})
target_link_libraries(tf_ctc_bindings PUBLIC tf_ctc_settings tf_ctc_cuda)
add_subdirectory(cuda)

if(TF_CTC_LOSS)
  sources_of(sources lattice prefix)
  target_sources(tf_ctc_kernels PRIVATE ${sources})
  sources_of(sources ops)
  target_sources(tf_ctc_bindings PRIVATE ${sources})
else()
  sources_of(sources simd)
  set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS CTC_TEXT_ONLY)
endif()

if(TF_CTC_XLA_HEADERS)
  # A copy keeps its path and its date while the original's change with each isolated build.
  set(copy "${CMAKE_CURRENT_BINARY_DIR}/xla_headers")
  file(MAKE_DIRECTORY "${copy}/xla/ffi/api")
  foreach(header api.h c_api.h ffi.h)
    file(COPY_FILE "${TF_CTC_XLA_HEADERS}/xla/ffi/api/${header}" "${copy}/xla/ffi/api/${header}"
      ONLY_IF_DIFFERENT)
  endforeach()
  sources_of(sources xla)
  target_sources(tf_ctc_bindings PRIVATE ${sources})
  target_include_directories(tf_ctc_bindings PRIVATE "${copy}")
  # These headers draw many warnings from compilers other than their own.
  target_compile_options(tf_ctc_bindings PRIVATE -w)
endif()

# js/CMakeLists.txt links the objects for the browser.
if(EMSCRIPTEN)
  return()
endif()

include(GNUInstallDirs)
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR tf_ctc_ops)
  set(CMAKE_INSTALL_LIBDIR tf_ctc_ops)
  set(CMAKE_INSTALL_INCLUDEDIR tf_ctc_ops/include)
endif()
# An adapter finds the engine beside itself.
set(CMAKE_INSTALL_RPATH "$<$<PLATFORM_ID:Linux>:$ORIGIN>")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_library(tf_ctc SHARED)
add_library(tf_ctc::tf_ctc ALIAS tf_ctc)
target_link_libraries(tf_ctc PRIVATE tf_ctc_kernels tf_ctc_bindings tf_ctc_cuda_kernels)
target_include_directories(tf_ctc INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/capi>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set_target_properties(tf_ctc PROPERTIES INSTALL_RPATH "")
install(TARGETS tf_ctc EXPORT tf_ctc)
install(FILES capi/tf_ctc.h TYPE INCLUDE)

if(is_linux)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/engine.exports")
  if(NOT TF_CTC_LOSS)
    set(exports "${CMAKE_CURRENT_BINARY_DIR}/public.exports")
    file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: tf_ctc_*; local: *; };")
  endif()
  set_target_properties(tf_ctc PROPERTIES LINK_DEPENDS "${exports}")
  # The library must never be unloaded, since its idle threads are inside its code.
  target_link_options(tf_ctc PRIVATE
    "LINKER:--version-script=${exports},--gc-sections,-Bsymbolic,-z,nodelete")
elseif(WIN32)
  set_target_properties(tf_ctc PROPERTIES PREFIX "" IMPORT_PREFIX "")
  target_link_options(tf_ctc PRIVATE LINKER:--gc-sections $<$<CXX_COMPILER_ID:GNU>:-static>)
  if(NOT TF_CTC_LOSS)
    list(JOIN public_functions "\n" lines)
    file(CONFIGURE OUTPUT public.def CONTENT "EXPORTS\n${lines}\n")
    target_sources(tf_ctc PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/public.def")
  endif()
else()
  target_link_options(tf_ctc PRIVATE LINKER:-dead_strip)
endif()

if(TF_CTC_LOSS)
  install(FILES warpctc/ctc.h TYPE INCLUDE)
  sources_of(sources warpctc)
  if(is_linux)
    add_library(warpctc SHARED ${sources})
    set_target_properties(warpctc PROPERTIES CXX_VISIBILITY_PRESET hidden)
    target_link_libraries(warpctc PRIVATE tf_ctc tf_ctc_settings tf_ctc_cuda)
    target_link_options(warpctc PRIVATE LINKER:--exclude-libs,ALL,--gc-sections)
    install(TARGETS warpctc)
  else()
    target_sources(tf_ctc PRIVATE ${sources})
  endif()
endif()

if(TF_CTC_TENSORFLOWS)
  add_subdirectory(tf)
endif()

# A wheel cannot hold the links that a versioned name needs, and has a version of its own.
if(NOT SKBUILD)
  string(REGEX MATCH "#define TF_CTC_ABI_VERSION ([0-9]+)" _ "${public_header}")
  set_target_properties(tf_ctc PROPERTIES SOVERSION ${CMAKE_MATCH_1})

  include(CMakePackageConfigHelpers)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/tf_ctc")
  write_basic_package_version_file(tf_ctcConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/tf_ctcConfigVersion.cmake" DESTINATION "${package}")
  install(EXPORT tf_ctc NAMESPACE tf_ctc:: FILE tf_ctcConfig.cmake DESTINATION "${package}")
endif()
