"""The build adds plugin.so, and the USD schema files that it generates from it."""
