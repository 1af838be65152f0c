"""The program of the peer `blender`. A run starts it, under any Python that has bpy."""

import sys
import types
from pathlib import Path


def main() -> None:
    # The package's own __init__.py would load the library, which this Python may not fit.
    package = sys.modules["nexus_uav"] = types.ModuleType("nexus_uav")
    package.__path__ = [str(Path(__file__).absolute().parent.parent)]
    from nexus_uav.renderers.link import CannotRenderError, Head, Render, serve

    try:
        import bpy
    except ImportError as error:
        lack = f"{sys.executable}: {error}; pip install bpy==5.0.1, or set NEXUS_BLENDER_REF to a Python with bpy"

        def refuse(_: Head) -> Render:
            raise CannotRenderError(lack)

        return serve(refuse)
    bpy.utils.expose_bundled_modules()  # its own OpenUSD and OpenImageIO
    from nexus_uav.renderers.blender import Blender

    return serve(lambda setup: Blender(setup).render, f"Blender {bpy.app.version_string}")


if __name__ == "__main__":
    main()
