# The battery runs low on the way out. PX4 must turn back, and land at home with charge to spare.
vehicle: quad
controller: px4
waypoints: [[0, 0, 10], [400, 0, 10]]
duration: 180 s

set:
  battery.nexus:charge: 0.23

px4_params:
  BAT_LOW_THR: 0.22
  BAT_CRIT_THR: 0.2
  COM_LOW_BAT_ACT: 3 # return at the critical level
  RTL_RETURN_ALT: 10

checks:
  px4_failsafe: battery
  px4_enters: RTL
  ends_within: {distance: 3 m, of: [0, 0]}
  lands_softer_than: 1.5 m/s
  battery_above: 12%
