cmake_minimum_required(VERSION 3.25)
project(parquetry VERSION 0.1.0 LANGUAGES C CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(cuda_found ON)
endif()
option(PARQUETRY_CUDA "Build the GPU path" ${cuda_found})
option(PARQUETRY_CLI "Build the parquetry command" ${PROJECT_IS_TOP_LEVEL})
option(PARQUETRY_INSTALL "Build the shared library, for cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(PARQUETRY_PYTHON "Build the Python package in <build>/python" OFF)
option(PARQUETRY_TESTS "Build the C++ tests" OFF)
option(PARQUETRY_LINE_INFO "Give the kernels line numbers, for profilers" ${PARQUETRY_TESTS})
option(PARQUETRY_GPU_FORMS "Run the GPU's forms of the primitives on the host, for testing" OFF)
option(PARQUETRY_NVCOMP_BENCH "Build the comparison with nvCOMP; set nvcomp_ROOT" OFF)

# Before any target, because a target takes its architectures when it is made.
if(PARQUETRY_CUDA)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --version OUTPUT_VARIABLE nvcc_version)
  if(NOT nvcc_version MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 13)
    message(FATAL_ERROR "The GPU path needs nvcc from CUDA 13 or later, and has "
        "'${CMAKE_CUDA_COMPILER}'. Name one in CUDACXX, or set PARQUETRY_CUDA=OFF for the CPU alone "
        "(with pip: -Ccmake.define.PARQUETRY_CUDA=OFF).")
  endif()
  if("$ENV{CUDAARCHS}" STREQUAL "")
    # Code for x.0 runs on every x.y, and newer GPUs compile the last one's PTX.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 110-real 120
        CACHE STRING "GPUs to build for; name one while developing")
  endif()
  enable_language(CUDA)
  # Debian 12's CMake 3.25.1 doesn't know this flag of nvcc's.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
elseif(NOT cuda_found)
  message(STATUS "parquetry: building for the CPU alone. For the GPU, put CUDA 13's nvcc on PATH")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")

if(PARQUETRY_GPU_FORMS)
  add_compile_definitions("$<$<COMPILE_LANGUAGE:CXX>:PARQUETRY_GPU_FORMS>")
endif()

include(cmake/dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(parquetry STATIC ${sources})
add_library(parquetry::parquetry ALIAS parquetry)
target_compile_features(parquetry PUBLIC cxx_std_20)
target_include_directories(parquetry PUBLIC include PRIVATE src)
target_include_directories(parquetry SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(parquetry PRIVATE fmt::fmt TBB::tbb PkgConfig::codecs
    PkgConfig::curl PkgConfig::crypto nlohmann_json::nlohmann_json)
target_compile_definitions(parquetry PRIVATE PARQUETRY_CUDA=$<BOOL:${PARQUETRY_CUDA}>)

# In AVX2 code, GCC would copy structs in halves of a vector, and a whole load then waits for both.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(parquetry PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-mmove-max=256;-mstore-max=256>")
endif()

# scripts/lint leaves these out, and so finds a missing include.
target_precompile_headers(parquetry PRIVATE <algorithm> <chrono> <filesystem> <functional> <map>
    <memory> <mutex> <optional> <span> <unordered_map> <variant> <vector> <fmt/format.h>)

if(PARQUETRY_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/*.cu)
  target_sources(parquetry PRIVATE ${cuda_sources})
  set_target_properties(parquetry PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static)
  set(cuda_options --expt-relaxed-constexpr $<$<BOOL:${PARQUETRY_LINE_INFO}>:-lineinfo>)
  target_compile_options(parquetry PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
endif()

set_source_files_properties(src/api/c/version.cpp PROPERTIES
    COMPILE_DEFINITIONS PARQUETRY_VERSION="${PROJECT_VERSION}")

if(PARQUETRY_CLI OR PARQUETRY_PYTHON)
  add_subdirectory(cli)
endif()
if(PARQUETRY_PYTHON)
  add_subdirectory(python)
endif()
if(PARQUETRY_INSTALL)
  include(cmake/install.cmake)
endif()
if(PARQUETRY_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(PARQUETRY_NVCOMP_BENCH)
  add_subdirectory(bench)
endif()
