"""The passes, in order."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from structbind._plugins.info import printable
from structbind._tools.generate import model
from structbind._tools.generate.notes import Note, read_notes
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.reading import gcc_attributes, probes
from structbind._tools.generate.reading.compiler import Compiler, words_of_cc
from structbind._tools.generate.reading.flags import Flags, from_pkg_config
from structbind._tools.generate.reading.headers import Reading
from structbind._tools.generate.reading.libraries import Libraries, Library
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.scope import Scope
from structbind._tools.generate.reading.search import SearchPath, includable
from structbind._tools.generate.settings import Settings
from structbind._tools.generate.shaping import selection
from structbind._tools.generate.shaping.contracts import Annotator
from structbind._tools.generate.shaping.guesses import guess_lengths
from structbind._tools.generate.shaping.hiding import let_macros_hide
from structbind._tools.generate.shaping.linking import link
from structbind._tools.generate.shaping.naming import assign_names
from structbind._tools.generate.shaping.rehearsal import rehearse
from structbind._tools.generate.shaping.reuse import use_plugins
from structbind._tools.generate.writing import project, shim
from structbind._tools.generate.writing.bundling import bundle


@dataclass
class Generated:
    """`passed_over` has, by folder, the included headers of the library that were not taken.

    `outdated` are generated files that an earlier run may have left, and this one does not write.
    """

    files: dict[str, str | bytes]
    outdated: list[Path]
    header: model.Header
    titles: str
    dependencies: list[str]
    passed_over: dict[str, list[str]]
    warnings: list[str]


def generate(settings: Settings, progress: Progress) -> Generated:
    """The generated files of the project. Nothing is written."""
    notes = list(read_notes(settings.notes))
    sources = _sources(settings)
    compiler, flags = _compiler(settings)
    libraries = Libraries(settings, flags, compiler)
    unit, scope = _parse(settings, compiler, flags)
    if libraries.named:
        scope.take_the_libraries_headers(libraries)

    reading = Reading(unit, scope, sources)
    reading.declarations(progress)
    reading.macros(notes, libraries)
    link(reading.header.declarations, libraries, shim=settings.shim)
    let_macros_hide(reading.header.declarations)
    wanted = selection.wanted(reading.header.declarations)
    selection.check_patterns(wanted, settings.only, (entry.name for entry in unit.entries))
    if not wanted:
        raise ValueError(_nothing_declared(unit))

    dependencies = use_plugins(wanted, settings.use)
    _add_contracts(wanted, reading, unit, notes, settings)
    # Contracts bring in deallocators, and an imported struct no longer needs its members' types.
    header = model.Header(selection.with_needs(d for d in wanted if d.own and d.c_name))
    link(header.declarations, libraries, shim=settings.shim)
    probes.evaluate_alignments(unit, reading.header.alignments)
    shim.leave_out_what_does_not_compile(unit, header)
    assign_names(header)
    rehearse(header, progress)

    bundled = bundle(unit, sources, settings)
    titles = printable(", ".join(os.path.basename(path) for path, _ in bundled.headers))
    files = project.files(settings, titles, header, bundled, libraries.named, flags.options)
    return Generated(
        files,
        outdated=[] if header.in_shim() else [settings.package_folder / "_shim.c"],
        header=header,
        titles=titles,
        dependencies=dependencies,
        passed_over={} if settings.only else scope.passed_over(),
        warnings=[_not_found(library) for library in libraries.named if not library.path],
    )


def _not_found(library: Library) -> str:
    note = f"the library {library.name!r} is not found here; calls will need it"
    return f"{note} at that path, and no copy of it ships" if library.by_path else note


def _sources(settings: Settings) -> list[str]:
    paths = list(dict.fromkeys(includable(settings.path(source)) for source in settings.sources))
    if paths and not settings.shim:
        raise ValueError("--source needs the shim, so it cannot go with --no-shim")
    for path in paths:
        if not os.path.isfile(path):
            raise FileNotFoundError(f"the source {path} does not exist")
    return paths


def _compiler(settings: Settings) -> tuple[Compiler, Flags]:
    command, own_flags = words_of_cc()
    flags = Flags(folders=[settings.path(folder) for folder in settings.include_dirs])
    flags.add([*own_flags, *from_pkg_config(settings.pkg_config)], os.path.abspath)
    flags.add(settings.cflags, settings.path)
    flags.options += (f"-D{define}" for define in settings.defines)
    return Compiler(command, flags.options), flags


def _parse(settings: Settings, compiler: Compiler, flags: Flags) -> tuple[Unit, Scope]:
    search = SearchPath(compiler, tuple(dict.fromkeys(flags.folders)), tuple(flags.last_resort))
    paths = [search.locate(header, settings.path(header)) for header in settings.headers]
    files = [path for path in paths if not os.path.isdir(path)]
    if not files:
        raise IsADirectoryError(f"{paths[0]} is a folder; also name its main header")
    forced = [search.locate(header, settings.path(header)) for header in flags.forced]
    unit = Unit([*forced, *files], search)
    return unit, Scope(unit, paths, settings.only)


def _add_contracts(
    wanted: list[model.Declaration],
    reading: Reading,
    unit: Unit,
    notes: list[Note],
    settings: Settings,
) -> None:
    """The header's word goes before a guess, and a note before both."""
    functions = [d for d in wanted if isinstance(d, model.Function)]
    gcc_attributes.apply(unit.preprocessed().output, functions, reading.deallocator)
    guess_lengths(wanted)
    annotator = Annotator(wanted, reading.deallocator, settings.package_folder)
    for note in notes:
        annotator.apply(note)


def _nothing_declared(unit: Unit) -> str:
    included = [i.include.name for i in unit.tree.get_includes() if i.depth == 2]
    message = "the named headers declare nothing themselves"
    if included:
        return f"{message}; also name those that they include, such as {', '.join(included[:5])}"
    return f"{message}; a macro given with -D may enable their contents"
