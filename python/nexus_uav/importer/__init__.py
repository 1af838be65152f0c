"""Flattens a vehicle and a scene, with their layers, into a model file. See docs/model-file.md."""
