# A library, so that the Python package's command shares the package's copy of the kernels.
file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(parquetry_commands STATIC ${command_sources})
target_include_directories(parquetry_commands PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(parquetry_commands PRIVATE PARQUETRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(parquetry_commands PRIVATE
    parquetry CLI11::CLI11 fmt::fmt TBB::tbb)

if(PARQUETRY_CLI)
  add_executable(parquetry_cli main.cpp)
  target_link_libraries(parquetry_cli PRIVATE parquetry_commands)
  set_target_properties(parquetry_cli PROPERTIES
      OUTPUT_NAME parquetry RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
