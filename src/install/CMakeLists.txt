# gbt::gbt, the CPU library, for FetchContent (with SOURCE_SUBDIR src/install) and add_subdirectory.

cmake_minimum_required(VERSION 3.18)
project(gbt LANGUAGES C)

get_filename_component(root "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)
file(CONFIGURE OUTPUT gbt.c CONTENT "#define GBT_IMPLEMENTATION\n#include <gbt.h>\n")

add_library(gbt "${CMAKE_CURRENT_BINARY_DIR}/gbt.c")
add_library(gbt::gbt ALIAS gbt)
set_target_properties(gbt PROPERTIES
    C_STANDARD 11
    POSITION_INDEPENDENT_CODE ON
    WINDOWS_EXPORT_ALL_SYMBOLS ON)
target_include_directories(gbt PUBLIC "${root}")

if(UNIX)
    target_link_libraries(gbt PRIVATE m)
endif()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
    target_link_libraries(gbt PRIVATE OpenMP::OpenMP_C)
endif()
