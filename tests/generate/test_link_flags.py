"""How the shim is linked. macOS and Windows cannot run here, so their libraries are made up."""

from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.writing.link_flags import link_flags


def test_two_libraries_of_one_file_name_each_serve_their_own_shim(project):
    header = "int number(void);\n#define NUMBER() number()"
    made = [project(header, f"int number(void) {{ return {n}; }}").build_shim() for n in (1, 2)]
    assert [each.module.NUMBER() for each in made] == [1, 2]


def test_macos_gets_files_frameworks_and_its_own_kind_of_run_path():
    libraries = [
        Library("c", None, None),
        Library("z", None, None),
        Library("go", "/opt/go/libgo.dylib", None, folder="/opt/go"),
        Library("libown.dylib", "/p/libown.dylib", None, True, "/p", "lib/libown.dylib"),
        Library("OpenCL.framework", None, None),
        Library("Go.framework", "/f/Go.framework/Go", None, folder="/f/Go.framework"),
    ]
    flags = link_flags(libraries, "src/mine", "darwin")
    assert " ".join(flags["darwin"]) == (
        "-lz -L/opt/go -lgo -Xlinker -rpath -Xlinker /opt/go "
        "src/mine/lib/libown.dylib -Xlinker -rpath -Xlinker @loader_path/lib "
        "-framework OpenCL -F/f -framework Go -Xlinker -rpath -Xlinker /f"
    )
    assert " ".join(flags["other"]) == "-lz -lgo src/mine/lib/libown.dylib -lOpenCL -lGo -lm"


def test_windows_gets_the_dlls_themselves_and_no_run_path():
    libraries = [
        Library("z", "C:/conda/bin/zlib1.dll", None),
        Library("own.dll", "C:/p/own.dll", None, True, "C:/p", "lib/own.dll"),
        Library("absent", None, None),
    ]
    flags = link_flags(libraries, "src/mine", "win32")["win32"]
    assert flags == ["C:/conda/bin/zlib1.dll", "src/mine/lib/own.dll", "-labsent"]
