# Embree, which only a run with a camera or a lidar loads, as BLASFEO is; and the renderer's packets.
if(NEXUS_SYSTEM_LIBRARIES)
    find_library(embree_library embree4 NO_CACHE)
    if(embree_library)
        file(REAL_PATH ${embree_library} embree_library)
        _nexus_find_system_headers(embree4/rtcore.h embree_headers)
    else()
        message(STATUS "No Embree 4: this build refuses the built-in renderer")
        nexus_fetch(embree embree_folder)
        set(embree_headers ${embree_folder}/include)
        set(embree_library "")
    endif()
else()
    nexus_fetch(embree embree_folder)
    nexus_fetch(tbb tbb_folder)
    _nexus_bundle(tbb ${tbb_folder}/lib/libtbb.so.12 tbb_copy)
    _nexus_bundle(embree ${embree_folder}/lib/libembree4.so embree_copy --replace-needed libtbb.so.12 libnexus-tbb.so)
    install(DIRECTORY ${embree_folder}/info/licenses/ DESTINATION nexus_uav/licenses/embree)
    install(FILES ${embree_folder}/share/doc/embree4/third-party-programs.txt DESTINATION nexus_uav/licenses/embree)
    install(DIRECTORY ${tbb_folder}/info/licenses/ DESTINATION nexus_uav/licenses/tbb)
    cmake_path(RELATIVE_PATH embree_copy BASE_DIRECTORY ${NEXUS_PACKAGE_DIR} OUTPUT_VARIABLE embree_library)
    set(embree_headers ${embree_folder}/include)
endif()

# Pictures need not have the same bits everywhere, so products and sums may fuse. Records are fetched as plain words.
set(packets ${PROJECT_SOURCE_DIR}/src/render/packets.inc)
set(packet_flags -isystem${embree_headers} -ffp-contract=fast -fno-strict-aliasing)
_nexus_add_backend(nexus_objects ${packets} PORTABLE c ${packet_flags} -O1)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    _nexus_add_backend(nexus_objects ${packets} AVX2 cpp ${packet_flags} ${NEXUS_AVX2_FLAGS} -mtune=icelake-server
                       -fno-exceptions -fno-rtti)
    _nexus_add_backend(nexus_objects ${packets} AVX512 c ${packet_flags} ${NEXUS_AVX512_FLAGS}
                       -mtune=icelake-server -mprefer-vector-width=512)
endif()

# On these files alone, so that nothing else depends on it.
file(GLOB embree_users CONFIGURE_DEPENDS src/render/*.c)
set_source_files_properties(${embree_users} PROPERTIES COMPILE_OPTIONS -isystem${embree_headers}
                                                       COMPILE_DEFINITIONS NX_EMBREE="${embree_library}")

# The compiler does not report what the assembler takes in.
file(GLOB_RECURSE trace_files CONFIGURE_DEPENDS src/render/*.inc)
set_source_files_properties(src/render/cuda_source.c PROPERTIES OBJECT_DEPENDS "${trace_files}")
