"""Turn the manual, which is written to be read in a clone, into a site. See mkdocs.yml."""

import inspect
import posixpath
import re
from pathlib import Path

from griffe import Extension, Function, Parameter, ParameterKind, Parameters, dynamic_import
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parent.parent
HANDED_TYPES = (ROOT / "docs/api/index.md").read_text("utf-8").split("hands to you")[1]
PUBLIC_API = (ROOT / "tests/public_api.txt").read_text("utf-8")
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+(?=[)#])")
CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.DOTALL)


def on_files(files, config):
    """Add the README as the home page, and a page for each example that the manual links to."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    files.append(File.generated(config, "index.md", content=readme))
    targets = {
        path_in_clone(link, page)
        for page in files.documentation_pages()
        for link in LINK.findall(page.content_string)
    }
    for path in sorted(targets):
        if path.startswith("examples/") and (ROOT / path).exists():
            files.append(
                File.generated(
                    config, f"{path}.md", content=listing(path), inclusion=InclusionLevel.NOT_IN_NAV
                )
            )


def on_page_markdown(markdown, page, config, files):
    """Point the links that leave docs/, or that enter it from the README, at the site's pages."""

    def relink(match):
        path = path_in_clone(match[0], page.file)
        if path == "README.md":
            path = "index.md"
        elif path.startswith("examples/"):
            path += ".md"
        return posixpath.relpath(path.removeprefix("docs/"), posixpath.dirname(page.file.src_uri))

    # Splitting on a group puts the prose at the even places, and the code at the odd ones.
    parts = CODE.split(markdown)
    parts[::2] = [LINK.sub(relink, prose) for prose in parts[::2]]
    return "".join(parts)


def path_in_clone(link, page):
    folder = "" if page.src_uri == "index.md" else posixpath.dirname(f"docs/{page.src_uri}")
    return posixpath.normpath(posixpath.join(folder, link))


def listing(path):
    """A page with the source of an example: one file, or those of a folder."""
    target = ROOT / path
    sources = sorted(target.glob("*.*")) if target.is_dir() else [target]
    blocks = (
        f'````{each.suffix[1:]} title="{each.name}"\n{each.read_text(encoding="utf-8")}````\n'
        for each in sources
    )
    return "\n".join([f"---\nsearch:\n  exclude: true\n---\n# {path}\n", *blocks])


class PlainDocstrings(Extension):
    """Render docstrings as Markdown, though they are written for `help` and for tooltips."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            obj.docstring.value = "\n\n".join([paragraphs[0], *map(as_markdown, paragraphs[1:])])


class Constructors(Extension):
    """Show the constructors that attrs writes, and hide those that are only for aikit to call."""

    def on_class(self, *, cls, **_):
        has_generated_init = "__init__" not in cls.members and any(
            each.callable_path in ("attrs.define", "attrs.frozen") for each in cls.decorators
        )
        if f"`{cls.name}`" in HANDED_TYPES:
            for each in [cls, *cls.mro()]:
                each.members.pop("__init__", None)
        # Only public classes are imported, since a private module may need an extra such as Numba.
        elif has_generated_init and f".{cls.name}(" in PUBLIC_API:
            real = dynamic_import(cls.path)
            parameters = map(as_parameter, inspect.signature(real.__init__).parameters.values())
            cls.set_member("__init__", Function("__init__", parameters=Parameters(*parameters)))


def as_parameter(parameter):
    """The same parameter in Griffe's terms. A default that is no plain value shows as `...`."""
    default = None
    if parameter.default is not parameter.empty:
        plain = type(parameter.default) in (type(None), bool, int, float, str, tuple)
        default = repr(parameter.default) if plain else "..."
    kind = ParameterKind(parameter.kind.description)
    return Parameter(parameter.name, kind=kind, default=default)


def as_markdown(paragraph):
    """Fence an example, and make a list of lines such as `when: a condition`."""
    if paragraph.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    option = re.compile(r"^([a-z_]+(?:, [a-z_]+)*): ", re.MULTILINE)
    if option.match(paragraph):
        return option.sub(lambda match: f"- **{match[1]}**: ", paragraph)
    return paragraph
