"""Everything that can stand behind `engine.ports.Model`."""
