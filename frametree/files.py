"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from pathlib import Path

FilePath = str | os.PathLike[str]


def write_whole(path: FilePath, content: bytes) -> None:
    """Write beside `path`, then swap the finished file in."""
    final = Path(path).expanduser().resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {final}: its folder does not exist. Create it first."
        )
    draft = final.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, final)
    finally:
        draft.unlink(missing_ok=True)


def deliver(text: str, path: FilePath | None, encoding: str = "utf-8") -> str | None:
    """Write the text, or with no path return it."""
    if path is None:
        return text
    write_whole(path, text.encode(encoding))
    return None
