"""Containers: from a file's bytes to records, whatever the records mean."""

from typing import Any

Record = dict[str, Any]
