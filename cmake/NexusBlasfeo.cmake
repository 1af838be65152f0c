# BLASFEO, which only a run with the controller nmpc loads. The system's is found by its path, and our copy by the
# package's folder.
if(NEXUS_SYSTEM_LIBRARIES)
    find_library(blasfeo_library blasfeo NO_CACHE)
endif()
if(blasfeo_library)
    if(NOT blasfeo_library MATCHES "\\.so$")
        message(FATAL_ERROR "${blasfeo_library}: it is loaded at run time; build BLASFEO with BUILD_SHARED_LIBS=ON")
    endif()
    file(REAL_PATH ${blasfeo_library} blasfeo_library)
    cmake_path(GET blasfeo_library PARENT_PATH blasfeo_folder)
    find_path(blasfeo_headers blasfeo.h HINTS ${blasfeo_folder}/../include NO_CACHE REQUIRED)
elseif(NEXUS_SYSTEM_LIBRARIES)
    message(STATUS "No BLASFEO: this build refuses the controller nmpc")
    nexus_fetch(libblasfeo blasfeo_folder)
    set(blasfeo_headers ${blasfeo_folder}/include)
    set(blasfeo_library "")
else()
    nexus_fetch(libblasfeo blasfeo_folder)
    _nexus_bundle(blasfeo ${blasfeo_folder}/lib/libblasfeo.so blasfeo_copy)
    install(DIRECTORY ${blasfeo_folder}/info/licenses/ DESTINATION nexus_uav/licenses/blasfeo)
    cmake_path(RELATIVE_PATH blasfeo_copy BASE_DIRECTORY ${NEXUS_PACKAGE_DIR} OUTPUT_VARIABLE blasfeo_library)
    set(blasfeo_headers ${blasfeo_folder}/include)
endif()

# On these files alone, so that nothing else depends on it.
file(GLOB blasfeo_users CONFIGURE_DEPENDS src/components/controller/nmpc*.c)
set_source_files_properties(${blasfeo_users} PROPERTIES COMPILE_OPTIONS "-isystem;${blasfeo_headers}"
                                                        COMPILE_DEFINITIONS NX_BLASFEO="${blasfeo_library}")
