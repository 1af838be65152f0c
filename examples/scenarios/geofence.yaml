# A storm blows the vehicle toward its geofence. PX4 must turn back at the fence, and land at home.
vehicle: quad
controller: px4
waypoints: [[0, 0, 10], [28, 0, 10]]
duration: 120 s

px4_params:
  GF_MAX_HOR_DIST: 30
  GF_ACTION: 3 # return
  RTL_RETURN_ALT: 10

events:
  - when: distance > 22 m
    set: {scene.nexus:wind: [22, 0, 0]}
  - when: distance > 33 m
    set: {scene.nexus:wind: [3, 0, 0]}

checks:
  px4_failsafe: geofence
  px4_enters: RTL
  distance_below: 45 m
  ends_within: {distance: 3 m, of: [0, 0]}
  lands_softer_than: 1.5 m/s
