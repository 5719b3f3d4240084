"""The picture of a network: its units and connections, or its matrices."""
