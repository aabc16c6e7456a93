# What the hardware check needs beside the libraries: the bridge inside libtf_ctc.so, and the
# programs cuda_test and warpctc_cuda.

add_library(tf_ctc_bridge OBJECT bridge.cc)
target_link_libraries(tf_ctc_bridge PRIVATE tf_ctc_settings tf_ctc_cuda)
target_link_libraries(tf_ctc PRIVATE tf_ctc_bridge)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(example "${PROJECT_SOURCE_DIR}/examples/warpctc_cuda.cu")
add_executable(cuda_test "${PROJECT_SOURCE_DIR}/tests/native/cuda_test.cc")
target_link_libraries(cuda_test PRIVATE tf_ctc_kernels tf_ctc_cuda_kernels)
add_executable(warpctc_cuda "${example}")
target_include_directories(warpctc_cuda PRIVATE "${PROJECT_SOURCE_DIR}/cc/warpctc")
target_link_libraries(warpctc_cuda PRIVATE warpctc)

# Both programs only call CUDA's runtime and have no kernels, so the host's compiler builds them.
set_source_files_properties("${example}" PROPERTIES LANGUAGE CXX)
foreach(program cuda_test warpctc_cuda)
  target_link_libraries(${program} PRIVATE tf_ctc_cuda)
  if(NOT TF_CTC_HARDWARE_CHECK STREQUAL "emulator")
    # check_build.py names the toolkit's libcudart_static.a in this variable.
    cmake_path(GET TF_CTC_CUDA_RUNTIME PARENT_PATH libraries)
    target_include_directories(${program} SYSTEM PRIVATE "${libraries}/../include")
    target_link_libraries(${program} PRIVATE "${TF_CTC_CUDA_RUNTIME}" tf_ctc_settings)
  endif()
endforeach()
