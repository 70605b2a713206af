"""The JSON Schemas for editors. After changing a format: python -m tasks.native.editor_schemas"""

import json

from twentyfold.tasks.native.format import DomainFile, TaskFile
from twentyfold.tasks.native.starter import SCHEMAS

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def editor_schemas() -> dict[str, str]:
    """File name -> text."""
    schemas = {"domain": DomainFile.model_json_schema(), "task": TaskFile.model_json_schema()}
    return {
        f"{name}.schema.json": json.dumps(_DIALECT | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    for name, text in editor_schemas().items():
        (SCHEMAS / name).write_text(text, encoding="utf-8")
