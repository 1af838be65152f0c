# The extension module nexus_uav._native. It keeps to the limited API, so one build serves Python 3.11 and later.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'))"
                OUTPUT_VARIABLE python_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
if(NOT EXISTS ${python_headers}/Python.h)
    message(FATAL_ERROR "${python_headers}/Python.h: Python's headers are missing; install python3-dev (Debian, "
                        "Ubuntu) or python3-devel (Fedora), or install a wheel of nexus-uav, which needs none")
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS python/binding/*.c python/binding/*.cpp)
set_source_files_properties(python/binding/vocabulary.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-exceptions;-fno-rtti")
add_library(nexus_binding MODULE ${binding_sources})
nexus_add_kernels(nexus_binding)
target_include_directories(nexus_binding SYSTEM PRIVATE ${python_headers})
target_compile_definitions(nexus_binding PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(nexus_binding PRIVATE nexus nexus_command_objects)
# Python's own symbols come from the interpreter that loads the module.
get_target_property(binding_options nexus_binding LINK_OPTIONS)
list(REMOVE_ITEM binding_options LINKER:--no-undefined)
set_target_properties(nexus_binding PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                                               LIBRARY_OUTPUT_DIRECTORY ${NEXUS_PACKAGE_DIR}
                                               LINK_OPTIONS "${binding_options}"
                                               INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS nexus_binding LIBRARY DESTINATION nexus_uav)
add_dependencies(nexus_package nexus_binding)
