"""The sun, the sky and the endless ground in Blender, by the rules of docs/rendering.md."""

import os
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from pxr import Ar, Usd, UsdGeom

from nexus_uav.importer.values import schemas, value_of

from .staging import Reals

LIVE = Usd.TraverseInstanceProxies()
DEFAULT_SUN, TOWARDS_DEFAULT_SUN = np.pi * np.array([0.9, 0.86, 0.78]), np.array([-0.4545, 0.4545, 0.766])
ZENITH, HORIZON = np.array([0.16, 0.32, 0.72]), np.array([0.6, 0.72, 0.88])
GLARE, DAYLIGHT = 2, 1.2
GROUND_COLOUR, GROUND_SIZE, GROUND_SKIN = (0.15, 0.22, 0.11, 1), 40_000, 0.05


def first(stage: Usd.Stage, *kinds: str) -> Usd.Prim | None:
    found = (prim for prim in stage.Traverse(LIVE) if prim.GetTypeName() in kinds)
    return next((prim for prim in found if UsdGeom.Imageable(prim).ComputeVisibility() != "invisible"), None)


def strength(prim: Usd.Prim | None) -> Reals:
    if not prim:
        return np.zeros(3)
    colour = np.array(value_of(prim, "inputs:color"), float)
    return np.asarray(colour * value_of(prim, "inputs:intensity") * 2 ** value_of(prim, "inputs:exposure"))


def add_sun(irradiance: Reals, towards: Reals) -> None:
    sun = bpy.data.objects.new("sun", bpy.data.lights.new("sun", "SUN"))
    sun.data.energy, sun.data.color = irradiance.max(), irradiance / irradiance.max()
    sun.rotation_euler = Vector(towards).to_track_quat("Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(sun)


def read_image(path: str) -> Any:
    """Through OpenUSD, as it may lie in a .usdz."""
    asset, copy = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(path)), os.path.abspath("sky")
    with open(copy, "wb") as file:
        file.write(asset.Read(asset.GetSize(), 0))
    image = bpy.data.images.load(copy)
    image.pack()
    os.remove(copy)
    return image


def heights(rows: int) -> Reals:
    """The angle over the horizon of each row of a sky, from the bottom."""
    return np.asarray(np.pi * ((np.arange(rows) + 0.5) / rows - 0.5))


def column_of(colours: Reals) -> Any:
    image = bpy.data.images.new("sky", 1, len(colours), float_buffer=True)
    image.pixels = np.c_[colours, np.ones(len(colours))].ravel().tolist()
    return image


def sky_image(dome: Usd.Prim | None) -> Any:
    if not dome:
        haze = (1 - np.sin(heights(1024)).clip(0)[:, None]) ** 4
        return column_of(ZENITH + (HORIZON - ZENITH) * haze)
    file = value_of(dome, "inputs:texture:file")
    return read_image(file.resolvedPath) if file and file.resolvedPath else column_of(np.ones((1, 3)))


def light_from_above(image: Any) -> Reals:
    """As a share of a white sky's."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    colours = pixels.reshape(image.size[1], image.size[0], -1)[..., :3]
    linear = colours if image.is_float else ((colours + 0.055) / 1.055) ** 2.4
    return np.asarray(np.average(linear.mean(axis=1), 0, np.sin(2 * heights(len(colours))).clip(1e-9)))


def add_sky(image: Any, radiance: Reals, azimuth: float) -> None:
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    nodes, links = world.node_tree.nodes, world.node_tree.links
    texture, tint = nodes.new("ShaderNodeTexEnvironment"), nodes.new("ShaderNodeVectorMath")
    texture.image, texture.texture_mapping.rotation.z = image, np.pi / 2 - azimuth
    tint.operation, tint.inputs[1].default_value = "MULTIPLY", radiance
    links.new(texture.outputs["Color"], tint.inputs[0])
    links.new(tint.outputs[0], nodes["Background"].inputs["Color"])


def light(scene: Usd.Stage, to_world: Reals) -> None:
    def axis(prim: Usd.Prim, index: int) -> Reals:
        return np.asarray(to_world @ np.array(UsdGeom.XformCache().GetLocalToWorldTransform(prim))[index, :3])

    sun, dome = first(scene, "DistantLight"), first(scene, "DomeLight", "DomeLight_1")
    image, irradiance, radiance = sky_image(dome), strength(sun) if sun or dome else DEFAULT_SUN, strength(dome)
    white = irradiance.max() / np.pi + (radiance * light_from_above(image)).max()
    exposure = DAYLIGHT / white if white > GLARE else 1
    if irradiance.any():
        add_sun(irradiance * exposure, axis(sun, 2) if sun else TOWARDS_DEFAULT_SUN)
    if dome:
        add_sky(image, radiance * exposure, np.arctan2(*axis(dome, 0)[1::-1]))
    else:
        add_sky(image, np.ones(3), 0)


def add_ground(scene: Usd.Stage) -> None:
    """Once the scene is loaded. It sinks as far as the flat things that lie just under z = 0."""
    settings = (prim for prim in scene.Traverse(LIVE) if "NexusSceneAPI" in schemas(prim))
    if any(value_of(prim, "nexus:ground") is False for prim in settings):
        return
    copies = bpy.context.evaluated_depsgraph_get().object_instances
    tops = [
        max((copy.matrix_world @ Vector(corner)).z for corner in copy.object.bound_box)
        for copy in copies
        if copy.object.type == "MESH"
    ]
    level = min((top - 0.001 for top in tops if -GROUND_SKIN < top < 0.001), default=0)
    bpy.ops.mesh.primitive_plane_add(size=GROUND_SIZE, location=(0, 0, level))
    material = bpy.data.materials.new("ground")
    surface = material.node_tree.nodes["Principled BSDF"]
    surface.inputs["Base Color"].default_value, surface.inputs["IOR"].default_value = GROUND_COLOUR, 1
    bpy.context.object.data.materials.append(material)
