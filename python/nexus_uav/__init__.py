"""A drone flight-stack simulator. This package holds its library, headers, assets and USD importer."""
