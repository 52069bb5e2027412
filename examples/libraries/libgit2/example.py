"""Make a repository, commit a file, and list the lines that a second version changes."""

import hashlib
import tempfile

import structbind as sb
import structbind_git2 as git
from structbind_git2.checks import Error


def tree_with(repository: sb.Pointer[git.git_repository], text: bytes) -> sb.Pointer[git.git_tree]:
    blob, written = git.git_oid(), git.git_oid()
    git.git_blob_create_from_buffer(blob, repository, text, len(text))
    assert git.git_oid_tostr_s(blob) == hashlib.sha1(b"blob %d\0%s" % (len(text), text)).hexdigest()

    builder = sb.Pointer[sb.Pointer[git.git_treebuilder]]()
    git.git_treebuilder_new(builder, repository, None)
    git.git_treebuilder_insert(None, builder[0], "list.txt", blob, git.GIT_FILEMODE_BLOB)
    git.git_treebuilder_write(written, builder[0])
    tree = sb.Pointer[sb.Pointer[git.git_tree]]()
    git.git_tree_lookup(tree, repository, written)
    return tree[0]


def changes_in(repository: sb.Pointer[git.git_repository]) -> list[str]:
    old, new = tree_with(repository, b"tea\nmilk\n"), tree_with(repository, b"tea\nhoney\n")

    author = sb.Pointer[sb.Pointer[git.git_signature]]()
    git.git_signature_new(author, "Example", "example@example.org", 0, 0)
    head = git.git_oid()
    git.git_commit_create(head, repository, "HEAD", author[0], author[0], None, "One", old, 0, None)
    commit = sb.Pointer[sb.Pointer[git.git_commit]]()
    git.git_commit_lookup(commit, repository, head)
    assert git.git_commit_message(commit[0]) == "One"
    try:
        git.git_tree_lookup(sb.Pointer[sb.Pointer[git.git_tree]](), repository, head)
    except Error as error:
        assert "type" in str(error)
    else:
        raise AssertionError("a commit was taken for a tree")

    options = git.GIT_DIFF_OPTIONS_INIT()
    options.context_lines = 0
    diff = sb.Pointer[sb.Pointer[git.git_diff]]()
    git.git_diff_tree_to_tree(diff, repository, old, new, options)
    changes = []

    def collect(delta: object, hunk: object, line: sb.Pointer[git.git_diff_line], _: object) -> int:
        changes.append(f"{chr(line[0].origin)}{line[0].content}")
        return 0

    git.git_diff_foreach(diff[0], None, None, None, git.git_diff_line_cb(collect), None)
    return changes


git.git_libgit2_init()
with tempfile.TemporaryDirectory() as folder:
    made = sb.Pointer[sb.Pointer[git.git_repository]]()
    git.git_repository_init(made, folder, 0)
    with made[0] as repository:
        changes = changes_in(repository)
assert changes == ["-milk\n", "+honey\n"]
print(f"libgit2 {git.LIBGIT2_VERSION} found the changes {changes}")
