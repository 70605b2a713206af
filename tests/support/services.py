"""Tests that need a service skip without it, except in CI, which must provide them all."""

import os

import pytest


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)
