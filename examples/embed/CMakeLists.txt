# cmake -S . -B build && cmake --build build && build/embed
cmake_minimum_required(VERSION 3.22)
project(embed LANGUAGES C)

if(NOT TARGET ctpipe::ctpipe)
  find_package(ctpipe REQUIRED)
endif()

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE ctpipe::ctpipe)
