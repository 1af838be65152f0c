# A 20 s inspection round in rough weather, with ten attributes that vary. It needs no PX4.
# `nexus test` flies 16 draws. `nexus sweep` flies as many as you like, and finds the few that fail.
vehicle: quad
controller: pid
waypoints: [[0, 0, 4], [16, 0, 4], [16, 10, 4]]
duration: 20 s

set:
  scene.nexus:gustPeriod: 7
  mission.nexus:finalHold: 20 # it hovers at the last waypoint until the end

vary:
  scene.nexus:wind: {normal: [0, [3, 3, 0]]}
  scene.nexus:gust: {range: [[-6, -6, -1], [6, 6, 1]]}
  scene.nexus:gustStart: {range: [0, 7]}
  scene.nexus:turbulence: {log_uniform: [0.1, 1]}
  scene.nexus:temperature: {range: [-10, 40]}
  /quad/airframe.physics:mass: {range: [1.2, 1.9]}
  /quad/airframe.physics:centerOfMass: {normal: [0, [0.005, 0.005, 0]]}
  /quad/Physics/rotor_1_motor.nexus:efficiency: {range: [0.85, 1]}
  battery.nexus:charge: {range: [0.4, 1]}
  battery.nexus:internalResistance: {choice: [0.018, 0.03, 0.045]}

checks:
  no_crash: true
  arrives_within: 18 s
  ends_within: 1 m
  stays_inside: {min: [-3, -3, -2], max: [19, 13, 6]}
  tilt_below: 50 deg
  battery_above: 30%
