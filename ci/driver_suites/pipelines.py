"""Creates pipelines from SPIR-V modules on a Mesa driver, and collects their statistics and the time that they take.

One process creates many pipelines. If one of them ends it, the next process goes on from the pipeline after that.
"""

import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .opengl import Refusal
from .progress import counted_off
from .shader_db import IGNORED_FIGURES, Program, back_end_microseconds, estimated_shaders

SOURCES = Path(__file__).resolve().parents[1] / "performance"
LIBRARY = SOURCES.parents[1] / "src"
LAYER = "VK_LAYER_TEPUI_creation"


def build(product: Path, sources: list[str], options: list[str]) -> Path:
    """The sources after the first are its headers."""
    if not product.exists() or any((SOURCES / name).stat().st_mtime > product.stat().st_mtime for name in sources):
        subprocess.run(["c++", "-std=c++20", str(SOURCES / sources[0]), *options, "-o", str(product)], check=True)
    return product


def build_client(folder: Path) -> Path:
    return build(folder / "create-pipelines", ["create_pipelines.cpp", "spirv_interface.h"], ["-lvulkan"])


def build_layer(folder: Path, repeat: int) -> dict[str, str]:
    """Gives the variables under which the pipelines that zink creates are timed."""
    library = build(folder.resolve() / "creation-layer.so", ["creation_layer.cpp", f"{LIBRARY}/mesa/layer/loader.h"],
                    ["-shared", "-fPIC", f"-I{LIBRARY}"])
    layer = {"name": LAYER, "type": "GLOBAL", "library_path": str(library), "api_version": "1.3.0",
             "implementation_version": "1", "description": "Times the creation of pipelines"}
    library.with_suffix(".json").write_text(json.dumps({"file_format_version": "1.1.2", "layer": layer}))
    return {"VK_LAYER_PATH": str(library.parent), "VK_INSTANCE_LAYERS": LAYER, "TEPUI_CREATIONS": str(repeat)}


def group_modules(folder: Path) -> dict[str, list[Path]]:
    """STEM.spv is a pipeline by itself, and the files STEM.STAGE.spv form one."""
    pipelines: dict[str, list[Path]] = defaultdict(list)
    for module in sorted(folder.rglob("*.spv")):
        pipelines[str(module.relative_to(folder).with_name(module.name.split(".")[0]))].append(module)
    return pipelines


def run_client(command: list[str], pipelines: list[list[Path]], variables: dict[str, str]) -> Iterator[str]:
    """Gives what the client, the driver and the compiler printed for each pipeline."""
    # Events and the driver's log then come in order with the client's own lines.
    environment = os.environ | variables | {"TEPUI_EVENTS": "/dev/stdout", "MESA_SHADER_CACHE_DISABLE": "true"}
    done = 0
    while done < len(pipelines):
        with tempfile.TemporaryFile("w+") as listed:
            listed.writelines("\t".join(map(str, modules)) + "\n" for modules in pipelines[done:])
            listed.seek(0)
            client = subprocess.Popen(command, stdin=listed, env=environment, stdout=subprocess.PIPE,
                                      stderr=subprocess.STDOUT, text=True, errors="replace")
        output, first = "", done
        with client:
            for line in client.stdout or []:
                if line != "pipeline\n":
                    output += line
                    continue
                if done > first:
                    yield output
                output, done = "", done + 1
        if done == first:
            raise Refusal(f"the Vulkan driver cannot be used: {output.strip()[-500:]}")
        yield output + (f"the client ended with status {client.returncode}\n" if client.returncode else "")


def read_program(judged: str, timed: str | None) -> Program:
    if lacking := re.search(r"^lacks (\d+)", judged, re.MULTILINE):
        return Program(failure=f"the driver does not offer SPIR-V capability {lacking[1]}")
    created = re.search(r"^created (\S+)", timed or judged, re.MULTILINE)
    errors = re.findall("tepui: error: (.*)", judged)
    if errors or not created:
        return Program(failure=errors[0] if errors else "; ".join((timed or judged).splitlines()[-2:]))
    reported = [IGNORED_FIGURES.sub("", line) for line in judged.splitlines() if " shader: " in line]
    times = f"{back_end_microseconds(timed or judged):.1f} microseconds"
    times += f", {1000 * float(created[1]):.1f} creation" if timed else ""
    return Program([*(estimated_shaders(judged) or reported), f"every shader: {times}"])


def create_all(client: Path, pipelines: list[list[Path]], compiler: str, repeat: int, timeout: int) -> list[Program]:
    """Estimating takes time, so creation is timed in a run of its own, or with a `repeat` of 0 not at all."""
    def run(chosen: list[list[Path]], repeats: int, estimates: str) -> list[str]:
        outputs = run_client([str(client), str(repeats), "--list", str(timeout)], chosen,
                             {"TEPUI_COMPILER": compiler, "TEPUI_ESTIMATES": estimates})
        return list(counted_off(outputs, f"{'Timing' if repeats else 'Creating'} with {compiler}", len(chosen)))

    judged = run(pipelines, 0, "1")
    # One that has run out of time would only do so again.
    created = [index for index, output in enumerate(judged) if repeat and not read_program(output, None).failure]
    timed = dict(zip(created, run([pipelines[index] for index in created], repeat, "0")))
    return [read_program(output, timed.get(index)) for index, output in enumerate(judged)]
