"""Renders colour and depth with Cycles."""

import os
from typing import Any, ClassVar

import bpy
import numpy as np
import OpenImageIO
from mathutils import Matrix
from numpy.typing import ArrayLike
from pxr import Usd, UsdGeom

from nexus_uav.importer.errors import Refusal

from . import lighting, staging
from .lens import Image, Pinhole
from .link import CannotRenderError, Head, Request, matrix

OPTIONS = {"samples": (32, 1, 65536), "denoise": (1, 0, 1), "bounces": (6, 0, 64)}  # the default, least and most
LENS_TO_CAMERA = np.diag([1.0, -1, -1, 1])
PICTURE = "frame.exr"


def read_options(texts: list[str]) -> dict[str, int]:
    options = {name: default for name, (default, _, _) in OPTIONS.items()}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if name not in OPTIONS or not value.isdecimal() or not OPTIONS[name][1] <= int(value) <= OPTIONS[name][2]:
            known = ", ".join(f"{name}={least}..{most}" for name, (_, least, most) in OPTIONS.items())
            raise CannotRenderError(f'nexus:options holds "{text}"; give any of {known}')
        options[name] = int(value)
    return options


def check_sensor(sensor: Head) -> None:
    if sensor["signal"] != "camera":
        raise CannotRenderError(f"{sensor['prim']}: it is no colour camera; leave it out of nexus:sensors")
    if any(form["name"] == "labels" for form in sensor["channels"]):
        raise CannotRenderError(
            f"{sensor['prim']}: Cycles gives no labels; take them from a second camera at its place"
        )


def affine(rows: ArrayLike) -> Any:
    return Matrix(np.vstack([np.asarray(rows)[:3], (0, 0, 0, 1)]).tolist())


def add_object(name: str, data: Any = None) -> Any:
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    return made


def hang(child: Any, parent: Any, transform: Any) -> None:
    """An object's own transform could hold no shear."""
    child.parent, child.matrix_parent_inverse, child.matrix_basis = parent, transform, Matrix()


class Imported(bpy.types.USDHook):  # type: ignore[misc]
    bl_idname, bl_label = "nexus", "nexus"
    objects: ClassVar[dict[str, Any]] = {}  # of the last import, by their prims' paths

    @staticmethod
    def on_import(context: Any) -> bool:
        made = context.get_prim_map().items()
        Imported.objects = {str(path): one for path, ones in made for one in ones if isinstance(one, bpy.types.Object)}
        return True


def tint_instances(cloud: Any, prim: Usd.Prim) -> None:
    """Blender's importer leaves an instancer's primvars out."""
    if found := staging.find_colour(prim):
        colours = np.ones((len(cloud.points), 4), np.float32)
        colours[:, :3] = found.ComputeFlattened() or staging.PLAIN_COLOUR
        cloud.attributes.new("displayColor", "FLOAT_COLOR", "POINT").data.foreach_set("color", colours.ravel())


def load(stage: Usd.Stage, name: str, holder: Any) -> dict[str, Any]:
    path = os.path.abspath(f"{name}.usdc")
    staging.write_for_blender(stage, path)
    bpy.ops.wm.usd_import(
        filepath=path, import_cameras=False, import_lights=False, merge_parent_xform=False, property_import_mode="NONE"
    )
    os.remove(path)
    for where, made in Imported.objects.items():
        prim = stage.GetPrimAtPath(where)
        if made.type == "MESH" and prim and staging.is_faceted(prim):
            made.data.shade_flat()
        if made.type == "POINTCLOUD" and prim:
            tint_instances(made.data, prim)
        is_placed = bpy.context.scene.collection in made.users_collection  # and not a prototype
        if prim and prim.IsA(UsdGeom.Xformable) and (made.parent or is_placed):
            alone = UsdGeom.Xformable(prim).GetResetXformStack() or not made.parent
            own = np.transpose(UsdGeom.Xformable(prim).GetLocalTransformation())
            hang(made, holder if alone and is_placed else made.parent, affine(own))
        elif is_placed and not made.parent:
            made.parent = holder
    return Imported.objects


def coloured_by(source: str) -> Any:
    material = bpy.data.materials.new("displayColor")
    surface, colour = material.node_tree.nodes["Principled BSDF"], material.node_tree.nodes.new("ShaderNodeAttribute")
    colour.attribute_type, colour.attribute_name, surface.inputs["IOR"].default_value = source, "displayColor", 1.2
    material.node_tree.links.new(colour.outputs["Color"], surface.inputs["Base Color"])
    return material


def colour_the_bare() -> None:
    own, instancers = coloured_by("GEOMETRY"), coloured_by("INSTANCER")
    for mesh in bpy.data.meshes:
        if not mesh.materials:
            mesh.materials.append(own if "displayColor" in mesh.attributes else instancers)


def to_srgb(linear: Image) -> ArrayLike:
    linear = np.clip(np.nan_to_num(linear), 0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * encoded))


def read_picture() -> dict[str, Image]:
    """Each channel by the end of its name, such as Combined.R."""
    file, part = OpenImageIO.ImageInput.open(PICTURE), 0
    channels: dict[str, Image] = {}
    while file.seek_subimage(part, 0):
        planes = np.moveaxis(file.read_image(part, 0, 0, file.spec().nchannels, "float"), -1, 0)
        channels |= {
            name.partition(".")[2]: plane for name, plane in zip(file.spec().channelnames, planes, strict=True)
        }
        part += 1
    file.close()
    os.remove(PICTURE)
    return channels


class Blender:
    def __init__(self, setup: Head) -> None:
        options = read_options(setup["options"])
        for sensor in setup["sensors"]:
            check_sensor(sensor)
        self._pinholes = {sensor["prim"]: Pinhole(sensor) for sensor in setup["sensors"]}
        try:
            vehicle, scene = staging.compose(setup["vehicle"], setup["scene"], setup["layers"])
        except Refusal as refusal:
            raise CannotRenderError(str(refusal)) from None
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.utils.register_class(Imported)
        self._set_up(options)
        world = add_object("world")
        hang(world, add_object("origin"), affine(setup["scene_to_world"]))
        lighting.add_lights(scene, setup["light"])
        load(scene, "scene", world)
        lighting.add_ground(setup["light"])
        self._bodies = self._load_vehicle(vehicle, setup["bodies"])
        colour_the_bare()

    def _set_up(self, options: dict[str, int]) -> None:
        scene = self._scene = bpy.context.scene
        scene.camera = add_object("camera", bpy.data.cameras.new("camera"))
        scene.camera.data.sensor_fit = "HORIZONTAL"
        scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
        scene.render.image_settings.media_type = "MULTI_LAYER_IMAGE"
        scene.render.image_settings.exr_codec, scene.render.filepath = "NONE", os.path.abspath(PICTURE)
        scene.cycles.samples, scene.cycles.max_bounces = options["samples"], options["bounces"]
        scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = bool(options["denoise"]), False
        bpy.context.view_layer.use_pass_z = True

    @staticmethod
    def _load_vehicle(stage: Usd.Stage, bodies: list[Head]) -> list[Any]:
        """Gives what to place for each body. A shape on no body is not drawn."""
        unplaced = add_object("unplaced")
        objects, holders = load(stage, "vehicle", unplaced), [add_object("body") for _ in bodies]
        for body, holder in zip(bodies, holders, strict=True):
            if made := objects.get(body["prim"]):
                authored = UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(body["prim"]))
                hang(made, holder, affine(np.array(body["stage_to_body"]) @ np.transpose(authored)))
        for made in unplaced.children_recursive:
            made.hide_render = True
        return holders

    def _aim(self, sensor: Head, pinhole: Pinhole) -> None:
        camera, render, width = self._scene.camera.data, self._scene.render, pinhole.width
        render.resolution_x, render.resolution_y, render.resolution_percentage = width, pinhole.height, 100
        camera.lens = camera.sensor_width * pinhole.focal / width
        camera.shift_x = ((width - 1) / 2 - pinhole.centre.real) / width
        camera.shift_y = (pinhole.centre.imag - (pinhole.height - 1) / 2) / width
        camera.clip_start, camera.clip_end = sensor["near"], min(sensor["far"], 1e8)
        self._scene.cycles.filter_width = 1.5 if sensor["smooth_edges"] else 0.01
        for light in bpy.data.lights:
            light.use_shadow = sensor["shadows"]

    def render(self, request: Request) -> dict[str, ArrayLike]:
        pinhole, (lens, *bodies) = self._pinholes[request.sensor["prim"]], request.placings[0]
        self._aim(request.sensor, pinhole)
        self._scene.camera.matrix_basis = affine(matrix(lens) @ LENS_TO_CAMERA)
        for holder, placing in zip(self._bodies, bodies, strict=True):
            holder.matrix_basis = affine(matrix(placing))
        bpy.ops.render.render(write_still=True)
        planes = read_picture()
        colour, depth = np.dstack([planes[f"Combined.{each}"] for each in "RGB"]), pinhole.nearest(planes["Depth.Z"])
        return {"pixels": to_srgb(pinhole.blended(colour)), "depth": np.where(depth < 1e9, depth, np.inf)}
