"""What a container needs to use the shared cache, beyond rocforge's plain settings."""

import dataclasses
from pathlib import Path

from rocforge.containers.container import Job
from rocforge.containers.mounts import Mounts
from rocforge.core.settings import Settings
from rocforge.store.cache import signatures
from rocforge.store.cache.backends import CacheError
from rocforge.store.cache.bucket import Bucket
from rocforge.store.forge import Forge


def variables(forge: Forge, mounts: Mounts) -> dict[str, str]:
    """The keys that the host trusts, and its way into a bucket. Mounts the files that they name."""
    found = {}
    if trusted := signatures.Keys.of(forge.settings).trusted:
        found[signatures.TRUSTED_VARIABLE] = " ".join(trusted)
    if forge.cache and isinstance(bucket := forge.cache.backend, Bucket):
        found["AWS_EC2_METADATA_DISABLED"] = "true"  # the host has looked for a role already
        try:
            found |= bucket.variables()
        except CacheError as error:
            # Left with the address alone, the container would ask AWS in place of our server.
            found["ROCFORGE_CACHE"] = ""
            forge.reporter.warn(f"the container goes without {bucket}: {error}")
        if bundle := found.get("AWS_CA_BUNDLE"):
            mounts.read(Path(bundle))
    return found


def with_signing_key(job: Job, settings: Settings) -> Job:
    """Only the container that pushes gets the private key: none that runs a build's code."""
    if not (key := settings.cache_signing_key):
        return job
    if file := signatures.key_file(key):
        job.mounts.read(file)
        key = str(file)
    environment = {**job.environment, signatures.SIGNING_VARIABLE: key}
    return dataclasses.replace(job, environment=environment)
