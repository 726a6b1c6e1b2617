# Runs omp2cuda as a pre-pass, and adds the files that it generates to a target.
#
#   omp2cuda_target_sources(<target> SOURCES <file>...
#                           [BACKEND cuda|hip|opencl] [WITH <file>...] [OPTIONS <word>...])
#
# SOURCES are the C files with target directives. They are translated with the target's include
# directories and definitions, and lend one another their device functions; WITH names more files
# that lend some. OPTIONS go to omp2cuda. The back end is cuda unless BACKEND says otherwise, and
# for cuda or hip the project has to enable that language.
include_guard(GLOBAL)
cmake_policy(VERSION 3.21...3.25)

find_program(OMP2CUDA_EXECUTABLE omp2cuda REQUIRED)

function(omp2cuda_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BACKEND" "SOURCES;WITH;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "omp2cuda_target_sources takes a target and SOURCES, then BACKEND, WITH and OPTIONS")
  endif()
  # CMake links the CUDA and HIP runtimes by itself.
  set(library "")
  if(NOT arg_BACKEND OR arg_BACKEND STREQUAL "cuda")
    set(extension cu)
    set(language CUDA)
  elseif(arg_BACKEND STREQUAL "hip")
    set(extension hip)
    set(language HIP)
  elseif(arg_BACKEND STREQUAL "opencl")
    set(extension cl)
    set(language C)
    find_package(OpenCL REQUIRED)
    set(library OpenCL::OpenCL)
  else()
    message(FATAL_ERROR "omp2cuda_target_sources: BACKEND is cuda, hip or opencl, not ${arg_BACKEND}")
  endif()
  if(NOT CMAKE_${language}_COMPILER_LOADED)
    message(FATAL_ERROR "omp2cuda_target_sources: add ${language} to the project's languages")
  endif()
  find_package(Threads REQUIRED)
  find_package(OpenMP REQUIRED COMPONENTS C)
  target_link_libraries(${target} PRIVATE ${library} OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS})

  set(lenders "")
  foreach(file IN LISTS arg_SOURCES arg_WITH)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    list(APPEND lenders "--with=${file}")
  endforeach()
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(macros "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(standard "$<TARGET_PROPERTY:${target},C_STANDARD>")

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH home)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    cmake_path(REMOVE_EXTENSION name LAST_ONLY)
    string(REPLACE "../" "__/" name "${name}")
    set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}.omp2cuda/${name}")
    cmake_path(GET stem PARENT_PATH folder)
    set(outputs "${stem}.${extension}" "${stem}.host.c")
    # omp2cuda leaves unchanged output alone. Ninja then stops; make would translate on every build.
    set(touch "")
    if(NOT CMAKE_GENERATOR MATCHES "Ninja")
      set(touch COMMAND "${CMAKE_COMMAND}" -E touch ${outputs})
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" "${OMP2CUDA_EXECUTABLE}" "${source}"
              -o "${stem}.${extension}" --split --line-directives -MD -MF "${stem}.d" ${lenders}
              "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>" "$<$<BOOL:${macros}>:-D$<JOIN:${macros},;-D>>"
              "$<$<BOOL:${standard}>:-std=gnu${standard}>" ${arg_OPTIONS}
      ${touch}
      DEPENDS "${source}" "${OMP2CUDA_EXECUTABLE}"
      DEPFILE "${stem}.d"
      COMMENT "Translating ${name}.c"
      COMMAND_EXPAND_LISTS VERBATIM)
    set_source_files_properties("${stem}.host.c" PROPERTIES COMPILE_OPTIONS "-iquote${home}")
    target_sources(${target} PRIVATE ${outputs})
  endforeach()
endfunction()
