"""Five ordinary mistakes, the exceptions to the recipe's patterns, and many rounds."""

import structbind_git2 as c
from example import changes_in, tree_with
from leaks import assert_flat
from pytest import raises
from structbind_git2 import api as git

import structbind as sb

git.libgit2_init()
repository = git.Repository.init("repository", 0)
tree = tree_with(repository, b"tea\n")
entry = git.TreeEntry.byindex(tree, 0)

with raises(sb.NullPointerError):
    git.Tree.lookup(None, tree.id())
with raises(sb.NullPointerError):
    git.Tree.lookup(repository, None)
with raises(TypeError):
    repository.blob_create_from_buffer(b"tea", 1000)
with raises(ValueError):
    c.git_blob_create_from_buffer(git.Oid(), repository, b"tea", 1000)

repository.free()
with raises(sb.ClosedError):
    repository.path()
with raises(sb.ClosedError):
    repository.free()
sb.close(repository)
with raises(sb.ClosedError):
    tree.entrycount()
with raises(sb.ClosedError):
    entry.name()

tree = tree_with(git.Repository.open("repository"), b"tea\n")  # Only the tree has the repository.
repository = tree.owner()
assert git.Blob.lookup(repository, git.TreeEntry.byindex(tree, 0).id()).rawcontent() == b"tea\n"

low, high = git.oid_fromstr("0" * 39 + "1"), git.oid_fromstr("f" * 40)
assert git.oid_cmp(low, high) < 0 and git.oid_streq(low, "f" * 40) == -1

author = git.Signature.new("Example", "example@example.org", 0, -60)
root = git.Commit.lookup(
    repository, git.Commit.create(repository, None, author, author, None, "Root", tree, [])
)
tips = [git.Commit.create(repository, None, author, author, None, m, tree, [root]) for m in "abc"]
assert git.oid_equal(repository.merge_base_many(tips), root.id()) and root.time_offset() == -60

config = git.Config.open_ondisk("settings")
config.set_string("tea.kind", "green")
for _ in range(3):  # If the entry were freed, the configuration would lose its own.
    with git.ConfigIterator.new(config) as entries:
        setting = entries.config_next()
        assert (setting.name, setting.value) == ("tea.kind", "green")
    with raises(sb.ClosedError):
        _ = setting.name

repository = git.Repository.open("repository")
assert_flat(lambda: changes_in(repository))
