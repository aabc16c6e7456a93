# Links engine.js, the module that binding.js imports.

# A browser has no files to open.
list(REMOVE_ITEM public_functions tf_ctc_decoder_open tf_ctc_decoder_open_mapped)
list(JOIN public_functions ",_" exported)

add_executable(engine $<TARGET_OBJECTS:tf_ctc_bindings>)
target_link_libraries(engine PRIVATE tf_ctc_kernels)
target_link_options(engine PRIVATE
  # conda-forge's Emscripten has too old a Binaryen to link at a higher level.
  -O1 -g0
  # The WebAssembly is inside the module, and the module imports nothing of Node's. So it runs
  # anywhere, and a bundler needs no configuration for it.
  -sSINGLE_FILE -sENVIRONMENT=web,worker -sMODULARIZE -sEXPORT_ES6 -sFILESYSTEM=0
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB
  -sEXPORTED_RUNTIME_METHODS=HEAPU8 -sEXPORTED_FUNCTIONS=_malloc,_free,_${exported})
set_target_properties(engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
