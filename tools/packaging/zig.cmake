# A toolchain file for Zig's Clang, which PyPI's ziglang has. It brings the C and C++ libraries of
# Windows and macOS, and links the C++ one statically.
#
# The environment names the program in ZIG, and for a cross-build the target in ZIG_TARGET.

set(target "$ENV{ZIG_TARGET}")
if(NOT target)
  # Zig's own default is this very processor, whose instructions another may lack.
  string(TOLOWER "$ENV{PROCESSOR_ARCHITECTURE}" processor)
  string(REPLACE amd64 x86_64 processor "${processor}")
  string(REPLACE arm64 aarch64 processor "${processor}")
  set(target ${processor}-windows-gnu)
elseif(target MATCHES "windows")
  set(CMAKE_SYSTEM_NAME Windows)
else()
  set(CMAKE_SYSTEM_NAME Darwin)
  # CMake insists on this tool, but never runs it for libraries that are linked with their names.
  set(CMAKE_INSTALL_NAME_TOOL false)
  set(CMAKE_BUILD_WITH_INSTALL_NAME_DIR ON)
endif()

set(CMAKE_C_COMPILER "$ENV{ZIG}" cc -target ${target})
set(CMAKE_CXX_COMPILER "$ENV{ZIG}" c++ -target ${target})
# CMake insists on a resource compiler for Windows too, though there are no resources.
set(CMAKE_RC_COMPILER "$ENV{ZIG}")
# Zig's driver supports neither of these.
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
