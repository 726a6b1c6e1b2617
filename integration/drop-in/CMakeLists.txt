# Written for clang's offloading. To build with omp2cuda: CC="omp2cuda cc" cmake -B build
cmake_minimum_required(VERSION 3.16)
project(springs C)

find_package(OpenMP REQUIRED)
set(offload -fopenmp-targets=nvptx64-nvidia-cuda --offload-arch=sm_80)
add_compile_options(${offload})
add_link_options(${offload})

add_library(spring spring.c)
target_link_libraries(spring PUBLIC OpenMP::OpenMP_C)
add_executable(springs main.c)
target_link_libraries(springs PRIVATE spring)
