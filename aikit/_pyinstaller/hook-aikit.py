"""What PyInstaller cannot find by following aikit's import statements."""

from PyInstaller.utils.hooks import collect_data_files  # type: ignore[import-untyped]

# The replay page is put together from files in the package.
datas = collect_data_files("aikit")

# These modules are imported by name, when they are first needed. Collecting every module instead
# would put the libraries of each installed extra, such as Hypothesis, into every game.
hiddenimports = ["aikit.debug.diagram.api"]
