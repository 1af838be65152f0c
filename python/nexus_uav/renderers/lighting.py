"""The sun, the sky and the endless ground in Blender, from the `light` of the setup."""

import os
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from pxr import Ar, Usd

from nexus_uav.importer.values import value_of

from .link import Head
from .staging import Reals

GROUND_SIZE = 40_000  # m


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


def gradient(zenith: Reals, horizon: Reals, rows: int = 1024) -> Any:
    heights = np.pi * ((np.arange(rows) + 0.5) / rows - 0.5)
    colours = zenith + (horizon - zenith) * (1 - np.sin(heights).clip(0)[:, None]) ** 4
    image = bpy.data.images.new("sky", 1, rows, float_buffer=True)
    image.pixels = np.c_[colours, np.ones(rows)].ravel().tolist()
    return image


def add_sky(image: Any, radiance: Reals, centre: float) -> None:
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    nodes, links = world.node_tree.nodes, world.node_tree.links
    texture, tint = nodes.new("ShaderNodeTexEnvironment"), nodes.new("ShaderNodeVectorMath")
    texture.image, texture.texture_mapping.rotation.z = image, -centre
    tint.operation, tint.inputs[1].default_value = "MULTIPLY", radiance
    links.new(texture.outputs["Color"], tint.inputs[0])
    links.new(tint.outputs[0], nodes["Background"].inputs["Color"])


def add_lights(scene: Usd.Stage, light: Head) -> None:
    irradiance, zenith = np.array(light["irradiance"]), np.array(light["zenith"])
    if irradiance.any():
        add_sun(irradiance, light["towards_sun"])
    if light["sky"]:
        file = value_of(scene.GetPrimAtPath(light["sky"]), "inputs:texture:file")
        add_sky(read_image(file.resolvedPath), zenith, light["sky_centre"])
    else:
        add_sky(gradient(zenith, np.array(light["horizon"])), np.ones(3), 0)


def add_ground(light: Head) -> None:
    """Once the scene is loaded. It sinks as far as the flat things that lie just under z = 0."""
    if not light["ground"]:
        return
    copies = bpy.context.evaluated_depsgraph_get().object_instances
    tops = [
        max((copy.matrix_world @ Vector(corner)).z for corner in copy.object.bound_box)
        for copy in copies
        if copy.object.type == "MESH"
    ]
    level = min((top - 0.001 for top in tops if -light["ground_skin"] < top < 0.001), default=0)
    bpy.ops.mesh.primitive_plane_add(size=GROUND_SIZE, location=(0, 0, level))
    material = bpy.data.materials.new("ground")
    surface = material.node_tree.nodes["Principled BSDF"]
    surface.inputs["Base Color"].default_value, surface.inputs["IOR"].default_value = (*light["ground_colour"], 1), 1
    bpy.context.object.data.materials.append(material)
