"""The JSON Schemas for editors. After changing a format: python -m tasks.native.editor_schemas"""

import json

from pydantic._internal._docs_extraction import extract_docstrings_from_cls

from twentyfold.tasks.native.format import DomainFile, TaskFile
from twentyfold.tasks.native.rule_format import Documented
from twentyfold.tasks.native.starter import SCHEMAS

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def _describe_fields() -> None:
    """Pydantic can do this as each class is made, but every command would then read the source."""
    models = [Documented]
    for model in models:
        models += model.__subclasses__()
        for owner in reversed([base for base in model.__mro__ if issubclass(base, Documented)]):
            for name, text in extract_docstrings_from_cls(owner, use_inspect=True).items():
                model.model_fields[name].description = text
        model.model_rebuild(force=True)


def editor_schemas() -> dict[str, str]:
    """File name -> text."""
    _describe_fields()
    schemas = {"domain": DomainFile.model_json_schema(), "task": TaskFile.model_json_schema()}
    return {
        f"{name}.schema.json": json.dumps(_DIALECT | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    for name, text in editor_schemas().items():
        (SCHEMAS / name).write_text(text, encoding="utf-8")
