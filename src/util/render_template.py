"""Render a Mako template: render_template.py TEMPLATE [INPUT...] OUTPUT.

The template can import any module that sits beside an input, and sees the inputs' paths as `inputs`.
"""

import sys
from pathlib import Path

from mako.template import Template


def main() -> None:
    template, *inputs, output = (Path(argument) for argument in sys.argv[1:])
    sys.path[:0] = [str(path.parent) for path in (template, *inputs)]
    text = Template(template.read_text(encoding="utf-8"), strict_undefined=True).render(inputs=inputs)
    text = f"// Generated from {template.name}. Do not edit.\n{text}"
    # An unchanged file keeps its time, so that nothing which includes it is rebuilt.
    if not output.exists() or output.read_text(encoding="utf-8") != text:
        output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
