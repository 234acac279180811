"""Self-contained HTML pages with a common stylesheet."""

import base64
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from .io.atomic import write_text


def write_page(
    output_path: Path, package_name: str, template_name: str, /, **values: object
) -> None:
    """Render `template_name` with `values`, and write the result to `output_path` atomically.

    It is loaded from the templates directory of `package_name`, and may extend "page.html".
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package_name), PackageLoader("actlets_common")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(output_path, environment.get_template(template_name).render(**values))


def encode_data_uri(content: bytes, media_type: str) -> str:
    """Encode `content` as a base64 data URI."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
