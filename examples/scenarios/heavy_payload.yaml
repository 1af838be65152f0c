# The vehicle takes on 700 g that PX4 is not told of, carries it out, drops it, and comes home.
vehicle: quad
controller: px4
waypoints: [[0, 0, 8], [20, 0, 8], [0, 0, 8]]
duration: 120 s

events:
  - at: 0 s
    set: {/quad/airframe.physics:mass: 2.06}
  - when: waypoint >= 2
    set: {/quad/airframe.physics:mass: 1.36}

checks:
  no_px4_warning: true
  arrives_within: 50 s
  height_below: 13 m
  tilt_below: 35 deg
  ends_within: 3 m
  lands_softer_than: 1.5 m/s
