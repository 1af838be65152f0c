// ROW(nx_name) for each shipped component of this area.
ROW(nx_ekf)
