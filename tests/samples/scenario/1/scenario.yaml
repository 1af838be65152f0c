model: quad.nxmodel
controller: pid
start: [0, 0, 2]
duration: 0.1
vary:
  battery.nexus:charge: {range: [0.3, 1]}
checks:
  battery_above: 0.5
