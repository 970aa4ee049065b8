# What cmake --install gives: a shared library, its headers, the command, and the files by which
# CMake and pkg-config find them. The CUDA runtime is inside the library, so its users need no CUDA.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
add_library(parquetry_shared SHARED $<TARGET_OBJECTS:parquetry>)
target_link_libraries(parquetry_shared PRIVATE parquetry)
target_compile_features(parquetry_shared INTERFACE cxx_std_20)
target_link_options(parquetry_shared PRIVATE
    "LINKER:--version-script=${exports}" LINKER:-Bsymbolic-functions LINKER:--no-undefined
    # Its threads and pools outlive a dlclose.
    LINKER:-z,nodelete)
# Before 1.0, a minor version may change the C++ structs.
set_target_properties(parquetry_shared PROPERTIES
    OUTPUT_NAME parquetry EXPORT_NAME parquetry LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS parquetry_shared EXPORT parquetry INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/parquetry TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(PARQUETRY_CLI)
  set_target_properties(parquetry_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS parquetry_cli)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/parquetry)
install(EXPORT parquetry NAMESPACE parquetry:: FILE parquetryConfig.cmake
    DESTINATION ${package_folder})
write_basic_package_version_file(parquetryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/parquetryConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_library
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/parquetry.pc.in parquetry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/parquetry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
