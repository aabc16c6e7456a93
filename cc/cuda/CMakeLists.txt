# tf_ctc_cuda has the defines for code that may call the CUDA kernels, and tf_ctc_cuda_kernels has
# the kernels themselves. Both are empty in a build without CUDA.
add_library(tf_ctc_cuda INTERFACE)
add_library(tf_ctc_cuda_kernels INTERFACE)

if(TF_CTC_HARDWARE_CHECK STREQUAL "emulator")
  set(emulator "${PROJECT_SOURCE_DIR}/tests/native/emulator")
  target_compile_definitions(tf_ctc_cuda INTERFACE CTC_WITH_CUDA CTC_CUDA_EMULATED)
  target_include_directories(tf_ctc_cuda INTERFACE "${emulator}")
  add_library(tf_ctc_emulator OBJECT "${emulator}/emulator.cc" "${emulator}/kernels.cc")
  target_link_libraries(tf_ctc_emulator PRIVATE tf_ctc_settings tf_ctc_cuda)
  target_link_libraries(tf_ctc_cuda_kernels INTERFACE "$<TARGET_OBJECTS:tf_ctc_emulator>")
elseif(TF_CTC_NVCC)
  target_compile_definitions(tf_ctc_cuda INTERFACE CTC_WITH_CUDA)

  # The command must stay the same from one of pip's builds to the next, or the kernels would be
  # compiled again. So it names the base Python, and nvcc through a link that its content names.
  find_package(Python REQUIRED COMPONENTS Interpreter)
  file(REAL_PATH "${Python_EXECUTABLE}" python)
  file(SHA1 "${TF_CTC_NVCC}" nvcc_hash)
  cmake_path(GET TF_CTC_NVCC PARENT_PATH nvcc_folder)
  cmake_path(GET TF_CTC_NVCC FILENAME nvcc_name)
  set(link "${CMAKE_CURRENT_BINARY_DIR}/nvcc-${nvcc_hash}")
  file(CREATE_LINK "${nvcc_folder}" "${link}" SYMBOLIC)

  list(TRANSFORM tensorflow_defines PREPEND -D OUTPUT_VARIABLE flags)
  if(TF_CTC_HARDWARE_CHECK)
    list(APPEND flags "-arch=${TF_CTC_HARDWARE_CHECK}")
  endif()
  set(script "${PROJECT_SOURCE_DIR}/tools/packaging/cuda_build.py")
  set(object "${CMAKE_CURRENT_BINARY_DIR}/kernels.o")
  set(report "${CMAKE_CURRENT_BINARY_DIR}/resources.txt")
  sources_of(sources cuda)
  file(GLOB headers *.cuh *.h ../core/*.h ../core/*.inc)
  add_custom_command(OUTPUT "${object}" "${report}"
    COMMAND "${python}" -B "${script}" "${link}/${nvcc_name}" "${object}" "${report}" ${flags}
    DEPENDS "${script}" ${sources} ${headers}
    COMMENT "Building the CUDA kernels"
    VERBATIM)
  add_custom_target(tf_ctc_nvcc DEPENDS "${object}")
  add_dependencies(tf_ctc_cuda_kernels tf_ctc_nvcc)
  target_link_libraries(tf_ctc_cuda_kernels INTERFACE "${object}")
endif()
