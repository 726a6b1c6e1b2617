#!/usr/bin/env python3
"""Changes C programs at random, and compares what the passes make of them with gcc's builds; see docs/testing.md."""

import sys

from mutants.campaign import main

sys.exit(main())
