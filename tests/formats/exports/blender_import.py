"""Runs inside Blender: imports files, and writes where each armature's bones are.

blender --background --factory-startup --python blender_import.py -- OUT.json FRAMES FILE...
"""

import json
import sys
from pathlib import Path

import bpy
from io_anim_bvh import import_bvh

# Blender 3.4 opens every BVH in mode "rU", which Python 3.11 (Debian 12's) rejects. Plain "r" means the same.
import_bvh.open = lambda file, mode: Path(file).open(mode.replace("U", ""))  # noqa: SIM115

out, frames, *files = sys.argv[sys.argv.index("--") + 1 :]
scene = bpy.context.scene
scene.render.fps = 30
found = {}
for file in files:
    before = set(scene.objects)
    if file.endswith(".bvh"):
        bpy.ops.import_anim.bvh(filepath=file)
    else:
        bpy.ops.import_scene.gltf(filepath=file, import_shading="FLAT")  # the default fails in Debian 12
    for armature in (each for each in set(scene.objects) - before if each.type == "ARMATURE"):
        world = armature.matrix_world
        record = {"frames": []}
        for frame in range(int(frames)):
            scene.frame_set(frame + file.endswith(".bvh"))  # Blender starts a BVH at frame 1 and a glTF at 0
            record["frames"].append({bone.name: list(world @ bone.head) for bone in armature.pose.bones})
            if world.determinant():  # someone who is not there has no size
                record["rest"] = {bone.name: list(world @ bone.head_local) for bone in armature.data.bones}
        found[armature.name] = record
Path(out).write_text(json.dumps(found))
