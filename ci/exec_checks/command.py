"""Checks that `tepui exec` is as good as absent to the command and to its caller."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys

from exec_checks.drawing import QUADRANTS, renderer_of
from exec_checks.session import PIGLIT, Failure, Session


def check_arguments_and_status(session: Session) -> None:
    words = ["[a,b]", "", "two words", "--target", "--", "test"]
    run = session.run(["sh", "-c", 'printf "%s|" "$@"; exit 7', "sh", *words], status=7)
    run.expect(run.output == "|".join(words) + "|", "the arguments unchanged")
    run = session.run(["no-such-program"], status=127)
    run.expect("no-such-program" in run.errors, "a message that names the program")
    session.run(["sh", "-c", "kill -SEGV $$"], status=-signal.SIGSEGV)
    session.run(["sh", "-c", "kill -PIPE $$"], status=-signal.SIGPIPE)


def check_signals_are_passed_on(session: Session) -> None:
    script = ("import os, signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [15]);"
              "print(os.environ['TEPUI_EVENTS'], flush=True); signal.sigtimedwait([15], 60) and sys.exit(9)")
    with subprocess.Popen([*session.exec_command(), "--", sys.executable, "-c", script], stdout=subprocess.PIPE,
                          text=True) as process:
        assert process.stdout
        events = process.stdout.readline().strip()
        process.terminate()
    if process.returncode != 9 or os.path.exists(os.path.dirname(events)):
        raise Failure(f"after SIGTERM the exit status is {process.returncode}, or {events} is left")


def check_children_are_counted(session: Session) -> None:
    command = session.shader_test(QUADRANTS, "-fbo")
    once = session.run(command).summary
    # The shader cache would hide the second run's compiles.
    run = session.run(["sh", "-c", '"$@" & "$@"; wait; "$@"', "sh", *command], MESA_SHADER_CACHE_DISABLE="false",
                      MESA_SHADER_CACHE_DIR=str(session.folder))
    run.expect(run.summary["shaders"][session.compiler] == 3 * once["shaders"][session.compiler] and
               run.summary["executed_instructions"] == 3 * once["executed_instructions"], f"three times {once}")


def check_awkward_surroundings(session: Session) -> None:
    """A build whose path has a space and a colon, another preloaded library, and variables that ask for llvmpipe."""
    moved = session.folder / "a b:c"
    moved.mkdir(exist_ok=True)
    shutil.copy(session.build / "tepui", moved)
    shutil.copy(session.build / "libtepui_v3d_device.so", moved)
    if not (moved / "mesa").exists():
        (moved / "mesa").symlink_to(os.environ.get("TEPUI_MESA") or session.build / "mesa")
    run = dataclasses.replace(session, build=moved).run(
        ["sh", "-c", 'grep -q libresolv /proc/self/maps && "$0"', PIGLIT / "bin/glinfo"], TEPUI_MESA="",
        TMPDIR=str(moved), LD_PRELOAD="libresolv.so.2", LIBGL_ALWAYS_SOFTWARE="1", GALLIUM_DRIVER="llvmpipe",
        MESA_LOADER_DRIVER_OVERRIDE="zink")
    run.expect(f"GL_RENDERER = {renderer_of(session)}" in run.output, "the target's renderer")


def check_programs_keep_their_own_cpp_library(session: Session) -> None:
    run = session.run(["cat", "/proc/self/maps"])
    run.expect("libtepui" in run.output and "libstdc++" not in run.output, "the device without the system's libstdc++")


def check_no_other_driver_steps_in(session: Session) -> None:
    run = session.run(["env", "-u", "LD_PRELOAD", "MESA_LOADER_DRIVER_OVERRIDE=absent", PIGLIT / "bin/glinfo"],
                      status=1)
    run.expect("GL_RENDERER" not in run.output, "no context once the simulated GPU is gone")


def check_stress_reaches_the_compiler(session: Session) -> None:
    command = session.vulkan_probe("for (uint k = 0; k < number; ++k) words[i] += words[i] * k + i;", 3)
    plain = session.run(command)
    run = dataclasses.replace(session, options=["--stress", "spill-all"]).run(command)
    run.expect(run.summary["executed_instructions"] > plain.summary["executed_instructions"], "slower code")
    run.expect(run.output.split('"words"')[1] == plain.output.split('"words"')[1], "the same results")
