"""Runs inside Blender: imports a glTF, and saves its skinned vertices, its bones and its camera in every frame.

blender --background --factory-startup --python blender_skin.py -- OUT.npz FILE FPS FRAMES
"""

import sys

import bpy
import numpy as np

out, file, fps, frames = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.fps = round(float(fps))
scene.render.fps_base = scene.render.fps / float(fps)
bpy.ops.import_scene.gltf(filepath=file, import_shading="FLAT")  # the default fails in Debian 12
bones = [(each, bone) for each in scene.objects if each.type == "ARMATURE" for bone in each.pose.bones]


def in_world(mesh):
    mesh = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    places, world = np.empty(3 * len(mesh.data.vertices), np.float32), np.array(mesh.matrix_world, np.float32)
    mesh.data.vertices.foreach_get("co", places)
    return places.reshape(-1, 3) @ world[:3, :3].T + world[:3, 3]


found = {"vertices": [], "bones": [], "cameras": []}
for frame in range(int(frames)):
    scene.frame_set(frame)
    found["vertices"].append(np.concatenate([in_world(each) for each in scene.objects if each.type == "MESH"]))
    found["bones"].append([np.array(armature.matrix_world @ bone.matrix) for armature, bone in bones])
    found["cameras"].append([np.array(each.matrix_world) for each in scene.objects if each.type == "CAMERA"])
np.savez(out, names=[bone.name for _, bone in bones], **found)
