#!/usr/bin/env python3
"""Draws browse.svg, the README's picture, from a real run of `guard browse`.

Usage: docs/pictures/browse.py target/release/guard    (needs git and tmux)
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

COLUMNS, ROWS = 100, 22
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.43, 18, 14
BACKGROUND, FOREGROUND = "#1b1e24", "#d9dde3"
# Red, green, yellow and cyan, by their number in a terminal's palette.
PALETTE = {1: "#f2777a", 2: "#8fd18a", 3: "#f0c674", 6: "#70c5d6"}

FILES = {
    ".gitignore": "node_modules/\n",
    "TODO.md": "- Discount codes\n",
    "package.json": '{ "name": "shop", "type": "module" }\n',
    "scripts/clean.sh": "rm -f src/*.old.js\n",
    "src/cart.old.js": "export const total = (cart) => cart.sum * 1.2;\n",
    "src/cart.js": """\
import { tax } from './tax.js';

export function subtotal(cart) {
  let sum = 0;
  for (const item of cart.items) {
    sum += item.price * item.count;
  }
  return sum;
}

export function isEmpty(cart) {
  return cart.items.length === 0;
}

export function total(cart) {
  const net = subtotal(cart);
  return net + tax(net);
}
""",
    "src/tax.js": """\
const RATE = 0.2;

export function tax(cents) {
  return cents * RATE;
}
""",
}

EXPECTED = [
    "Round the tax to whole cents",
    "Remove the old cart",
    "Add discount codes",
    "A src/discount.js",
    "D TODO.md",
    "▌-  const net = subtotal(cart);",
    "▌+  const net = discounted(subtotal(cart), cart.code);",
]


class Project:
    """A repository with a home folder of its own, in which an agent's calls are played."""

    def __init__(self, home: Path, guard: Path) -> None:
        self.home = home
        self.folder = home / "shop"
        self.guard = str(guard)
        self.env = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for name, text in FILES.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.run("git", "init", "-q", "-b", "main")
        self.run("git", "config", "user.name", "shop")
        self.run("git", "config", "user.email", "shop@example.com")
        self.run("git", "add", ".")
        self.run("git", "commit", "-q", "-m", "Start the shop")

    def run(self, *command: str, stdin: str = "") -> str:
        return subprocess.check_output(
            command, cwd=self.folder, env=self.env, input=stdin, encoding="utf-8"
        )

    def hook(self, event: str, **fields: object) -> None:
        payload = {
            "session_id": "picture",
            "cwd": str(self.folder),
            "hook_event_name": event,
            **fields,
        }
        reply = self.run(self.guard, "hook", stdin=json.dumps(payload))
        if "permissionDecision" in reply:
            sys.exit(f"guard held up a call: {reply}")

    @contextmanager
    def turn(self, prompt: str) -> Iterator[None]:
        self.hook("UserPromptSubmit", prompt=prompt)
        yield
        self.hook("Stop")

    @contextmanager
    def call(self, tool: str, **arguments: str) -> Iterator[None]:
        fields = {
            "tool_name": tool,
            "tool_input": arguments,
            "tool_use_id": uuid.uuid4().hex,
        }
        self.hook("PreToolUse", **fields)
        yield
        self.hook("PostToolUse", **fields, tool_response={})

    def bash(self, command: str) -> None:
        with self.call("Bash", command=command):
            self.run("sh", "-c", command)

    def write(self, name: str, content: str) -> None:
        path = self.folder / name
        with self.call("Write", file_path=str(path), content=content):
            path.write_text(content)

    def edit(self, name: str, old: str, new: str) -> None:
        path = self.folder / name
        with self.call("Edit", file_path=str(path), old_string=old, new_string=new):
            path.write_text(path.read_text().replace(old, new))


def play_turns(project: Project) -> None:
    with project.turn("Round the tax to whole cents"):
        project.edit("src/tax.js", "cents * RATE", "Math.round(cents * RATE)")
        project.bash("git commit -am 'Round the tax'")
    with project.turn("Remove the old cart"):
        project.bash("sh scripts/clean.sh")
    with project.turn("Add discount codes"):
        project.edit(
            "src/cart.js",
            "const net = subtotal(cart);",
            "const net = discounted(subtotal(cart), cart.code);",
        )
        project.write(
            "src/discount.js",
            "const CODES = { WELCOME: 0.1 };\n\n"
            "export function discounted(cents, code) {\n"
            "  return Math.round(cents * (1 - (CODES[code] ?? 0)));\n"
            "}\n",
        )
        project.edit(
            "src/cart.js",
            "import { tax }",
            "import { discounted } from './discount.js';\nimport { tax }",
        )
        project.bash("rm TODO.md")


def wait_for(project: Project, tmux: list[str], expected: list[str]) -> str:
    deadline = time.monotonic() + 10
    while True:
        text = project.run(*tmux, "capture-pane", "-p")
        missing = [words for words in expected if words not in text]
        if not missing:
            return text
        if time.monotonic() > deadline:
            sys.exit(f"The screen lacks {missing}:\n{text}")
        time.sleep(0.1)


def capture_browse(project: Project) -> str:
    """Returns the screen with its colour codes, with the cursor on the second hunk."""
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(project.home / "tmux")]
    size = ["-x", str(COLUMNS), "-y", str(ROWS)]
    project.run(*tmux, "new-session", "-d", *size, project.guard, "browse")
    try:
        wait_for(project, tmux, ["Turns"])
        project.run(*tmux, "send-keys", "Tab", "Tab", "n")
        text = wait_for(project, tmux, EXPECTED)
        if project.home.name in text:
            sys.exit(f"The screen shows the temporary folder:\n{text}")
        return project.run(*tmux, "capture-pane", "-p", "-e", "-N")
    finally:
        project.run(*tmux, "kill-server")


@dataclass(frozen=True)
class Style:
    colour: str = FOREGROUND
    is_bold: bool = False
    is_dim: bool = False
    is_reversed: bool = False

    def after(self, parameters: str) -> "Style":
        """Applies the parameters of one SGR escape sequence."""
        style = self
        codes = (int(code or 0) for code in parameters.split(";"))
        for code in codes:
            if code == 0:
                style = Style()
            elif code == 1:
                style = replace(style, is_bold=True)
            elif code == 2:
                style = replace(style, is_dim=True)
            elif code == 7:
                style = replace(style, is_reversed=True)
            elif code == 38 and next(codes) == 5:
                style = replace(style, colour=PALETTE[next(codes)])
            elif code == 39:
                style = replace(style, colour=FOREGROUND)
            elif code != 49:  # The default background is the only one.
                sys.exit(f"Cannot draw the style {parameters}")
        return style


def draw_text(text: str, style: Style, column: int, row: int) -> Iterator[str]:
    left = MARGIN + column * CELL_WIDTH
    top = MARGIN + row * CELL_HEIGHT
    if style.is_reversed:
        yield (
            f'<rect x="{left:g}" y="{top}" width="{len(text) * CELL_WIDTH:g}"'
            f' height="{CELL_HEIGHT}" fill="{style.colour}"/>'
        )
    paint = f'fill="{BACKGROUND if style.is_reversed else style.colour}"'
    if style.is_bold:
        paint += ' font-weight="bold"'
    if style.is_dim:
        paint += ' opacity="0.6"'
    # Each word is placed and sized by itself, so the columns line up in any font.
    for word in re.finditer(r"\S+", text):
        yield (
            f'<text x="{left + word.start() * CELL_WIDTH:g}" y="{top + 14}"'
            f' textLength="{len(word[0]) * CELL_WIDTH:g}" {paint}>{escape(word[0])}</text>'
        )


def draw_screen(screen: str) -> Iterator[str]:
    width = COLUMNS * CELL_WIDTH + 2 * MARGIN
    height = ROWS * CELL_HEIGHT + 2 * MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height}"'
        f' viewBox="0 0 {width:g} {height}" font-size="14"'
        ' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">'
    )
    yield "<title>guard browse: the turns, one turn's calls, and a diff</title>"
    yield f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>'
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for parameters, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                yield from draw_text(text, style, column, row)
                column += len(text)
            else:
                style = style.after(parameters)
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("guard", type=Path, help="the guard binary to run")
    guard = parser.parse_args().guard.resolve()
    for program in (guard, "git", "tmux"):
        if not shutil.which(program):
            parser.error(f"cannot find the program {program}")
    with tempfile.TemporaryDirectory() as home:
        project = Project(Path(home).resolve(), guard)
        play_turns(project)
        screen = capture_browse(project)
    picture = "\n".join(draw_screen(screen)) + "\n"
    Path(__file__).with_suffix(".svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
