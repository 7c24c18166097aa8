pytest_plugins = [
    "tests.support.services",
    "tests.support.site",
    "tests.support.browser",
]
