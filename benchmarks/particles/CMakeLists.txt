# A CUDA project whose kernel calls device code in other files, for second_user.py.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "The GPU targets")
project(particles LANGUAGES CXX CUDA)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)

add_library(physics STATIC src/forces.cu src/motion.cu src/simulate.cu)
target_include_directories(physics PUBLIC include)

add_executable(particles src/main.cpp)
target_link_libraries(particles PRIVATE physics)
