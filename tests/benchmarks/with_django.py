"""Imported first by a benchmark that uses tests.support, some of which imports models."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
