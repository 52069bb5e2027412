"""Finding libraries and their symbols."""

import shutil

import pytest

import structbind as sb


def test_a_library_opens_on_first_use_and_a_failure_lists_what_was_tried():
    library = sb.Library("absent", "libmissing.so.3")

    @library.function
    def anything() -> None: ...

    with pytest.raises(sb.LibraryNotFoundError, match=r"(?s)libabsent\.so: .*libmissing\.so\.3: "):
        anything()


def test_a_file_that_is_no_library_gives_the_loaders_reason(tmp_path):
    (tmp_path / "libtext.so").write_text("only some text, but enough of it for a header " * 3)
    with pytest.raises(sb.LibraryNotFoundError, match="ELF"):
        sb.Library(tmp_path / "libtext.so").open()


def test_a_short_name_finds_the_newest_version_with_no_tools(build_c, tmp_path, monkeypatch):
    for version in (9, 10):
        built = build_c(f"int version(void) {{ return {version}; }}")
        shutil.copy(built, tmp_path / f"libversioned.so.{version}")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    library = sb.Library("absent", "versioned")

    @library.function
    def version() -> sb.c_int: ...

    assert (version(), library.path) == (10, str(tmp_path / "libversioned.so.10"))


def test_a_variable_is_reached_by_its_address(build_c):
    library = sb.Library(build_c("int answer = 42;"))
    assert sb.Pointer[sb.c_int].from_address(library.address("answer"))[0] == 42
    assert "answer" in library
    assert "question" not in library


def test_a_missing_symbol_fails_only_when_it_is_used():
    @sb.Library("m").function
    def no_such_function() -> None: ...

    with pytest.raises(sb.SymbolNotFoundError, match="libm.*'no_such_function'"):
        no_such_function()


@pytest.mark.parametrize(("name", "error"), [("", ValueError), ("a\0", ValueError), (3, TypeError)])
def test_a_bad_name_is_refused(name, error):
    with pytest.raises(error, match="library's name"):
        sb.Library(name)
