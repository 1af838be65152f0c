# The package nexus_uav, in the build tree and installed. The target nexus_package builds all that is installed.
file(MAKE_DIRECTORY ${NEXUS_PACKAGE_DIR}/schemas/newton)
file(GLOB python_files CONFIGURE_DEPENDS python/nexus_uav/[a-z]* python/nexus_uav/*.py python/nexus_uav/*.pyi)
foreach(path IN LISTS python_files ITEMS ${PROJECT_SOURCE_DIR}/assets ${PROJECT_SOURCE_DIR}/include)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${NEXUS_PACKAGE_DIR}/${name} SYMBOLIC)
endforeach()

nexus_fetch(newton-usd-schemas newton)
file(GLOB newton_license ${newton}/*.dist-info/licenses/*)
file(COPY ${newton}/newton_usd_schemas/plugInfo.json ${newton}/newton_usd_schemas/generatedSchema.usda
          ${newton_license} DESTINATION ${NEXUS_PACKAGE_DIR}/schemas/newton)

add_custom_target(nexus_package ALL DEPENDS nexus)
install(TARGETS nexus LIBRARY DESTINATION nexus_uav/lib)
install(DIRECTORY assets include ${NEXUS_PACKAGE_DIR}/schemas DESTINATION nexus_uav)

add_dependencies(nexus_package nexus_command)

set(plugin ${NEXUS_PACKAGE_DIR}/schemas/nexus)
add_custom_command(OUTPUT ${plugin}/plugInfo.json ${plugin}/generatedSchema.usda
                   COMMAND nexus_command schemas --plugin ${plugin}
                   DEPENDS nexus nexus_command COMMENT "Generating the schema plugin" VERBATIM)
target_sources(nexus_package PRIVATE ${plugin}/plugInfo.json)

# The command is installed twice: among the scripts, and in the package, which is then whole wherever it is copied.
add_custom_command(TARGET nexus_command POST_BUILD VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:nexus_command> ${NEXUS_PACKAGE_DIR}/bin/nexus)
install(TARGETS nexus_command RUNTIME DESTINATION nexus_uav/bin)
set(library_folders ../lib ../nexus_uav/lib)
if(SKBUILD)
    # From the scripts' folder to the packages': in a virtual environment or ~/.local, on Fedora, and on Debian.
    # One wheel serves later Pythons too.
    foreach(minor ${Python_VERSION_MINOR} 20 19 18 17 16 15 14 13 12 11)
        list(APPEND library_folders ../lib/python3.${minor}/site-packages/nexus_uav/lib
                                    ../lib64/python3.${minor}/site-packages/nexus_uav/lib
                                    ../lib/python3.${minor}/dist-packages/nexus_uav/lib)
    endforeach()
    install(TARGETS nexus_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
    install(TARGETS nexus_command RUNTIME DESTINATION bin)
    install(DIRECTORY python/nexus_uav DESTINATION . PATTERN __pycache__ EXCLUDE)
endif()
list(TRANSFORM library_folders PREPEND $ORIGIN/)
set_target_properties(nexus_command PROPERTIES INSTALL_RPATH "${library_folders}" BUILD_WITH_INSTALL_RPATH ON)

# What other projects build against. Each file finds the package from its own place.
include(CMakePackageConfigHelpers)
set(config ${NEXUS_PACKAGE_DIR}/lib/cmake/nexus)
write_basic_package_version_file(${config}/nexusConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/nexusConfig.cmake ${config}/nexusConfig.cmake COPYONLY)
configure_file(cmake/NexusKernels.cmake ${config}/NexusKernels.cmake COPYONLY)
configure_file(cmake/nexus.pc.in ${NEXUS_PACKAGE_DIR}/lib/pkgconfig/nexus.pc @ONLY)
install(DIRECTORY ${NEXUS_PACKAGE_DIR}/lib/cmake ${NEXUS_PACKAGE_DIR}/lib/pkgconfig DESTINATION nexus_uav/lib)
