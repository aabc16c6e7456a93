# Builds an op library for each of TF_CTC_TENSORFLOWS, and lists them in op_libraries.json.

# A file with TensorFlow's headers takes about a gigabyte to compile.
set_property(GLOBAL APPEND PROPERTY JOB_POOLS tensorflow=8)

# An op library has to name TensorFlow's libraries, in which it finds its symbols when it is loaded.
# GNU ld would take a minute to read them, so it gets empty libraries of the same names instead.
read_list(libraries tensorflow libraries)
file(CONFIGURE OUTPUT empty.cc CONTENT "")
foreach(name IN LISTS libraries)
  add_library(${name} SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
  set_target_properties(${name} PROPERTIES
    PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()

sources_of(sources tf)
read_list(includes tensorflow includes)
list(LENGTH TF_CTC_TENSORFLOWS count)
set(op_libraries "{}")
foreach(tensorflow IN LISTS TF_CTC_TENSORFLOWS)
  string(REGEX MATCH "^(([0-9]+\\.[0-9]+)[^=]*)=(.+)$" _ "${tensorflow}")
  set(version ${CMAKE_MATCH_1})
  set(target tf_ctc_ops_${CMAKE_MATCH_2})
  # Unlike the folder of an isolated build, this link has the same path each time.
  set(root "${CMAKE_CURRENT_BINARY_DIR}/tensorflow-${version}")
  file(CREATE_LINK "${CMAKE_MATCH_3}" "${root}" SYMBOLIC)
  list(TRANSFORM includes PREPEND "${root}/" OUTPUT_VARIABLE folders)
  set(name ${target})
  if(count EQUAL 1)
    set(name tf_ctc_ops)
  endif()

  add_library(${target} MODULE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${folders})
  target_link_libraries(${target} PRIVATE tf_ctc tf_ctc_settings tf_ctc_cuda ${libraries})
  target_link_options(${target} PRIVATE LINKER:--no-as-needed,--exclude-libs,ALL,--gc-sections)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    CXX_VISIBILITY_PRESET hidden
    JOB_POOL_COMPILE tensorflow
    # The second path finds TensorFlow when a program without Python loads the ops.
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../tensorflow")
  install(TARGETS ${target} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  string(JSON op_libraries SET "${op_libraries}" ${version} "\"lib${name}.so\"")
endforeach()

file(CONFIGURE OUTPUT op_libraries.json CONTENT "${op_libraries}\n")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/op_libraries.json" TYPE LIB)
