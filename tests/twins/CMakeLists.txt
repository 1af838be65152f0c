# The C twins of tests/twin_stages.py, as a plugin.
cmake_minimum_required(VERSION 3.25)
project(twins LANGUAGES C CXX)
find_package(nexus CONFIG REQUIRED)
nexus_add_plugin(plugin twins.c)
