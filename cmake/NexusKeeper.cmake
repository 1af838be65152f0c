# nx-keeper, the program that clears up after a killed run (src/peers/keeper.h). It sits beside the library.
add_executable(nexus_keeper ${keeper_sources} src/peers/container/engine.c src/system/http.c src/core/arena.c
                            src/core/error.c)
target_include_directories(nexus_keeper PRIVATE include src)
target_link_libraries(nexus_keeper PRIVATE nexus::jansson nexus::curl dl)
set_target_properties(nexus_keeper PROPERTIES OUTPUT_NAME nx-keeper RUNTIME_OUTPUT_DIRECTORY ${NEXUS_PACKAGE_DIR}/lib
                                              INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(nexus_objects nexus_keeper)
install(TARGETS nexus_keeper RUNTIME DESTINATION nexus_uav/lib)
