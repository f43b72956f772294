"""A package's bill of materials, in SPDX 2.3."""

import os
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from rocforge import __version__

_LLVM_LICENCE = "Apache-2.0 WITH LLVM-exception"


def document(name: str, sha256: str, manifest: Mapping[str, Any]) -> dict[str, object]:
    packages: list[dict[str, object]] = []
    relationships: list[dict[str, str]] = []

    def add(name: str, version: str, sha256: str = "", **more: object) -> str:
        identifier = f"SPDXRef-{len(packages)}-{re.sub('[^A-Za-z0-9.]+', '-', name)}"
        checksum = {"checksums": [{"algorithm": "SHA256", "checksumValue": sha256}]}
        packages.append(
            {
                "SPDXID": identifier,
                "name": name,
                **({"versionInfo": version} if version else {}),
                "downloadLocation": "NOASSERTION",
                "filesAnalyzed": False,
                **(checksum if sha256 else {}),
                **more,
            }
        )
        return identifier

    def add_debian(name: str, version: str, sha256: str) -> str:
        purl = f"pkg:deb/debian/{quote(name)}@{quote(version, safe=':')}?arch=amd64"
        reference = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl"}
        references = [reference | {"referenceLocator": purl}]
        return add(name, version, sha256, supplier="Organization: Debian", externalRefs=references)

    def relate(one: str, relation: str, other: str) -> None:
        relationships.append(
            {"spdxElementId": one, "relationshipType": relation, "relatedSpdxElement": other}
        )

    toolchain = add(name, manifest["llvm"], sha256, primaryPackagePurpose="ARCHIVE")
    relate("SPDXRef-DOCUMENT", "DESCRIBES", toolchain)
    identity = f"known by the hash or commit {manifest['inputs']['source']}"
    source = add(
        "llvm-project", manifest["llvm"], sourceInfo=identity, licenseDeclared=_LLVM_LICENCE
    )
    relate(toolchain, "GENERATED_FROM", source)
    for patch in manifest["patches"]:
        if patch["status"] == "applies":
            relate(add(patch["name"], "", patch["sha256"]), "PATCH_APPLIED", source)
    for package in manifest.get("base", {}).get("packages", []):
        relate(toolchain, "CONTAINS", add_debian(**package))
    if built := manifest.get("from_source"):
        compiler = add("compiler", "", comment=built["compiler"])
        relate(compiler, "BUILD_TOOL_OF", toolchain)
        for package in built.get("shipped_packages", []):
            relate(toolchain, "CONTAINS", add_debian(**package))

    hip = manifest["rocm"]["hip"] or []
    if isinstance(hip, dict):
        relate(toolchain, "DYNAMIC_LINK", add("libamdhip64", "", hip["sha256"]))
    else:
        for line in hip:
            relate(add_debian(*line.split()), "BUILD_DEPENDENCY_OF", toolchain)
    for library, digest in manifest["rocm"]["device_libraries"].items():
        relate(toolchain, "CONTAINS", add(library, "", digest))

    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": name,
        "documentNamespace": f"https://spdx.org/spdxdocs/{quote(name)}-{sha256}",
        "creationInfo": {"created": _created(), "creators": [f"Tool: rocforge-{__version__}"]},
        "packages": packages,
        "relationships": relationships,
    }


def _created() -> str:
    """Never the clock's time, which would make each document differ."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    seconds = int(epoch) if re.fullmatch("[0-9]{1,10}", epoch) else 0
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
