"""A package that adds to npumux through entry points."""


def install_extras(folder, source, entry_points):
    """Its module is `extras`. Put the folder on PYTHONPATH."""
    (folder / "extras.py").write_text(source)
    metadata = folder / "extras-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: extras\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(entry_points)
