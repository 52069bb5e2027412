"""Finding a library's file on each system, and saying why one does not open."""

import os
import shutil
import sys
import zlib

import pytest

import structbind as sb
from structbind._calls import library_search

# This system's search path, and its name for one version of the library "versioned".
VARIABLE, VERSIONED = {
    "win32": ("PATH", "libversioned-{}.dll"),
    "darwin": ("DYLD_LIBRARY_PATH", "libversioned.{}.dylib"),
}.get(sys.platform, ("LD_LIBRARY_PATH", "libversioned.so.{}"))


def touch(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def candidates(monkeypatch, system, name):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        return list(library_search.candidate_files(name))


def test_c_and_m_open_everywhere():
    @sb.Library("c").function
    def snprintf(
        into: sb.VoidPtr, size: sb.size_t, form: sb.CString, *rest: sb.VarArgs
    ) -> sb.c_int: ...

    @sb.Library("m").function
    def ldexp(fraction: sb.float64, exponent: sb.c_int) -> sb.float64: ...

    text = bytearray(16)
    assert text[: snprintf(text, 16, "%s %.1f", "is", ldexp(0.75, 1))] == b"is 1.5"


def test_zlib_opens_by_its_short_name():
    @sb.Library("z").function
    def crc32(start: sb.c_ulong, data: sb.CString, size: sb.c_uint) -> sb.c_ulong: ...

    assert crc32(0, "abc", 3) == zlib.crc32(b"abc")


def test_a_library_opens_on_first_use_and_a_failure_lists_what_was_tried():
    @sb.Library("absent", "libmissing.so.3").function
    def anything() -> None: ...

    tried = rf"(?s)install it.*{VARIABLE}.*libabsent\.\w+: .*libmissing\.so\.3: "
    with pytest.raises(sb.LibraryNotFoundError, match=tried):
        anything()


def test_a_file_that_is_no_library_gives_the_loaders_reason(tmp_path):
    path = tmp_path / "libtext.so"
    path.write_text("only some text, but enough of it for a header " * 3)
    reason = "(?s)found but does not load.*(ELF|mach-o|Win32|Bad EXE)"
    with pytest.raises(sb.LibraryNotFoundError, match=reason):
        sb.Library(path).open()


def test_a_library_whose_dependency_is_missing_is_not_said_to_be_missing(build_c):
    needed = build_c("int needed(void) { return 1; }", "-o", "libneeded.so").with_name(
        "libneeded.so"
    )
    library = build_c("int needed(void); int use(void) { return needed(); }", str(needed))
    needed.unlink()
    with pytest.raises(sb.LibraryNotFoundError, match="found but does not load") as caught:
        sb.Library("absent", library).open()
    assert "absent." not in str(caught.value) and "install it" not in str(caught.value)


def test_a_short_name_finds_the_newest_version_with_no_tools(build_c, tmp_path, monkeypatch):
    for version in (9, 10):
        built = build_c(f"int version(void) {{ return {version}; }}")
        shutil.copy(built, tmp_path / VERSIONED.format(version))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    library = sb.Library("absent", "versioned")

    @library.function
    def version() -> sb.c_int: ...

    assert (version(), library.path) == (10, str(tmp_path / VERSIONED.format(10)))


def test_the_folders_in_the_loaders_configuration_are_searched_in_order(tmp_path, monkeypatch):
    touch(*(tmp_path / folder / "libfound.so.1" for folder in ("a", "b", "c", "commented")))
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "2.conf").write_text(f"  {tmp_path}/a  \ninclude ../parts/none.conf\n")
    (tmp_path / "parts" / "1.conf").write_text(
        f"{tmp_path}/c # why\ninclude {tmp_path}/main.conf\n"
    )
    (tmp_path / "main.conf").write_text(
        f"#{tmp_path}/commented\ninclude\tparts/*.conf\n{tmp_path}/b"
    )
    monkeypatch.setattr(library_search, "LOADER_CONFIGURATION", str(tmp_path / "main.conf"))
    expected = ["libfound.so", *(f"{tmp_path}/{folder}/libfound.so.1" for folder in "cab")]
    assert candidates(monkeypatch, "linux", "found") == expected


def test_macos_tries_dylibs_and_then_frameworks(tmp_path, monkeypatch):
    files = [tmp_path / name for name in ("libGo.10.dylib", "libGo.9.2.dylib", "libGo.dylib")]
    framework = os.path.join(tmp_path, "Go.framework/Go")
    touch(*files, tmp_path / "libGo.extra.dylib", tmp_path / framework)
    monkeypatch.setenv("DYLD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("DYLD_FRAMEWORK_PATH", str(tmp_path))
    system = "/System/Library/Frameworks/Go.framework/Go"
    expected = [*map(str, files), "/usr/lib/libGo.dylib", framework, system]
    assert candidates(monkeypatch, "darwin", "Go") == expected


@pytest.mark.parametrize("name", ["crypto", "ssl", "libssl.dylib", "libcrypto"])
def test_macos_tries_neither_the_stubs_that_abort_nor_the_current_folder(
    name, tmp_path, monkeypatch
):
    touch(tmp_path / "libcrypto.dylib", tmp_path / "libssl.dylib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DYLD_LIBRARY_PATH", ".")
    found = candidates(monkeypatch, "darwin", name)
    assert all(path.startswith("/") for path in found)
    assert not {"/usr/lib/libcrypto.dylib", "/usr/lib/libssl.dylib"} & set(found)


def test_windows_tries_its_names_along_the_path_but_never_the_current_folder(tmp_path, monkeypatch):
    files = [tmp_path / "bin" / name for name in ("go.dll", "go-1.dll", "libgo-8.dll")]
    touch(*files, tmp_path / "bin" / "libgo3.dll", tmp_path / "go-2.dll")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(tmp_path / "bin")]))
    expected = ["go.dll", "libgo.dll", "golib.dll", *map(str, files)]
    assert candidates(monkeypatch, "win32", "go") == expected


@pytest.mark.parametrize(("name", "error"), [("", ValueError), ("a\0", ValueError), (3, TypeError)])
def test_a_bad_name_is_refused(name, error):
    with pytest.raises(error, match="library's name"):
        sb.Library(name)
