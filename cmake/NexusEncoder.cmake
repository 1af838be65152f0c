# On x86-64 graphs become machine code, which Xbyak encodes. Elsewhere they are interpreted.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    nexus_find_headers(xbyak PACKAGE xbyak HEADER xbyak/xbyak.h)
    target_sources(nexus_objects PRIVATE src/backends/cpu/x86.cpp)
    set_source_files_properties(src/backends/cpu/x86.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-exceptions;-fno-rtti")
    # Xbyak's containers need a few functions of the C++ library. They are linked in, and none is exported.
    target_link_libraries(nexus_objects PUBLIC nexus::xbyak $<IF:$<BOOL:${NEXUS_SYSTEM_LIBRARIES}>,stdc++,-l:libstdc++.a>)
    target_link_options(nexus_objects INTERFACE LINKER:--exclude-libs,libstdc++.a LINKER:--gc-sections -static-libgcc)
    if(NOT NEXUS_SYSTEM_LIBRARIES)
        nexus_fetch(xbyak xbyak_folder)
        install(DIRECTORY ${xbyak_folder}/info/licenses/ DESTINATION nexus_uav/licenses/xbyak)
    endif()
endif()
