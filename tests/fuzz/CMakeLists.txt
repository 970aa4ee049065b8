# A project of its own, as the whole library is built with the fuzzer's flags. See scripts/fuzz.
cmake_minimum_required(VERSION 3.25)
project(parquetry_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(PARQUETRY_CUDA OFF)
option(PARQUETRY_GPU_FORMS "Fuzz the GPU's forms of the primitives, and not the CPU's" ON)
add_compile_options(-gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
    -fno-sanitize-recover=all
    # These cost most of the time in loops over lanes, and tell little about packed bits.
    -fno-sanitize-coverage=trace-cmp,stack-depth,indirect-calls
    -fno-sanitize-address-use-after-scope -fsanitize-address-use-after-return=never
    -fno-sanitize=vptr,function)
add_compile_definitions(_GLIBCXX_ASSERTIONS $<$<BOOL:${PARQUETRY_GPU_FORMS}>:PARQUETRY_GPU_FORMS>)
add_subdirectory(../.. parquetry EXCLUDE_FROM_ALL)

find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
# These are instrumented as the library is: the command line's printer of Variants, which walks
# whole values, and a target whose parser is all in a header.
add_library(instrumented OBJECT ../../cli/variant_text.cpp ../../cli/scalar_text.cpp
    ../../cli/text.cpp ../../cli/time_text.cpp format_targets.cpp)
target_include_directories(instrumented PRIVATE ../../src ../cpp)
target_compile_definitions(instrumented PRIVATE PARQUETRY_CUDA=0)
target_link_libraries(instrumented PRIVATE parquetry fmt::fmt)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/format_targets\\.cpp$")
add_executable(fuzz ${sources})
target_include_directories(fuzz PRIVATE ../../src ../cpp)
target_compile_definitions(fuzz PRIVATE PARQUETRY_CUDA=0)
# New paths through the oracle are no progress.
target_compile_options(fuzz PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    -fno-sanitize=fuzzer-no-link,undefined -fno-sanitize-coverage=inline-8bit-counters,pc-table)
target_link_options(fuzz PRIVATE -fsanitize=address,undefined,fuzzer)
target_link_libraries(fuzz PRIVATE instrumented parquetry TBB::tbb snappy)
