# The GPS goes silent on the way out. PX4 must notice, and land where it is.
vehicle: quad
controller: px4
waypoints: [[0, 0, 10], [400, 0, 10]]
duration: 120 s

events:
  - when: distance > 20 m
    set: {gps.nexus:silent: 1}

checks:
  px4_failsafe: position
  px4_enters: Land
  no_crash: true
  lands_softer_than: 2 m/s
  distance_below: 150 m
