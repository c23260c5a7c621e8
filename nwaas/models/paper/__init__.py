"""The paper's own recipe: its networks and its three losses."""
