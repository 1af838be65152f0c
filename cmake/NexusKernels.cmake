# Functions run in their caller's scope, which may be another folder's.
set(NEXUS_AVX2_FLAGS -mavx2 -mfma CACHE INTERNAL "")
set(NEXUS_AVX512_FLAGS -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma CACHE INTERNAL "")

# nexus_add_kernels(TARGET SOURCE...)
#
# Each SOURCE is a C file that TARGET already compiles: that copy is the scalar backend's, and holds the host code.
# Those that define a kernel are compiled into TARGET once more for every other backend. All of TARGET gets the
# floating-point flags on which the same bits everywhere depend.
function(nexus_add_kernels target)
    # In this order: clang's -fno-fast-math resets the other two.
    target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off -fno-math-errno -Wno-psabi)
    # GCC 12's vectorisers drop the rounding of (double)(float)x. Only the portable lanes need them, and have no doubles.
    target_compile_options(${target} PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-vectorize>)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
    foreach(source IN LISTS ARGN)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        # An edit may add the file's first kernel or remove its last.
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
        file(STRINGS ${source} kernels REGEX "NX_KERNEL\\(" LIMIT_COUNT 1)
        if(NOT kernels)
            continue()
        endif()
        if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
            _nexus_add_backend(${target} ${source} FMA c ${NEXUS_AVX2_FLAGS})
            _nexus_add_backend(${target} ${source} AVX2 c ${NEXUS_AVX2_FLAGS})
            _nexus_add_backend(${target} ${source} AVX512 c ${NEXUS_AVX512_FLAGS})
        endif()
        _nexus_add_backend(${target} ${source} PORTABLE c -ftree-vectorize)
        # A trace runs once, and optimising it would take a third of the build.
        _nexus_add_backend(${target} ${source} TRACE cpp -O0 -fno-exceptions -fno-rtti -fno-threadsafe-statics)
    endforeach()
endfunction()

# CMake gives a file one language and one set of flags, so each backend gets a file that includes the source.
function(_nexus_add_backend target source backend extension)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER ${name} name)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/kernels/${name}.${backend}.${extension})
    set(precompiled "")
    if("${ARGN}" STREQUAL "${NEXUS_${backend}_FLAGS}")
        set(precompiled "${NEXUS_${backend}_PRECOMPILED}")
    endif()
    string(REGEX REPLACE "(.+)\\.gch$" "#include \"\\1\"\n" prelude "${precompiled}")
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "@prelude@#include \"@source@\"\n" @ONLY)
    target_sources(${target} PRIVATE ${wrapper})
    # Kernels also run on the caller's thread, whose stack may be small. Sanitizers pad every frame.
    if(NOT NEXUS_SANITIZE)
        list(APPEND ARGN -Wframe-larger-than=131072)
    endif()
    set_source_files_properties(${wrapper} TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS "${precompiled}"
                                COMPILE_DEFINITIONS NX_BACKEND_${backend} COMPILE_OPTIONS "${ARGN}")
endfunction()
