# The bundled catalog. docs/catalogs.md gives the format.
vehicles:
  quad: {usd: vehicles/quad.usda}
  hexa: {usd: vehicles/hexa.usda}
scenes:
  empty: {usd: scenes/empty.usda}
  slalom: {usd: scenes/slalom.usda}
