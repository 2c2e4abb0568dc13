"""Shows one folder at another as APFS would: it finds a name in any Unicode form, and keeps the one it was given.

    folding_fs.py STORED MOUNTED ignore-case|mind-case
"""

import os
import sys
import unicodedata

import fusepy

STAT_FIELDS = ["st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks"]


class Folding(fusepy.Operations):
    use_ns = True

    def __init__(self, root: str, ignores_case: bool):
        self.root = root
        self.ignores_case = ignores_case

    def folded(self, name: str) -> str:
        return unicodedata.normalize("NFD", name.lower() if self.ignores_case else name)

    def stored(self, path):
        found = self.root
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{found}/{name}") and os.path.isdir(found):
                name = next((it for it in os.listdir(found) if self.folded(it) == self.folded(name)), name)
            found = f"{found}/{name}"
        return found

    def __call__(self, operation, path, *args):
        return super().__call__(operation, path and self.stored(path), *args)

    chmod = staticmethod(os.chmod)
    mkdir = staticmethod(os.mkdir)
    open = staticmethod(os.open)
    readlink = staticmethod(os.readlink)
    rmdir = staticmethod(os.rmdir)
    unlink = staticmethod(os.unlink)

    def getattr(self, path, handle=None):
        stat = os.fstat(handle) if handle else os.lstat(path)
        times = {f"st_{it}time": getattr(stat, f"st_{it}time_ns") for it in "acm"}
        return times | {field: getattr(stat, field) for field in STAT_FIELDS}

    def readdir(self, path, handle):
        return [".", "..", *os.listdir(path)]

    def create(self, path, mode):
        return os.open(path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def truncate(self, path, length, handle=None):
        os.truncate(handle or path, length)

    def release(self, path, handle):
        os.close(handle)

    def rename(self, old, new):
        """The file ends up with the name as it was asked for, also when it replaces another."""
        stored = self.stored(new)
        os.rename(old, stored)
        os.rename(stored, os.path.join(os.path.dirname(stored), os.path.basename(new)))

    def link(self, path, existing):
        os.link(self.stored(existing), path)

    def symlink(self, path, target):
        os.symlink(target, path)

    def utimens(self, path, times):
        os.utime(path, ns=times, follow_symlinks=False)


if __name__ == "__main__":
    stored, mounted, case = sys.argv[1:]
    fusepy.FUSE(Folding(stored, case == "ignore-case"), mounted, nothreads=True, use_ino=True, hard_remove=True,
                attr_timeout=0, entry_timeout=0)
