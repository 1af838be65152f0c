# On x86-64 graphs become machine code, which Xbyak encodes. Elsewhere they are interpreted.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    nexus_find_headers(xbyak PACKAGE xbyak HEADER xbyak/xbyak.h)
    target_sources(nexus_objects PRIVATE src/backends/cpu/x86.cpp)
    set_source_files_properties(src/backends/cpu/x86.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fexceptions")
    # Xbyak's containers need the C++ library. Some distributions package the static one apart from the compiler.
    target_link_libraries(nexus_objects PUBLIC nexus::xbyak stdc++)
    target_link_options(nexus_objects INTERFACE LINKER:--gc-sections)
    if(NOT NEXUS_SYSTEM_LIBRARIES)
        nexus_fetch(xbyak xbyak_folder)
        install(DIRECTORY ${xbyak_folder}/info/licenses/ DESTINATION nexus_uav/licenses/xbyak)
    endif()
endif()
