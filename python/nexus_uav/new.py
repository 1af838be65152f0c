"""`nexus new component`, as a program: python new.py c|python NAME. It fills a folder of templates/ in."""

import importlib.util
import keyword
import re
import shlex
import sys
import tempfile
from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")


def is_usd_schema(schema: str) -> bool:
    from pxr import Plug, Usd

    return bool(Usd.SchemaRegistry.GetTypeFromSchemaTypeName(schema) or Plug.Registry.FindTypeByName(f"Usd{schema}"))


def fault_of(name: str, title: str) -> str | None:
    if len(name) > 40 or not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        return "that cannot name a package; use up to 40 small letters and digits, with _ between words, as in my_radar"
    if Path(name).exists() or Path(name).is_symlink():
        return "it exists already; choose another name, or move it away"
    if keyword.iskeyword(name) or keyword.iskeyword(title) or name in sys.stdlib_module_names:
        return f"Python has that name already; choose another, such as my_{name}"
    if importlib.util.find_spec(name):
        return f"an installed package has that name; choose another, such as my_{name}"
    if name.startswith(("nexus", "newton", "physics")) or is_usd_schema(f"{title}API"):
        return f"its schema, {title}API, is a name of USD's or nexus's; choose another, such as my_{name}"
    return None


def write_package(template: Path, name: str, title: str) -> None:
    def filled(text: str) -> str:
        return text.replace("@name@", name).replace("@Name@", title)

    with tempfile.TemporaryDirectory(prefix=".nexus-", dir=".") as draft:  # so that it appears whole
        for source in template.rglob("*.in"):
            path = Path(draft, name, filled(str(source.relative_to(template).with_suffix(""))))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(filled(source.read_text(encoding="utf-8")), encoding="utf-8")
        Path(draft, name).rename(name)


def main() -> None:
    language, name = "python" if "--python" in sys.argv else "c", sys.argv[-1]
    title = name.title().replace("_", "")
    if fault := fault_of(name, title):
        sys.exit(f"nexus: {name!r}: {fault}")
    try:
        write_package(TEMPLATES / language, name, title)
    except OSError as error:
        sys.exit(f"nexus: {name}: cannot be written ({error.strerror}); run this in a folder where you can write")
    python = shlex.quote(sys.executable)
    flight = "--controller pid --waypoint 3,0,2" if language == "c" else "--max-steps 500"
    print(f"Wrote {name}/, a package with the schema {title}API. Install it, fly it and test it:\n")
    print(f"  {python} -m pip install ./{name} pytest")
    print(f"  nexus run --vehicle quad --scene empty --layer {name}/layer.usda {flight} --record")
    print(f"  {python} -m pytest {name}")


if __name__ == "__main__":
    main()
