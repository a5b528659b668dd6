"""What differs when a graph was written for another tool."""
