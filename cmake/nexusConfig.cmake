# find_package(nexus) gives the library nexus::nexus, the command nexus::command, and nexus_add_plugin.
if(TARGET nexus::nexus)
    return()
endif()
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/NexusKernels.cmake)

block()
    get_filename_component(package ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
    add_library(nexus::nexus SHARED IMPORTED)
    set_target_properties(nexus::nexus PROPERTIES IMPORTED_LOCATION ${package}/lib/libnexus.so
                                                  IMPORTED_SONAME libnexus.so
                                                  INTERFACE_INCLUDE_DIRECTORIES ${package}/include
                                                  INTERFACE_LINK_LIBRARIES m)
    add_executable(nexus::command IMPORTED)
    set_target_properties(nexus::command PROPERTIES IMPORTED_LOCATION ${package}/bin/nexus)
endblock()

# nexus_add_plugin(TARGET SOURCE... [DESTINATION folder])
#
# Builds TARGET.so with each SOURCE's kernels for every backend, and writes its USD schema plugin and its reference
# page, schemas.md, into TARGET-schemas/. DESTINATION, a Python package's folder, is where all of them are installed.
function(nexus_add_plugin target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESTINATION" "")
    if(NOT CMAKE_C_COMPILER_LOADED OR NOT CMAKE_CXX_COMPILER_LOADED)
        message(FATAL_ERROR "nexus_add_plugin(${target}): kernels are compiled as C and as C++; "
                            "write project(... LANGUAGES C CXX)")
    endif()
    add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
    nexus_add_kernels(${target} ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${target} PRIVATE nexus::nexus)
    target_compile_features(${target} PRIVATE c_std_11 cxx_std_17)
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
    target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--no-undefined)
    # It needs no path to libnexus, which is what loads it.
    set_target_properties(${target} PROPERTIES PREFIX "" SKIP_BUILD_RPATH ON
                                               C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)

    set(schemas ${CMAKE_CURRENT_BINARY_DIR}/${target}-schemas)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
                       COMMAND nexus::command schemas --library $<TARGET_FILE:${target}> --plugin ${schemas}
                       COMMAND nexus::command schemas --library $<TARGET_FILE:${target}> > ${schemas}/schemas.md)
    if(arg_DESTINATION)
        install(TARGETS ${target} LIBRARY DESTINATION ${arg_DESTINATION})
        install(DIRECTORY ${schemas}/ DESTINATION ${arg_DESTINATION})
    endif()
endfunction()
