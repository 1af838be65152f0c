# The C twins of tests/twin_stages.py, as a plugin.
cmake_minimum_required(VERSION 3.25)
project(twins LANGUAGES C CXX)
find_package(nexus CONFIG REQUIRED)
nexus_add_plugin(plugin twins.c)

# Optimising the portable lanes takes most of the build, and no figure is timed on them.
get_target_property(slow plugin SOURCES)
list(FILTER slow INCLUDE REGEX PORTABLE)
set_property(SOURCE ${slow} APPEND PROPERTY COMPILE_OPTIONS -O0)
