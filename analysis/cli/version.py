"""The installed version."""


def version() -> str:
    from importlib import metadata  # It is slow to import, and few runs ask.

    try:
        return metadata.version("polyregion")
    except metadata.PackageNotFoundError:
        return "0+uninstalled"
