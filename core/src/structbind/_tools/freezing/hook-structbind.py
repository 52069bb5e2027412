"""PyInstaller runs this file for a program that imports structbind."""

from typing import Any

from structbind._tools.freezing.collecting import Collector


def hook(api: Any) -> None:
    collector = Collector(api)
    collector.add_core()
    collector.add_installed_plugins()
    collector.add_generated_packages()
