"""What every build stage is handed: the settings, the store, the cache and logged steps."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.core.settings import Settings
from rocforge.core.steps import Reporter
from rocforge.store.kinds import Kind
from rocforge.store.logs import Logs
from rocforge.store.store import Store

if TYPE_CHECKING:
    from rocforge.store.cache.client import Cache
    from rocforge.store.inventory import Files


class Forge:
    def __init__(self, settings: Settings, reporter: Reporter | None = None) -> None:
        self.settings = settings
        self.reporter = reporter or Reporter()
        self.store = Store(
            settings.home, self.reporter.note, self.reporter.warn, self._from_cache, settings.dry
        )
        self._logs = Logs(self.store, self.reporter)
        self.step = self._logs.step

    @functools.cached_property
    def cache(self) -> "Cache | None":
        """The shared cache, if one is named and may be used."""
        if not self.settings.cache or self.settings.offline:
            return None
        from rocforge.store.cache.client import Cache

        return Cache(self.settings, self.store, self._logs)

    def _from_cache(self, kind: Kind, key: str, folder: Path) -> "Files | None":
        return self.cache.pull(kind, key, folder) if self.cache else None
