# The build tree mirrors the installed package, so BUILD/bin/nexus runs in place, with BUILD/nexus_uav beside it.
cmake_minimum_required(VERSION 3.25)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(nexus VERSION ${version} LANGUAGES C CXX)

option(NEXUS_SYSTEM_LIBRARIES "Use the system's C libraries in place of the pinned ones from conda-forge" ON)
option(NEXUS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(NEXUS_TESTS "Build the C tests" OFF)
set(NEXUS_DOWNLOADS ${PROJECT_BINARY_DIR}/downloads CACHE PATH "Where the packages of tools/pins.toml are unpacked")
set(NEXUS_PACKAGE_DIR ${PROJECT_BINARY_DIR}/nexus_uav)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(NEXUS_SYSTEM_LIBRARIES ON) # the pins are for x86-64
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
include(cmake/NexusFlags.cmake)
include(cmake/NexusKernels.cmake)
include(cmake/NexusIntrinsics.cmake)
include(cmake/NexusLibraries.cmake)
include(cmake/NexusMavlink.cmake)

nexus_find_library(jansson PACKAGE jansson HEADER jansson.h BUNDLE)
nexus_find_library(yaml PACKAGE yaml HEADER yaml.h BUNDLE)
nexus_find_library(crypto PACKAGE openssl HEADER openssl/sha.h ARCHIVE libopenssl-static)
nexus_find_library(png16 PACKAGE libpng HEADER png.h ARCHIVE libpng)
nexus_find_library(z PACKAGE zlib HEADER zlib.h ARCHIVE zlib)
# The system's libcurl runs, since it knows the system's certificates and gets its security fixes.
nexus_find_headers(curl PACKAGE libcurl HEADER curl/curl.h)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/backends/cpu/*.c src/core/*.c src/physics/*.c src/components/*.c
     src/learn/*.c)
file(GLOB keeper_sources CONFIGURE_DEPENDS src/peers/keeper/*.c)
list(REMOVE_ITEM library_sources ${command_sources} ${keeper_sources})

add_library(nexus_objects OBJECT ${library_sources})
nexus_add_kernels(nexus_objects ${kernel_sources})
target_include_directories(nexus_objects PUBLIC include src)
target_link_libraries(nexus_objects PUBLIC nexus::jansson nexus::yaml nexus::crypto nexus::curl nexus::mavlink
                                           nexus::png16 nexus::z pthread dl m)
include(cmake/NexusKeeper.cmake)
include(cmake/NexusEncoder.cmake)
include(cmake/NexusBlasfeo.cmake)
include(cmake/NexusEmbree.cmake)

add_library(nexus SHARED)
target_include_directories(nexus PUBLIC include)
target_link_libraries(nexus PRIVATE nexus_objects INTERFACE m)
target_link_options(nexus PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(nexus PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${NEXUS_PACKAGE_DIR}/lib INSTALL_RPATH $ORIGIN
                                       BUILD_WITH_INSTALL_RPATH ON LINKER_LANGUAGE C)

# The Python binding holds the command too, for vehicles that declare a Python class.
list(FILTER command_sources EXCLUDE REGEX "/main.c$")
add_library(nexus_command_objects OBJECT ${command_sources})
nexus_add_kernels(nexus_command_objects)
set_target_properties(nexus_command_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(nexus_command_objects PRIVATE src PUBLIC src/cli/include)
target_link_libraries(nexus_command_objects PUBLIC nexus nexus::jansson)

add_executable(nexus_command src/cli/main.c)
nexus_add_kernels(nexus_command)
target_include_directories(nexus_command PRIVATE src)
target_link_libraries(nexus_command PRIVATE nexus_command_objects)
set_target_properties(nexus_command PROPERTIES OUTPUT_NAME nexus RUNTIME_OUTPUT_DIRECTORY bin)

include(cmake/NexusPackage.cmake)
if(NOT CMAKE_CROSSCOMPILING)
    include(cmake/NexusBinding.cmake)
endif()

# examples/NAME.c becomes BUILD/examples/NAME, the target examples_NAME; bench/ likewise.
foreach(folder examples bench)
    add_custom_target(nexus_${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_executable(${folder}_${name} ${source})
        nexus_add_kernels(${folder}_${name} ${source})
        target_link_libraries(${folder}_${name} PRIVATE nexus)
        set_target_properties(${folder}_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
        add_dependencies(nexus_${folder} ${folder}_${name})
    endforeach()
endforeach()

if(NEXUS_TESTS)
    # So that clang-tidy covers the example plugin, which is built as a package of its own.
    add_library(rangefinder OBJECT EXCLUDE_FROM_ALL examples/rangefinder/src/rangefinder.c)
    target_include_directories(rangefinder PRIVATE include)

    add_executable(resume EXCLUDE_FROM_ALL tests/c/resume.c) # for tests/emulated.py
    target_link_libraries(resume PRIVATE nexus)

    enable_testing()
    add_test(NAME example_fly_batch COMMAND examples_fly_batch)
    add_test(NAME example_own_task COMMAND examples_own_task)
    nexus_find_library(cmocka PACKAGE cmocka HEADER cmocka.h)
    file(GLOB sources CONFIGURE_DEPENDS tests/c/test_*.c)
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_executable(${name} ${source})
        nexus_add_kernels(${name} ${source})
        target_link_libraries(${name} PRIVATE nexus_objects nexus::cmocka)
        target_compile_definitions(${name} PRIVATE NX_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                   NX_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
        # A test holds the library's code, so it sits as deep in the package as the library does.
        set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${NEXUS_PACKAGE_DIR}/tests)
        add_test(NAME ${name} COMMAND ${name})
    endforeach()
    get_directory_property(tests TESTS)
    set_tests_properties(${tests} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
                         ENVIRONMENT "NEXUS_PYTHON=${Python_EXECUTABLE};NEXUS_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
endif()

include(cmake/NexusInstruments.cmake)
