execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.cpp)
# STABLE_ABI takes effect only in pip's builds for Python 3.12 or later.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP ${binding_sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(_core PRIVATE PARQUETRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE parquetry parquetry_commands)
# Keeps our CUDA runtime apart from the one that PyTorch or CuPy loads.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
if(SKBUILD)
  target_sources(_core PRIVATE older_libstdcxx.cpp)
  target_link_options(_core PRIVATE
      LINKER:--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
endif()
install(TARGETS _core LIBRARY DESTINATION parquetry COMPONENT python EXCLUDE_FROM_ALL)

# The build folder holds a whole package, for PYTHONPATH=<build>/python.
set_target_properties(_core PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/parquetry)
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    parquetry/*.py parquetry/*.pyi parquetry/py.typed)
foreach(file IN LISTS package_files)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file}
      DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${file}
      COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${file})
endforeach()
list(TRANSFORM package_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_target(python_files DEPENDS ${package_files})
add_dependencies(_core python_files)
