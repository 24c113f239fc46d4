"""Make the virtual environment sys.argv[1], and install the spec.json beside this file into it.

The environment has no pip of its own, because Debian and Ubuntu ship that apart from Python. It
borrows the machine's pip instead. This file must run on the oldest Python that a machine may have.
"""

import json
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path
from urllib.parse import unquote, urlsplit

WORK = Path(__file__).parent
TARGET = Path(sys.argv[1])
RUN_PIP = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); "
    "runpy.run_module('pip', run_name='__main__', alter_sys=True)"
)


def borrow_pip():
    """Put pip in a directory of its own, so that it sees none of the machine's other packages."""
    try:
        import pip
    except ImportError:
        sys.exit("No module named pip")
    (WORK / "borrowed").mkdir()
    (WORK / "borrowed/pip").symlink_to(Path(pip.__file__).parent)


def pip_install(spec, *arguments):
    command = [str(TARGET / "bin/python"), "-I", "-c", RUN_PIP, str(WORK / "borrowed"), "install"]
    command += ["--compile", "--no-user", "--no-input", "--disable-pip-version-check", "--no-warn-script-location"]
    # Without PEP 517, an old pip expects to find setuptools in the environment.
    environment = dict(os.environ, PIP_USE_PEP517="true")
    status = subprocess.call(command + spec.get("pip-arguments", []) + list(arguments), env=environment)
    if status != 0:
        sys.exit(status)


def write_lines(name, lines):
    (WORK / name).write_text("".join(line + "\n" for line in sorted(set(lines))), encoding="utf-8")
    return str(WORK / name)


def source_url(source):
    return source.get("url") or Path(source["path"]).resolve().as_uri()


def choose_source(package, ranks):
    """Return the wheel whose tag has the lowest rank, or else a source to build from."""
    from pip._vendor.packaging.tags import parse_tag

    usable = []
    for source in package["sources"]:
        name = unquote(urlsplit(source_url(source)).path)
        if name.endswith(".whl"):
            tags = parse_tag("-".join(name[: -len(".whl")].split("-")[-3:]))
            usable += [(ranks[tag], source) for tag in tags if tag in ranks]
        else:
            usable.append((len(ranks), source))
    if not usable:
        sys.exit(
            f"the lock file has no source of {package['name']}, "
            f"and no wheel for Python {platform.python_version()} on {platform.machine()}"
        )
    return min(usable, key=lambda pair: pair[0])[1]


def packages_for_this_machine(lock):
    from pip._vendor.packaging.markers import Marker
    from pip._vendor.packaging.specifiers import SpecifierSet

    version = "{}.{}.{}".format(*sys.version_info)
    advice = "deploy on a base with another Python, or lock the project for this one"
    if version not in SpecifierSet(lock.get("python", "")):
        sys.exit(f"the project is locked for Python {lock['python']}, and this machine has {version}; {advice}")
    packages = [p for p in lock["packages"] if "marker" not in p or Marker(p["marker"]).evaluate({"extra": ""})]
    if not packages and lock.get("python-in-markers"):
        sys.exit(f"none of the project's packages is locked for this machine's Python {version}; {advice}")
    return packages


def install_lock(spec):
    from pip._vendor.packaging.tags import sys_tags

    ranks = {tag: rank for rank, tag in enumerate(dict.fromkeys(sys_tags()))}
    hashed, unhashed = [], []
    for package in packages_for_this_machine(spec["lock"]):
        if "sources" in package:
            source = choose_source(package, ranks)
            line, hashes = source_url(source), source.get("hashes", [])
            if "subdirectory" in source:
                line += "#subdirectory=" + source["subdirectory"]
            if "name" in package and not line.startswith("git+file:"):  # an old pip takes no name with that
                line = f"{package['name']} @ {line}"
        else:
            line, hashes = f"{package['name']}=={package['version']}", package.get("hashes", [])
        (hashed if hashes else unhashed).append(line + "".join(" --hash=" + h for h in hashes))
    # In one run, pip wants a hash for every package or for none. A directory or a commit has none.
    if hashed:
        pip_install(spec, "--no-deps", "--require-hashes", "--requirement=" + write_lines("hashed.txt", hashed))
    if unhashed:
        pip_install(spec, "--no-deps", "--requirement=" + write_lines("unhashed.txt", unhashed))


def main():
    os.umask(0o022)  # a workload that drops root must be able to use the environment
    spec = json.loads((WORK / "spec.json").read_text(encoding="utf-8"))
    venv.create(TARGET, symlinks=True)
    site_packages = next(TARGET.glob("lib/*/site-packages"))
    locked = spec.get("lock", {}).get("packages")
    requirements = spec.get("requirements", [])
    files = [] if locked else spec.get("requirement-files", [])
    constraints = spec.get("constraint-files", [])

    if locked or requirements or files:
        borrow_pip()
    if locked:
        install_lock(spec)
        # Whatever is installed next must not replace a locked package.
        pins = ["==".join(path.stem.rsplit("-", 1)) for path in site_packages.glob("*.dist-info")]
        constraints.append(write_lines("pins.txt", pins))
    if requirements or files:
        options = ["--requirement=" + file for file in files] + ["--constraint=" + file for file in constraints]
        pip_install(spec, *options, "--", *requirements)

    # Charmcraft's "charm" plugin puts packages at the top of venv, and charms with their own dispatch look there.
    for path in site_packages.iterdir():
        if not (TARGET / path.name).exists():
            (TARGET / path.name).symlink_to(path.relative_to(TARGET))


main()
