"""Packs built binaries. `scripts/package` gives it the folder for the packages, and TARGET=FILE for each."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SUMMARY = "A runtime for browser agents that you don't have to trust"
COMPLETIONS = {"bash": "bucle.bash", "zsh": "_bucle", "fish": "bucle.fish", "powershell": "_bucle.ps1"}
# What npm calls each target's system and processor, and its wheel's tag.
TARGETS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64", "manylinux_{glibc}_x86_64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64", "manylinux_{glibc}_aarch64"),
    "x86_64-apple-darwin": ("darwin", "x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": ("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64", "win_amd64"),
}


@dataclass
class Binary:
    target: str
    file: Path

    def copy_into(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        copy = folder / ("bucle.exe" if "windows" in self.target else "bucle")
        shutil.copyfile(self.file, copy)
        copy.chmod(0o755)
        return copy

    def wheel_tag(self) -> str:
        """On Linux it names the newest C library that the binary really asks for."""
        minors = [int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", self.file.read_bytes())]
        return "py3-none-" + TARGETS[self.target][2].format(glibc=f"2_{max([17, *minors])}")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def pack_wheel(binary: Binary, version: str, stage: Path, out: Path) -> None:
    shutil.copytree(HERE / "python", stage, ignore=shutil.ignore_patterns("__pycache__"))
    binary.copy_into(stage / f"bucle-{version}.data/scripts")
    about = stage / f"bucle-{version}.dist-info"
    about.mkdir()
    shutil.copy(ROOT / "LICENSE", about)
    (about / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: bucle\nVersion: {version}\nSummary: {SUMMARY}\nLicense: Apache-2.0\n"
        "Requires-Python: >=3.10\nRequires-Dist: typing-extensions>=4.6\n"
    )
    (about / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {binary.wheel_tag()}\n")
    output_of(sys.executable, "-m", "wheel", "pack", stage, "--dest-dir", out)


def pack_npm(manifest: dict[str, object], stage: Path, out: Path) -> None:
    (stage / "package.json").write_text(json.dumps(manifest, indent=2))
    shutil.copy(ROOT / "LICENSE", stage)
    output_of("npm", "pack", stage, "--pack-destination", out, "--loglevel=warn", "--no-update-notifier")


def npm_name(target: str) -> str:
    return "bucle-{}-{}".format(*TARGETS[target])


def pack_npm_binary(binary: Binary, version: str, stage: Path, out: Path) -> None:
    binary.copy_into(stage)
    system, processor, _ = TARGETS[binary.target]
    about = {"name": npm_name(binary.target), "version": version, "description": SUMMARY, "license": "Apache-2.0"}
    pack_npm({**about, "os": [system], "cpu": [processor]}, stage, out)


def pack_npm_launcher(version: str, stage: Path, out: Path) -> None:
    shutil.copytree(HERE / "npm", stage)
    # As optional peers they are never fetched by name, and no registry has these names from us.
    names = [npm_name(target) for target in TARGETS]
    peers = {
        "peerDependencies": dict.fromkeys(names, version),
        "peerDependenciesMeta": {name: {"optional": True} for name in names},
    }
    pack_npm({**json.loads((stage / "package.json").read_text()), "version": version, **peers}, stage, out)


def pack_archive(binary: Binary, version: str, program: Path, stage: Path, out: Path) -> None:
    folder = stage / f"bucle-{version}-{binary.target}"
    binary.copy_into(folder)
    for name in ("LICENSE", "README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)
    for inner in ("completions", "man1"):
        (folder / inner).mkdir()
    for shell, name in COMPLETIONS.items():
        (folder / "completions" / name).write_text(output_of(program, "completions", shell))
    output_of(program, "manual", folder / "man1")
    shutil.make_archive(str(out / folder.name), "zip" if "windows" in binary.target else "gztar", stage, folder.name)


def binary_of(argument: str) -> Binary:
    target, _, file = argument.partition("=")
    if target not in TARGETS or not Path(file).is_file():
        sys.exit(f"error: {argument} is not TARGET=FILE, with one of {', '.join(TARGETS)} and a file that is there")
    return Binary(target, Path(file))


def main(out: Path, binaries: list[Binary]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stages = Path(scratch)
        packed = stages / "packed"
        packed.mkdir()
        program = binaries[0].copy_into(stages / "own")
        version = output_of(program, "--version").split()[1]
        pack_npm_launcher(version, stages / "npm", packed)
        for binary in binaries:
            pack_wheel(binary, version, stages / binary.target / "wheel", packed)
            pack_npm_binary(binary, version, stages / binary.target / "npm", packed)
            pack_archive(binary, version, program, stages / binary.target / "archive", packed)
        sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(packed.iterdir())]
        (packed / "SHA256SUMS").write_text("".join(sums))
        shutil.copytree(packed, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    print("".join(sums), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [binary_of(argument) for argument in sys.argv[2:]])
