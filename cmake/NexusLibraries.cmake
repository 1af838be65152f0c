# Other people's code and data, pinned in tools/pins.toml.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/pins.toml)

# Downloads and unpacks a pinned package, unless that has been done, and gives its folder.
function(nexus_fetch package folder_variable)
    execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/fetch.py ${package} ${NEXUS_DOWNLOADS}
                    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${folder_variable} ${folder} PARENT_SCOPE)
endfunction()

# nexus_find_library(NAME PACKAGE package HEADER header [BUNDLE soname]) defines the target nexus::NAME.
# conda-forge has no static archives of these libraries, so BUNDLE ships the shared one beside libnexus.
function(nexus_find_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;HEADER;BUNDLE" "")
    if(NEXUS_SYSTEM_LIBRARIES)
        find_library(library ${name} NO_CACHE REQUIRED)
        find_path(headers ${arg_HEADER} NO_CACHE REQUIRED)
    else()
        nexus_fetch(${arg_PACKAGE} folder)
        set(library ${folder}/lib/lib${name}.so)
        set(headers ${folder}/include)
        if(arg_BUNDLE)
            set(bundled ${NEXUS_PACKAGE_DIR}/lib/${arg_BUNDLE})
            configure_file(${library} ${bundled} COPYONLY)
            install(PROGRAMS ${bundled} DESTINATION nexus_uav/lib)
            install(DIRECTORY ${folder}/info/licenses/ DESTINATION nexus_uav/licenses/${arg_PACKAGE})
        endif()
    endif()
    add_library(nexus::${name} SHARED IMPORTED)
    set_target_properties(nexus::${name} PROPERTIES IMPORTED_LOCATION ${library}
                                                    INTERFACE_INCLUDE_DIRECTORIES ${headers})
endfunction()

# nexus_find_headers(NAME PACKAGE package HEADER header) defines nexus::NAME for a library that is loaded at run time.
function(nexus_find_headers name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;HEADER" "")
    if(NEXUS_SYSTEM_LIBRARIES)
        find_path(headers ${arg_HEADER} NO_CACHE REQUIRED)
    else()
        nexus_fetch(${arg_PACKAGE} folder)
        set(headers ${folder}/include)
    endif()
    add_library(nexus::${name} INTERFACE IMPORTED)
    set_target_properties(nexus::${name} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${headers})
endfunction()
