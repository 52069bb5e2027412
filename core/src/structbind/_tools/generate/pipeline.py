"""The passes, in order."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from structbind._plugins.info import printable
from structbind._tools.generate import model, note_files
from structbind._tools.generate.api import names as api_names
from structbind._tools.generate.api.rehearsal import rehearse_forms
from structbind._tools.generate.notes import Note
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
from structbind._tools.generate.shaping import forwarding, lifetimes, selection
from structbind._tools.generate.shaping.contracts import apply_notes
from structbind._tools.generate.shaping.guesses import guess_lengths
from structbind._tools.generate.shaping.hiding import let_macros_hide
from structbind._tools.generate.shaping.keys import Index
from structbind._tools.generate.shaping.linking import link
from structbind._tools.generate.shaping.naming import assign_names
from structbind._tools.generate.shaping.rehearsal import rehearsed
from structbind._tools.generate.shaping.reuse import use_plugins
from structbind._tools.generate.shaping.tables import find_tables
from structbind._tools.generate.shaping.values import Values
from structbind._tools.generate.writing import project, shim
from structbind._tools.generate.writing.bundling import bundle


@dataclass
class Generated:
    """`passed_over` has, by folder, the included headers of the library that were not taken.

    `outdated` are generated files that an earlier run has left, and this one does not write.
    """

    files: dict[str, str | bytes]
    outdated: list[Path]
    header: model.Header
    titles: str
    dependencies: list[str]
    passed_over: dict[str, list[str]]
    warnings: list[str]


@dataclass
class Study:
    """What is to be bound, with its contracts and names, and what it was read from."""

    header: model.Header
    names: api_names.Names
    unit: Unit
    scope: Scope
    sources: list[str]
    flags: Flags
    libraries: Libraries
    dependencies: list[str]
    warnings: list[str]


def study(settings: Settings, progress: Progress) -> Study:
    notes = note_files.gather(settings)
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
    warnings = _add_contracts(wanted, reading, unit, notes, settings)
    # Contracts bring in deallocators, and an imported struct no longer needs its members' types.
    header = model.Header(selection.with_needs(d for d in wanted if d.own and d.c_name))
    link(header.declarations, libraries, shim=settings.shim)
    probes.evaluate_alignments(unit, reading.header.alignments)
    shim.leave_out_what_does_not_compile(unit, header)
    assign_names(header)
    with rehearsed(header, progress) as bindings:
        names = api_names.assign(header, settings.prefix)
        rehearse_forms(header, names, bindings, progress)
    warnings += reading.warnings()
    return Study(header, names, unit, scope, sources, flags, libraries, dependencies, warnings)


def generate(settings: Settings, progress: Progress) -> Generated:
    """The generated files of the project. Nothing is written."""
    studied = study(settings, progress)
    header, libraries = studied.header, studied.libraries
    bundled = bundle(studied.unit, studied.sources, settings)
    titles = printable(", ".join(os.path.basename(path) for path, _ in bundled.headers))
    files = project.files(
        settings, titles, header, studied.names, bundled, libraries.named, studied.flags.options
    )
    return Generated(
        files,
        outdated=project.outdated(settings, files),
        header=header,
        titles=titles,
        dependencies=studied.dependencies,
        passed_over={} if settings.only else studied.scope.passed_over(),
        warnings=[
            *(_not_found(each) for each in libraries.named if not each.path),
            *studied.warnings,
        ],
    )


def _not_found(library: Library) -> str:
    note = f"the library {library.name!r} is not found here; calls will need it"
    is_outside = library.by_path and not library.shipped_as
    return f"{note} at that path, and no copy of it ships" if is_outside else note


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
) -> list[str]:
    """The header's word goes before a guess, and a note before both. Gives any warnings."""
    declarations = list(dict.fromkeys([*wanted, *forwarding.called_by_macros(wanted)]))
    functions = [d for d in declarations if isinstance(d, model.Function)]
    gcc_attributes.apply(unit.preprocessed().output, functions, reading.deallocator)
    guess_lengths(declarations)
    lifetimes.know_the_c_library(functions)
    index = Index(declarations)
    functions += find_tables(declarations, index, notes)
    everything = reading.header.declarations
    values = Values(index, everything, reading.deallocator, settings.package_folder)
    warnings = apply_notes(notes, index, values)
    forwarding.inherit(functions)
    lifetimes.derive(declarations, functions)
    forwarding.follow_deallocators(functions)
    return warnings


def _nothing_declared(unit: Unit) -> str:
    included = [i.include.name for i in unit.tree.get_includes() if i.depth == 2]
    message = "the named headers declare nothing themselves"
    if included:
        return f"{message}; also name those that they include, such as {', '.join(included[:5])}"
    return f"{message}; a macro given with -D may enable their contents"
