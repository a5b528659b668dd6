"""The admin's pages for workflows. Importing a module registers its models."""

from workflows.admin import records, workflows

__all__ = ["records", "workflows"]
