"""Lets `sudo catchsort doctor` see a station as its service does."""

import os
import pwd
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

USER = "catchsort"


@contextmanager
def as_service_user(credentials: Path, user: str = USER) -> Iterator[None]:
    """Root would pass every check of permissions, and leave files that the service cannot change."""
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        account = None
    if account is None or os.geteuid() != 0:
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        for secret in credentials.glob("broker-*"):
            shutil.chown(shutil.copy(secret, folder), account.pw_uid)
        shutil.chown(folder, account.pw_uid)
        # lgpio makes its pipe in LG_WD, and on import changes to that folder.
        here = Path.cwd()
        os.environ.update(CREDENTIALS_DIRECTORY=folder, LG_WD=folder, HOME=account.pw_dir)
        os.environ.setdefault("GPIOZERO_PIN_FACTORY", "lgpio")
        os.initgroups(user, account.pw_gid)
        os.setresgid(account.pw_gid, account.pw_gid, 0)
        os.setresuid(account.pw_uid, account.pw_uid, 0)
        try:
            yield
        finally:
            os.setresuid(0, 0, 0)
            os.setresgid(0, 0, 0)
            os.chdir(here)
