# The C and C++ tests that need no TensorFlow, for ctest. The fuzz targets are built only by name.

add_executable(interface_test c/interface_test.c)
set_target_properties(interface_test PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF
  # Windows looks for the library beside the program.
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_options(interface_test PRIVATE -pedantic -Wall -Wextra -Werror)
target_link_libraries(interface_test PRIVATE tf_ctc m)
add_test(NAME interface_test COMMAND interface_test "${CMAKE_CURRENT_SOURCE_DIR}/c/cats.ctc")

if(NOT TF_CTC_LOSS)
  return()
endif()

foreach(name cpu_test text_test transcript_test)
  add_executable(${name} native/${name}.cc)
  target_link_libraries(${name} PRIVATE tf_ctc_kernels)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

file(GLOB fuzz_targets native/fuzz/*.cc)
foreach(source IN LISTS fuzz_targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(fuzz_${name} PRIVATE tf_ctc_kernels tf_ctc_bindings)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
