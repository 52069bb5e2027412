"""Make a repository, commit a file, and list the lines that a second version changes."""

import hashlib
import tempfile

from structbind_git2 import api as git


def tree_with(repository: git.Repository, text: bytes) -> git.Tree:
    blob = repository.blob_create_from_buffer(text)
    assert git.oid_tostr_s(blob) == hashlib.sha1(b"blob %d\0%s" % (len(text), text)).hexdigest()
    builder = git.Treebuilder.new(repository)
    builder.insert("list.txt", blob, git.FILEMODE_BLOB)
    return git.Tree.lookup(repository, builder.write())


def changes_in(repository: git.Repository) -> list[str]:
    old, new = tree_with(repository, b"tea\nmilk\n"), tree_with(repository, b"tea\nhoney\n")
    author = git.Signature.new("Example", "example@example.org", 0, 0)
    commit = git.Commit.create(repository, None, author, author, None, "One", old, [])
    assert git.Commit.lookup(repository, commit).message() == "One"
    try:
        git.Tree.lookup(repository, commit)
    except git.Error as error:
        assert "type" in str(error)
    else:
        raise AssertionError("a commit was taken for a tree")

    changes = []

    def collect(delta: git.DiffDelta, hunk: git.DiffHunk, line: git.DiffLine) -> int:
        changes.append(f"{chr(line.origin)}{line.content}")
        return 0

    options = git.diff_options_init(git.DIFF_OPTIONS_VERSION)
    options.context_lines = 0
    git.Diff.tree_to_tree(repository, old, new, options).foreach(line_cb=collect)
    return changes


if __name__ == "__main__":
    git.libgit2_init()
    with tempfile.TemporaryDirectory() as folder, git.Repository.init(folder, 0) as repository:
        changes = changes_in(repository)
    assert changes == ["-milk\n", "+honey\n"]
    print(f"libgit2 {git.LIBGIT2_VERSION} found the changes {changes}")
