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

if(SKBUILD)
    # From the scripts' folder to the packages', in a virtual environment, on Fedora and on Debian.
    set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
    foreach(packages lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages)
        set_property(TARGET nexus_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/../${packages}/nexus_uav/lib)
    endforeach()
    install(TARGETS nexus_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
    set_property(TARGET nexus_command PROPERTY INSTALL_RPATH $ORIGIN/../nexus_uav/lib)
    install(TARGETS nexus_command RUNTIME DESTINATION bin)
    install(DIRECTORY python/nexus_uav DESTINATION . PATTERN __pycache__ EXCLUDE)
endif()
