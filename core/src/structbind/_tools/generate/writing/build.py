"""Write `setup.py`, which lists the package's data and builds the shim."""

from __future__ import annotations

import glob
import hashlib
import json
import posixpath
import sys
from collections.abc import Sequence
from pathlib import Path

from structbind._tools.generate.reading.compiler import options_for
from structbind._tools.generate.reading.cplusplus import is_cplusplus
from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.settings import Settings, read_toml
from structbind._tools.generate.writing.bundling import Bundle, Reference
from structbind._tools.generate.writing.link_flags import link_flags
from structbind._tools.generate.writing.source import Brackets, assignment, literal

_HEADING = '''\
"""Builds the plugin. `structbind generate` writes this file; do not edit it."""

import hashlib
import json
{imports}import sys
import tomllib
from pathlib import Path

'''

_FRESHNESS = """\
MADE_FROM = "{digest}"
{note_files}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


def read(path: str) -> dict[str, dict[str, object]]:
    return tomllib.loads(Path(path).read_text("utf-8-sig"))


# A note that was added since would be missing from the plugin, and its check with it.
if digest(read("pyproject.toml").get("tool", {{}}).get("structbind")) != MADE_FROM or any(
    Path(path).is_file() and digest(read(path)) != known for path, known in NOTE_FILES.items()
):
    sys.exit("The options or notes have changed since the plugin was made; run structbind generate")
"""

_PLAIN = "from setuptools import setup\n\n{settings}\n\nsetup(package_data={{PACKAGE: DATA}})\n"

_WHEEL = '''\
class Wheel(bdist_wheel):
    """{doc}"""

    def get_tag(self) -> tuple[str, str, str]:
        return {tag}, super().get_tag()[2]
'''
_ANY_PYTHON = "The binaries here are plain shared libraries, so one wheel serves every Python."
_STABLE_ABI = "The shim uses Python's stable ABI, so the wheel serves this Python and later ones."
_ONE_PYTHON = "The shim uses Python.h without Py_LIMITED_API, so the wheel serves one Python."

_WITH_LIBRARY = """\
from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel

{settings}


class ForOnePlatform(Distribution):
    def has_ext_modules(self) -> bool:
        return True


{wheel}

setup(package_data={{PACKAGE: DATA}}, distclass=ForOnePlatform, cmdclass={{"bdist_wheel": Wheel}})
"""

_WITH_SHIM = '''\
from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

{settings}

WINDOWS = sys.platform == "win32"
# These come after Python's own flags, of which NDEBUG could change a header's meaning.
COMMON = ["-O2", "-g0", "-fwrapv", "-w", "-UNDEBUG", *["-mlong-double-64"] * WINDOWS]
# The compiler that built Python may not be here, and the headers were read as the usual one does.
for variable, usual in (("CC", "cc"), ("CXX", "c++")):
    if shutil.which(usual):
        os.environ.setdefault(variable, usual)


class BuildShim(build_ext):
    """The shim is built with the flags that the headers were read with."""

    def get_ext_filename(self, name: str) -> str:
        return str(Path(*name.split("."))) + (".dll" if WINDOWS else ".so")

    def build_extension(self, extension: Extension) -> None:
        output = Path(self.get_ext_fullpath(extension.name))
        log = output.with_suffix(".log")
        output.parent.mkdir(parents=True, exist_ok=True)
        output.unlink(missing_ok=True)
        log.unlink(missing_ok=True)
        if extension.optional and not shutil.which(compiler := self.compiler.compiler_so[0]):
            log.write_text(f"The compiler {{compiler}} was not found.", "utf-8")
            self.warn(f"{{compiler}} is not installed, so inline functions will not work")
            return
        # Python's folder has headers with common names, such as object.h.
        self.compiler.set_include_dirs([])
        objects = []
        for source, flags in SOURCES.items():
            flags = [*COMMON, *flags]
            objects += self.compiler.compile([source], self.build_temp, extra_postargs=flags)
        link = LINK.get(sys.platform, LINK["other"])
        self.compiler.link_shared_object(
            objects, str(output), extra_postargs=link, target_lang=extension.language
        )

    def build_extensions(self) -> None:
        # The inherited method would turn an optional extension's errors into warnings.
        self.build_extension(self.extensions[0])


{wheel}

# Another platform may include other headers beside these than the one that generated this did.
BESIDE = [path for name in DEPENDS for path in Path(name).parent.glob("*.h*") if path.is_file()]
SHIM = Extension(
    f"{{PACKAGE}}._compiled",
    list(SOURCES),
    depends=sorted({{*DEPENDS, *map(Path.as_posix, BESIDE)}}),
    language={language},
    optional={optional},
)
setup(
    package_data={{PACKAGE: DATA}},
    ext_modules=[SHIM],
    cmdclass={{"build_ext": BuildShim, "bdist_wheel": Wheel}},
    # Headers are read as GNU C, which MSVC does not compile.
    options={{"build_ext": {{"compiler": "mingw32"}}}} if WINDOWS else {{}},
)
'''


def setup_script(
    project: Settings,
    data: Sequence[str],
    compiled: Sequence[str],
    bundle: Bundle,
    options: Sequence[str],
    libraries: Sequence[Library],
) -> str:
    """`data` are the paths in the package that are no Python, and `compiled` the shim's files."""
    has_shim, has_cxx = bool(compiled), any(map(is_cplusplus, compiled))
    package = project.package
    folder = f"src/{package}"
    patterns = dict.fromkeys(
        "include/**/*" if p.startswith("include/") else glob.escape(p) for p in data
    )
    settings = [f"PACKAGE = {literal(package)}", *_list("DATA", list(patterns))]
    template = _WITH_LIBRARY if any(library.shipped_as for library in libraries) else _PLAIN
    if has_shim:
        template = _WITH_SHIM
        flags = [
            *(f"-I{_folder(each, folder)}" for each in bundle.folders),
            *(f"-idirafter{_folder(each, folder)}" for each in bundle.last_resort),
        ]
        link = link_flags(libraries, folder, sys.platform)
        # The linker needs some of the compiler's options too, such as -pthread and -fopenmp.
        for_linker = [option for option in options if option.startswith(("-f", "-m", "-pthread"))]
        rows = [
            Brackets(f"{literal(name)}: [", list(map(literal, [*for_linker, *words])), "]")
            for name, words in link.items()
        ]
        sources = [f"{literal(p)}: {'CXX_FLAGS' if is_cplusplus(p) else 'FLAGS'}" for p in compiled]
        settings += _list("FLAGS: list[str]", [*flags, *options_for("c", options)])
        if has_cxx:
            settings += _list("CXX_FLAGS: list[str]", [*flags, *options_for("c++", options)])
        settings += assignment("SOURCES", Brackets("{", sources, "}"))
        settings += _list("DEPENDS", [*(bundle.sources.values() or compiled), *bundle.depends])
        settings += assignment("LINK", Brackets("{", rows, "}"))
    return _HEADING.format(imports="import os\nimport shutil\n" * has_shim) + template.format(
        settings="\n".join([*settings, _freshness(project)]).rstrip(),
        wheel=_wheel(options, uses_python=has_shim and bundle.uses_python),
        language=literal("c++" if has_cxx else "c"),
        # With no compiler a plugin still serves, less its macros, unless it has C of its own.
        optional=not bundle.sources,
    )


def _freshness(project: Settings) -> str:
    def digest(value: object) -> str:
        return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]

    rows = [
        f'{literal(path)}: "{digest(read_toml(Path(project.path(path)))[1])}"'
        for path in project.notes_from
        if path.endswith(".toml")
    ]
    note_files = assignment("NOTE_FILES: dict[str, str]", Brackets("{", rows, "}"))
    return _FRESHNESS.format(digest=digest(project.recorded), note_files="\n".join(note_files))


def _wheel(options: Sequence[str], *, uses_python: bool) -> str:
    if not uses_python:
        return _WHEEL.format(doc=_ANY_PYTHON, tag='"py3", "none"')
    if any(option.startswith("-DPy_LIMITED_API") for option in options):
        return _WHEEL.format(doc=_STABLE_ABI, tag='super().get_tag()[0], "abi3"')
    return _WHEEL.format(doc=_ONE_PYTHON, tag="*super().get_tag()[:2]")


def _list(name: str, items: Sequence[str]) -> list[str]:
    return assignment(name, Brackets("[", list(map(literal, items)), "]"))


def _folder(reference: Reference, package_folder: str) -> str:
    if not reference.copied:
        return reference.path
    return posixpath.normpath(f"{package_folder}/include/{reference.path}")
