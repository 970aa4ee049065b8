find_package(CUDAToolkit REQUIRED)
find_package(nvcomp 6 REQUIRED)

add_executable(codecs codecs.cpp)
target_include_directories(codecs PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(codecs PRIVATE
    parquetry nvcomp::nvcomp CUDA::cudart_static fmt::fmt TBB::tbb)
