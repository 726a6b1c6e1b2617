"""PySpark's daemon for local mode. It imports from the launcher's link to the package, and keeps the archives
off its path, since every task would list them again."""

import runpy
import sys

if __name__ == "__main__":
    sys.path[:] = [place for place in sys.path if not place.endswith(("pyspark.zip", ".jar"))]
    runpy.run_module("pyspark.daemon", run_name="__main__")
