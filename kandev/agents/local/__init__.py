"""The model that runs on this machine: fetched, converted and served by a child process."""
