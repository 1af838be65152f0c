"""`nexus fit`: a vehicle's attributes from a logged flight. See docs/fit.md."""
