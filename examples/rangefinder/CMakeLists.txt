cmake_minimum_required(VERSION 3.25)
project(rangefinder LANGUAGES C CXX)

# pip hides installed packages from a build, so ask the command: beside the installing Python, or on the PATH.
get_filename_component(scripts "${Python_EXECUTABLE}" DIRECTORY)
find_program(nexus_command nexus HINTS ${scripts} NO_CACHE REQUIRED)
execute_process(COMMAND ${nexus_command} config --cmake-dir OUTPUT_VARIABLE nexus_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nexus CONFIG REQUIRED)

nexus_add_plugin(plugin src/rangefinder.c DESTINATION rangefinder)
