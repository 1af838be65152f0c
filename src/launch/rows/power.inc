// ROW(nx_name) for each shipped component of this area.
ROW(nx_battery)
ROW(nx_dc_motor)
ROW(nx_torque_motor)
ROW(nx_servo)
ROW(nx_gimbal_controller)
