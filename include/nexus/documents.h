#include <nexus/launch_file.h>
