# omp2cuda as a pre-pass: cmake -B build -DBACKEND=opencl
cmake_minimum_required(VERSION 3.21)
project(squares C)

set(BACKEND cuda CACHE STRING "cuda, hip or opencl")
if(NOT BACKEND STREQUAL "opencl")
  string(TOUPPER ${BACKEND} language)
  enable_language(CXX ${language})
endif()
include(../cmake/Omp2cuda.cmake)

add_executable(squares)
target_compile_definitions(squares PRIVATE COUNT=10)
omp2cuda_target_sources(squares BACKEND ${BACKEND} SOURCES squares.c)
