"""Python's text and names: files, notebooks, function objects and scopes. It knows no tree."""
