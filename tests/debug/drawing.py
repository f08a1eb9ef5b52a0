"""Draws diagrams with the real Graphviz and Mermaid, and reads back what the pictures show."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pytest
from attrs import frozen

from aikit.debug.diagram.api import to_dot, to_mermaid

MODULES = Path(__file__).parent / "mermaid" / "node_modules"
TOOLS = ["graphviz", "mermaid", "mermaid-jupyterlab"]
SVG = "{http://www.w3.org/2000/svg}"

PAGE = """<!doctype html><meta charset="utf-8"><script src="%s"></script><pre id="out"></pre>
<script>
const lines = (element) => {
  const copy = element.cloneNode(true);
  copy.querySelectorAll("br").forEach((br) => br.replaceWith("\\n"));
  copy.querySelectorAll("tspan[x]").forEach((line) => line.append("\\n"));
  return copy.textContent.trim();
};
const shape = (element) => ({
  text: lines(element),
  outline: getComputedStyle(element.querySelector("rect, circle, polygon, path")).stroke,
});
(async () => {
  const pictures = [];
  // The strictest level cleans labels, which would hide text that had turned into markup.
  mermaid.initialize({ startOnLoad: false, securityLevel: "loose" });
  for (const source of %s) {
    const holder = document.body.appendChild(document.createElement("div"));
    try {
      holder.innerHTML = (await mermaid.render("p" + pictures.length, source)).svg;
      const all = (selector) => [...holder.querySelectorAll(selector)];
      pictures.push({
        shapes: all("g.node, g.cluster").map(shape),
        captions: all("g.edgeLabel").map(lines),
        arrows: all("path.flowchart-link, .flowchart-link > path:first-child")
          .filter((path) => path.getTotalLength() > 0).length,
        markup: all("foreignObject :not(div, span, p, br)").map((element) => element.tagName),
      });
    } catch (error) {
      pictures.push({ error: error + "\\n" + source });
    }
    holder.remove();
  }
  out.textContent = JSON.stringify(pictures);
})();
</script>"""


@frozen
class Picture:
    shapes: list  # of (text, the outline's colour)
    captions: list
    arrows: int

    @property
    def names(self):
        return [_one_line(text) for text, _ in self.shapes if text]

    @property
    def phrases(self):
        """Every text in the picture, each on one line."""
        return [*self.names, *map(_one_line, filter(None, self.captions))]


def draw(tool, *subjects):
    if tool == "graphviz":
        return [_graphviz(to_dot(subject)) for subject in subjects]
    return _mermaid(tool, [to_mermaid(subject) for subject in subjects])


def _graphviz(source):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed: there is no `dot` on PATH")
    run = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, timeout=60)
    assert (run.returncode, run.stderr) == (0, b""), source
    shapes, captions, arrows = [], [], 0
    for group in ElementTree.fromstring(run.stdout).iter(f"{SVG}g"):
        text = "\n".join(_spaces(line.text).strip() for line in group.findall(f"{SVG}text"))
        if group.get("class") == "edge":
            captions.append(text)
            arrows += group.find(f"{SVG}path") is not None
        elif group.get("class") in ("node", "cluster"):
            shapes.append((text, next((e.get("stroke") for e in group if e.get("stroke")), None)))
    return Picture(shapes, captions, arrows)


def _mermaid(package, sources):
    script = MODULES / package / "dist" / "mermaid.min.js"
    if not script.exists():
        pytest.skip("Mermaid is not installed: run `npm install --prefix tests/debug/mermaid`")
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        page = Path(folder, "page.html")
        data = json.dumps(sources).replace("<", "\\u003c")
        page.write_text(PAGE % (script.as_uri(), data), encoding="utf-8")
        dom = chromium(folder, "--dump-dom", page.as_uri())
    pictures = []
    for found in json.loads(html.unescape(re.search('<pre id="out">(.*?)</pre>', dom, re.S)[1])):
        assert "error" not in found, found["error"]
        assert found["markup"] == []
        shapes = [(_spaces(shape["text"]), _hex(shape["outline"])) for shape in found["shapes"]]
        pictures.append(Picture(shapes, [*map(_spaces, found["captions"])], found["arrows"]))
    return pictures


def chromium(folder, *arguments):
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("Chromium, which runs Mermaid, is not on PATH")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(f"--user-data-dir={folder}/profile", "--virtual-time-budget=600000"),
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [program, *flags, *arguments]
    return subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()


def _one_line(text):
    return re.sub(" ?\n ?", " ", text)


def _spaces(text):
    return text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{WORD JOINER}", "")


def _hex(colour):
    return "#" + "".join(f"{int(part):02x}" for part in re.findall(r"\d+", colour))
