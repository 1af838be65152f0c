"""Outside renderers: their end of the render link, and the one that drives Blender."""
