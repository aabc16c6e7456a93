# With no options, this builds the C library of the text engine. docs/building.md lists what else
# uses it: pip, WebAssembly, the sanitizers, the wheels and the hardware check.
cmake_minimum_required(VERSION 3.22)

file(READ cc/capi/tf_ctc.h public_header)
string(REGEX MATCH "#define TF_CTC_VERSION \"([0-9.]+)\"" _ "${public_header}")
project(tf_ctc VERSION ${CMAKE_MATCH_1} LANGUAGES CXX)

option(TF_CTC_LOSS "Add the loss, ctc.h and the entry points of the Python package" OFF)
option(TF_CTC_TESTS "Add the C and C++ tests, and the fuzz targets" OFF)
# The next four need TF_CTC_LOSS.
set(TF_CTC_NVCC "" CACHE FILEPATH "The nvcc that builds the CUDA kernels")
set(TF_CTC_XLA_HEADERS "" CACHE PATH "A folder with xla/ffi/api, for JAX and TensorFlow's XLA")
set(TF_CTC_TENSORFLOWS "" CACHE STRING "VERSION=FOLDER for each TensorFlow to build the ops for")
set(TF_CTC_HARDWARE_CHECK "" CACHE STRING "What to build that check for: emulator, or as in sm_90")

if(MSVC)
  message(FATAL_ERROR "The kernels use GCC's vector extensions, which Microsoft's compiler lacks. "
                      "Use MinGW-w64, or tools/packaging/zig.cmake as the toolchain file.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# pip installs TensorFlow anew for each isolated build, and its headers' dates must not cause a
# rebuild. So objects do not depend on system headers. TensorFlow's version is in their path.
string(REPLACE "-MD " "-MMD " CMAKE_DEPFILE_FLAGS_CXX "${CMAKE_DEPFILE_FLAGS_CXX}")

# The functions that tf_ctc.h declares.
string(REGEX MATCHALL "tf_ctc_[a-z_]+\\(" public_functions "${public_header}")
list(TRANSFORM public_functions REPLACE "\\(" "")
list(REMOVE_DUPLICATES public_functions)

# No target is defined in this file, since each pip build deletes the objects of the top folder.
add_subdirectory(cc)
if(EMSCRIPTEN)
  add_subdirectory(js)
endif()
if(TF_CTC_HARDWARE_CHECK)
  add_subdirectory(tools/gpu_check)
endif()
if(TF_CTC_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
endif()
