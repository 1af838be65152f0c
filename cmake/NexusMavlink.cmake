# The target nexus::mavlink: MAVLink 2's common dialect as C headers, which pymavlink generates into the build tree.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import pymavlink; print(pymavlink.__path__[0], pymavlink.__version__, sep=';')"
                OUTPUT_VARIABLE pymavlink OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT pymavlink pymavlink_folder pymavlink_version)
set(mavlink_headers ${PROJECT_BINARY_DIR}/mavlink-${pymavlink_version})

if(NOT EXISTS ${mavlink_headers})
    execute_process(COMMAND ${Python_EXECUTABLE} -m pymavlink.tools.mavgen --lang C --wire-protocol 2.0 --no-validate
                            --output ${mavlink_headers}.new/mavlink ${pymavlink_folder}/dialects/v20/common.xml
                    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    file(RENAME ${mavlink_headers}.new ${mavlink_headers})
endif()

install(FILES ${pymavlink_folder}-${pymavlink_version}.dist-info/licenses/COPYING DESTINATION nexus_uav/licenses/mavlink)

# An imported target's headers count as the system's, which keeps their warnings out of ours.
add_library(nexus::mavlink INTERFACE IMPORTED)
set_target_properties(nexus::mavlink PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${mavlink_headers})
