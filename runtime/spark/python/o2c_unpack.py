"""What the program runs first: puts the other modules in a temporary folder, and starts the launcher."""

import shutil
import sys
import tempfile
from pathlib import Path


def main(files: dict[str, str]) -> None:
    try:
        folder = Path(tempfile.mkdtemp(prefix="omp2cuda-spark-"))
    except OSError as error:
        sys.exit(f"omp2cuda: cannot make a folder for Spark: {error}")
    keeps_files = False
    try:
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        sys.path.insert(0, str(folder))
        import o2c_launcher

        keeps_files = o2c_launcher.main(folder, program=sys.argv[1])
    finally:
        if not keeps_files:
            shutil.rmtree(folder)
