# Other people's code and data, pinned in tools/pins.toml.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/pins.toml)

# Downloads and unpacks a pinned package, unless that has been done, and gives its folder.
function(nexus_fetch package folder_variable)
    execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/fetch.py ${package} ${NEXUS_DOWNLOADS}
                    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${folder_variable} ${folder} PARENT_SCOPE)
endfunction()

# Ships a copy of a shared library beside libnexus. A process holds one library of each soname, so the copy gets its
# own: it can then neither stand in for the system's nor be replaced by it. Further arguments are patchelf's.
function(_nexus_bundle name library copy_variable)
    set(soname libnexus-${name}.so)
    set(draft ${PROJECT_BINARY_DIR}/CMakeFiles/${soname})
    cmake_path(GET Python_EXECUTABLE PARENT_PATH scripts)
    find_program(patchelf patchelf HINTS ${scripts} NO_CACHE REQUIRED)
    execute_process(COMMAND ${patchelf} --set-soname ${soname} ${ARGN} --output ${draft} ${library}
                    COMMAND_ERROR_IS_FATAL ANY)
    file(MAKE_DIRECTORY ${NEXUS_PACKAGE_DIR}/lib)
    file(COPY_FILE ${draft} ${NEXUS_PACKAGE_DIR}/lib/${soname} ONLY_IF_DIFFERENT)
    install(PROGRAMS ${NEXUS_PACKAGE_DIR}/lib/${soname} DESTINATION nexus_uav/lib)
    set(${copy_variable} ${NEXUS_PACKAGE_DIR}/lib/${soname} PARENT_SCOPE)
endfunction()

function(_nexus_find_system_headers header folder_variable)
    find_path(system_headers ${header} NO_CACHE)
    if(NOT system_headers)
        message(FATAL_ERROR "${header}: this build takes the system's C libraries, and that one is missing; "
                            "install the packages that docs/building.md lists")
    endif()
    set(${folder_variable} ${system_headers} PARENT_SCOPE)
endfunction()

# nexus_find_library(NAME PACKAGE package HEADER header [BUNDLE | ARCHIVE package]) defines the target nexus::NAME.
# ARCHIVE links that package's static library, and exports none of it. BUNDLE is for a library that has no archive.
function(nexus_find_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "BUNDLE" "PACKAGE;HEADER;ARCHIVE" "")
    add_library(nexus::${name} UNKNOWN IMPORTED)
    if(NEXUS_SYSTEM_LIBRARIES)
        _nexus_find_system_headers(${arg_HEADER} headers)
        find_library(library ${name} NO_CACHE REQUIRED)
    else()
        nexus_fetch(${arg_PACKAGE} folder)
        set(library ${folder}/lib/lib${name}.so)
        set(headers ${folder}/include)
        if(arg_BUNDLE)
            _nexus_bundle(${name} ${library} library)
        elseif(arg_ARCHIVE)
            nexus_fetch(${arg_ARCHIVE} archives)
            set(library ${archives}/lib/lib${name}.a)
            target_link_options(nexus::${name} INTERFACE LINKER:--exclude-libs,lib${name}.a)
        endif()
        if(arg_BUNDLE OR arg_ARCHIVE)
            install(DIRECTORY ${folder}/info/licenses/ DESTINATION nexus_uav/licenses/${arg_PACKAGE})
        endif()
    endif()
    set_target_properties(nexus::${name} PROPERTIES IMPORTED_LOCATION ${library}
                                                    INTERFACE_INCLUDE_DIRECTORIES ${headers})
endfunction()

# nexus_find_headers(NAME PACKAGE package HEADER header) defines nexus::NAME for a library that is loaded at run time.
function(nexus_find_headers name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;HEADER" "")
    if(NEXUS_SYSTEM_LIBRARIES)
        _nexus_find_system_headers(${arg_HEADER} headers)
    else()
        nexus_fetch(${arg_PACKAGE} folder)
        set(headers ${folder}/include)
    endif()
    add_library(nexus::${name} INTERFACE IMPORTED)
    set_target_properties(nexus::${name} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${headers})
endfunction()
