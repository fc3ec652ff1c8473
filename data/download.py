"""Fetch the contest's valid_data/ and train_data/ into the checkout's root, and check their SHA-256.

The pictures belong to the Polish AI Olympiad. This script needs the standard library alone.
"""

import argparse
import hashlib
import json
import secrets
import sys
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

COMMIT = "a3ab803ce131ec351f6c91169db61ca859f83d93"
SOURCE = (
    f"https://raw.githubusercontent.com/OlimpiadaAI/I-OlimpiadaAI/{COMMIT}/first_stage/color_quantization"
)
CHECKSUMS = Path(__file__).resolve().with_name("checksums.json")
# Ten times the largest picture: a wrong server cannot fill the memory.
MAX_BYTES = 20_000_000
TIMEOUT_SECONDS = 30


def fetch(url: str, path: Path, checksum: str) -> bool:
    """Download `url` to `path`, whole and checked or not at all. Return False if it was there already."""
    if path.exists():
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise ValueError("another file of that name is in the way, so move or delete it")
        return False
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        content = response.read(MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != checksum:
        raise ValueError("what the server sent has the wrong SHA-256")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return True


def main(arguments: Sequence[str] | None = None) -> int:
    """Fetch the pictures that are missing, stopping at the first failure, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default=SOURCE, help="the address that the two folders lie under")
    parser.add_argument("--out", type=Path, default=CHECKSUMS.parent.parent, help="where to put them")
    options = parser.parse_args(arguments)
    for name, checksum in json.loads(CHECKSUMS.read_bytes()).items():
        try:
            fetched = fetch(f"{options.source.rstrip('/')}/{name}", options.out / name, checksum)
        except (OSError, ValueError, HTTPException) as error:
            print(f"Error: Cannot fetch {name}: {getattr(error, 'reason', error)}.", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
        print(f"{name}: {'fetched' if fetched else 'already here'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
