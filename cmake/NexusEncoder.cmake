# On x86-64 graphs become machine code, which Xbyak encodes. Elsewhere they are interpreted.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    nexus_find_headers(xbyak PACKAGE xbyak HEADER xbyak/xbyak.h)
    target_sources(nexus_objects PRIVATE src/backends/cpu/x86.cpp)
    set_source_files_properties(src/backends/cpu/x86.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fexceptions")
    # Xbyak's containers need the C++ library. Loading the shared one slows every start, but some distributions
    # package the static one apart from the compiler.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE static_cxx
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(IS_ABSOLUTE "${static_cxx}" AND NOT NEXUS_SYSTEM_LIBRARIES AND NOT NEXUS_SANITIZE)
        target_link_libraries(nexus_objects PUBLIC nexus::xbyak ${static_cxx} -static-libgcc)
    else()
        target_link_libraries(nexus_objects PUBLIC nexus::xbyak stdc++)
    endif()
    target_link_options(nexus_objects INTERFACE LINKER:--gc-sections)
    if(NOT NEXUS_SYSTEM_LIBRARIES)
        nexus_fetch(xbyak xbyak_folder)
        install(DIRECTORY ${xbyak_folder}/info/licenses/ DESTINATION nexus_uav/licenses/xbyak)
    endif()
endif()
