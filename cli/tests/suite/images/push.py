"""`push.py ARCHIVE ADDRESS`: pushes a saved image as `base:1`, in an index with another platform's.

It logs in as `me`, and prints the index's digest and then the file that holds the layer.
"""

import base64
import gzip
import hashlib
import json
import sys
import tarfile
from pathlib import Path
from urllib.request import Request, urlopen

OCI = "application/vnd.oci.image"
TOP = f"http://{sys.argv[2]}/v2/base"


def send(method, url, body=b"", kind="application/octet-stream"):
    headers = {
        "Content-Type": kind,
        "Authorization": "Basic " + base64.b64encode(b"me:secret").decode(),
    }
    return urlopen(Request(url, body, headers, method=method))


def described(body, kind):
    digest = "sha256:" + hashlib.sha256(body).hexdigest()
    return {"mediaType": f"{OCI}.{kind}", "digest": digest, "size": len(body)}


def blob(body, kind):
    about = described(body, kind)
    place = send("POST", f"{TOP}/blobs/uploads/").headers["Location"]
    send("PUT", f"{place}&digest={about['digest']}", body)
    return about


def manifest(tag, kind, **fields):
    body = json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}", **fields}).encode()
    send("PUT", f"{TOP}/manifests/{tag}", body, f"{OCI}.{kind}")
    return described(body, kind)


def for_platform(config, layers):
    platform = {key: json.loads(config)[key] for key in ("os", "architecture")}
    fields = {"config": blob(config, "config.v1+json"), "layers": layers}
    return manifest(platform["architecture"], "manifest.v1+json", **fields) | {"platform": platform}


with tarfile.open(sys.argv[1]) as archive:
    [image] = json.load(archive.extractfile("manifest.json"))
    own = archive.extractfile(image["Config"]).read()
    packed = gzip.compress(archive.extractfile(image["Layers"][0]).read(), 1)
layer = blob(packed, "layer.v1.tar+gzip")
foreign = for_platform(json.dumps(json.loads(own) | {"architecture": "s390x"}).encode(), [layer])
manifest("foreign", "index.v1+json", manifests=[foreign])
print(manifest("1", "index.v1+json", manifests=[foreign, for_platform(own, [layer])])["digest"])
kept = Path(sys.argv[1]).with_name(layer["digest"].removeprefix("sha256:"))
kept.write_bytes(packed)
print(kept)
