"""glTF 2.0's lists of objects, and the one buffer that they point into."""

import base64
import collections
import json
import struct
import urllib.parse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gntcn_jax.errors import InputError

VERTICES, INDICES = 34962, 34963
MAX_READ_BYTES = 2**30
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_ELEMENTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MAX_BYTES = 2**32 - 1


class Document:
    def __init__(self) -> None:
        self.lists: dict[str, list[Any]] = collections.defaultdict(list)
        self.extensions: dict[str, Any] = {}
        self.asset = {"version": "2.0", "generator": "gntcn"}
        self.buffer = bytearray()

    def add(self, kind: str, **properties: Any) -> int:
        self.lists[kind].append(properties)
        return len(self.lists[kind]) - 1

    def view(self, data: bytes | bytearray, **properties: Any) -> int:
        index = self.add(
            "bufferViews", **properties | {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
        )
        self.buffer += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values: ArrayLike, dtype: str = "<f4", **view: int) -> int:
        array = np.asarray(values, dtype)
        array = array.reshape(len(array), -1)
        return self.add(
            "accessors",
            bufferView=self.view(array.tobytes(), **view),
            componentType=next(code for code, each in _COMPONENTS.items() if each == dtype),
            type=next(name for name, size in _ELEMENTS.items() if size == array.shape[1]),
            count=len(array),
            min=array.min(0).tolist(),
            max=array.max(0).tolist(),
        )

    def bytes_of(self, view: int) -> bytearray:
        fields = self.lists["bufferViews"][view]
        return self.buffer[fields["byteOffset"] : fields["byteOffset"] + fields["byteLength"]]

    def values(self, accessor: int) -> np.ndarray:
        """A row for each element."""
        fields = self.lists["accessors"][accessor]
        dtype, width = np.dtype(_COMPONENTS[fields["componentType"]]), _ELEMENTS[fields["type"]]
        strides = (
            self.lists["bufferViews"][fields["bufferView"]].get("byteStride", width * dtype.itemsize),
            dtype.itemsize,
        )
        array = np.ndarray(
            (fields["count"], width), dtype, self.bytes_of(fields["bufferView"]), fields.get("byteOffset", 0), strides
        )
        return array / np.iinfo(dtype).max if fields.get("normalized") else array

    def write(self, path: Path) -> None:
        content = {
            "asset": self.asset,
            "scene": 0,
            "buffers": [{"byteLength": len(self.buffer)}],
            "extensions": self.extensions,
        }
        text = json.dumps(
            {name: value for name, value in (content | self.lists).items() if value or name == "scene"},
            separators=(",", ":"),
        ).encode()
        text += b" " * (-len(text) % 4)
        if (size := 28 + len(text) + len(self.buffer)) > _MAX_BYTES:
            raise InputError(
                f"{path.name}: would take {size / 2**30:.1f} GiB and glTF's limit is 4; choose fewer tracks"
            )
        with path.open("wb") as file:
            file.write(struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text)
            file.writelines([struct.pack("<I4s", len(self.buffer), b"BIN"), self.buffer])


def read(path: Path) -> Document:
    """A `.glb`, `.vrm` or `.gltf`, with all its buffers and images in the one buffer."""
    data, binary = _bytes(path), b""
    if data[:4] == b"glTF":
        end = 20 + struct.unpack_from("<I", data, 12)[0]
        data, binary = data[20:end], data[end + 8 :]
    elif data.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] != b"{":
        raise InputError("is not glTF or VRM; Blender converts FBX and others to .glb")
    content, document = json.loads(data), Document()
    if compressed := [name for name in content.get("extensionsRequired", ()) if "compression" in name]:
        raise InputError(f"its meshes are packed by {compressed[0]}; export it without compression")
    buffers = [_linked(each["uri"], path) if "uri" in each else binary for each in content.pop("buffers", ())]
    for view in content.pop("bufferViews", ()):
        document.view(
            buffers[view["buffer"]][(start := view.get("byteOffset", 0)) : start + view["byteLength"]], **view
        )
    for image in (each for each in content.get("images", ()) if "uri" in each):
        picture = _linked(image.pop("uri"), path)
        kind = "png" if picture.startswith(b"\x89PNG") else "webp" if picture.startswith(b"RIFF") else "jpeg"
        image |= {"bufferView": document.view(picture), "mimeType": f"image/{kind}"}
    document.lists |= {name: value for name, value in content.items() if isinstance(value, list)}
    document.extensions, document.asset = content.get("extensions", {}), content["asset"]
    return document


def _bytes(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_READ_BYTES:
        raise InputError(f"{path.name} is no file of at most {MAX_READ_BYTES // 2**30} GiB")
    return path.read_bytes()


def _linked(uri: str, owner: Path) -> bytes:
    """What it links to goes into the export, so only its own folder may be read."""
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    path = (owner.parent / urllib.parse.unquote(uri)).resolve()
    if not path.is_relative_to(owner.parent.resolve()):
        raise InputError(f"links to {uri!r:.80}, outside its own folder; export it as one .glb")
    return _bytes(path)
