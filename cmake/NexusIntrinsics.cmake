# Parsing <immintrin.h> is most of the compiling of a kernel for AVX2 or AVX-512, so GCC does it once for each.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
    separate_arguments(users_flags UNIX_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}}")
    foreach(backend AVX2 AVX512)
        set(header ${PROJECT_BINARY_DIR}/kernels/intrinsics.${backend}.h)
        set(NEXUS_${backend}_PRECOMPILED ${header}.gch)
        file(CONFIGURE OUTPUT ${header} CONTENT "#include <immintrin.h>\n")
        add_custom_command(OUTPUT ${header}.gch DEPENDS ${header} COMMAND_EXPAND_LISTS VERBATIM
                           COMMAND ${CMAKE_C_COMPILER} ${users_flags} -std=gnu11 -fPIC -D_GNU_SOURCE
                                   ${NEXUS_${backend}_FLAGS} "$<TARGET_PROPERTY:nexus_objects,COMPILE_OPTIONS>"
                                   ${header} -o ${header}.gch)
    endforeach()
endif()
