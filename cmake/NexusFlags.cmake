# How every file of the project is compiled and linked.
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# C++ only overloads operators for the trace, so programs link as C and never load a C++ run-time library.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

add_compile_definitions(_GNU_SOURCE NX_VERSION="${PROJECT_VERSION}")
add_compile_options(-O2 -Wall -Wextra -Wshadow -fno-semantic-interposition)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-fsigned-char) # so that text is read as it is where the tests run
endif()
add_link_options(LINKER:--as-needed)

if(NEXUS_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all)
    add_compile_options(${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
else()
    add_link_options(LINKER:--no-undefined)
endif()
