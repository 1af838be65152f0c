# The bundled catalog. docs/catalogs.md gives the format.
vehicles:
  quad: {usd: vehicles/quad.usda}
  hexa: {usd: vehicles/hexa.usda}
  quad_fpv: {base: quad, layers: [vehicles/quad_fpv.usda]}
scenes:
  empty: {usd: scenes/empty.usda}
  slalom: {usd: scenes/slalom.usda}
  powerline: {usd: scenes/powerline.usda, start: [14.5, 24.0, 0.06]}
