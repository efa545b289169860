cmake_minimum_required(VERSION 3.15)
project(first C)

find_package(aoi 0.3 REQUIRED)

add_executable(first first.c)
target_link_libraries(first PRIVATE aoi::aoi)

add_executable(first-static first.c)
target_link_libraries(first-static PRIVATE aoi::static)
