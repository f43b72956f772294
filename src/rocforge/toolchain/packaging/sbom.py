"""A package's bill of materials, in SPDX 2.3."""

import os
import re
import time
from urllib.parse import quote

from rocforge.bases.manifest import Manifest, RocmSection, UsersHip
from rocforge.core.version import __version__
from rocforge.toolchain.source import portable

_LLVM_LICENCE = "Apache-2.0 WITH LLVM-exception"
_DEVICE_LIBRARIES_LICENCE = "NCSA AND SunPro"


def document(name: str, sha256: str, manifest: Manifest) -> dict[str, object]:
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

    def add_debian(name: str, version: str, sha256: str, **more: object) -> str:
        purl = f"pkg:deb/debian/{quote(name)}@{quote(version, safe=':')}?arch=amd64"
        reference = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl"}
        references = [reference | {"referenceLocator": purl}]
        supplier = "Organization: Debian"
        return add(name, version, sha256, supplier=supplier, externalRefs=references, **more)

    def relate(one: str, relation: str, other: str) -> None:
        relationships.append(
            {"spdxElementId": one, "relationshipType": relation, "relatedSpdxElement": other}
        )

    toolchain = add(name, manifest.llvm, sha256, primaryPackagePurpose="ARCHIVE")
    relate("SPDXRef-DOCUMENT", "DESCRIBES", toolchain)
    known_by = (manifest.inputs or {})["source"] or (manifest.prefix and manifest.prefix.commit)
    identity = f"known by the hash or commit {known_by}" if known_by else "unknown"
    source = add("llvm-project", manifest.llvm, sourceInfo=identity, licenseDeclared=_LLVM_LICENCE)
    relate(toolchain, "GENERATED_FROM", source)
    for patch in manifest.patches or ():
        if patch.status == "applies":
            relate(add(patch.name, "", patch.sha256), "PATCH_APPLIED", source)
    if prefix := manifest.prefix:
        about = f"a prebuilt prefix, known by the digest {prefix.identity}"
        relate(toolchain, "CONTAINS", add("base", manifest.llvm, comment=about))
    shipped = list(manifest.base.packages) if manifest.base else []
    if built := manifest.from_source:
        relate(add("compiler", "", comment=built.compiler), "BUILD_TOOL_OF", toolchain)
        shipped += built.shipped_packages
        for part in portable.parts() if portable.entry().key in built.compiler else ():
            version = part.file.rsplit("-", 2)[1]
            added = add(part.name, version, part.sha256, supplier="Organization: conda-forge")
            relate(toolchain, "CONTAINS", added)
    for package in shipped:
        relate(toolchain, "CONTAINS", add_debian(package.name, package.version, package.sha256))
    rocm = manifest.rocm or RocmSection()
    if isinstance(rocm.hip, UsersHip):
        relate(toolchain, "DYNAMIC_LINK", add("libamdhip64", "", rocm.hip.sha256))
    else:
        for line in rocm.hip or ():
            relate(add_debian(*line.split()), "BUILD_DEPENDENCY_OF", toolchain)
    if debians := rocm.device_libraries_package:
        named = debians.name, debians.version, debians.sha256
        relate(toolchain, "CONTAINS", add_debian(*named, licenseDeclared=_DEVICE_LIBRARIES_LICENCE))
    else:
        for library, digest in rocm.device_libraries.items():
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
