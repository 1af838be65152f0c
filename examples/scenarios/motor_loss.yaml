# A hexarotor loses a motor in mid-flight. Nothing tells PX4, which must finish the mission on five.
vehicle: hexa
controller: px4
waypoints: [[0, 0, 10], [40, 0, 10]]
duration: 120 s

events:
  - when: distance > 10 m
    set: {/hexa/Physics/rotor_1_motor.nexus:efficiency: 0}

checks:
  no_crash: true
  tilt_below: 45 deg
  ends_within: 4 m
  lands_softer_than: 2 m/s
