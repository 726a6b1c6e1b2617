#!/usr/bin/env python3
"""Compares random programs with their sequential builds; see docs/testing.md."""

import sys

from generator.campaign import main

sys.exit(main())
