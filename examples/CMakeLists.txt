# Builds an example against an installed nexus; see "From C" in docs/runs.md.
cmake_minimum_required(VERSION 3.25)
project(fly_batch LANGUAGES C)

find_package(nexus CONFIG REQUIRED)
add_executable(fly_batch fly_batch.c)
target_link_libraries(fly_batch PRIVATE nexus::nexus)
