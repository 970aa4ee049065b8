find_package(GTest REQUIRED)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
# The tests take far longer to optimise than to run.
add_compile_options(-O1)

# One program a file, so that a stage's tests build and run without the others'.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
foreach(file IN LISTS tests)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE PARQUETRY_CUDA=$<BOOL:${PARQUETRY_CUDA}>)
  target_link_libraries(${name} PRIVATE
      parquetry GTest::gtest_main fmt::fmt TBB::tbb PkgConfig::codecs PkgConfig::snappy)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(host_route_test PRIVATE brotlienc)
