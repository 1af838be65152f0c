// ROW(nx_name) for each shipped component of this area.
