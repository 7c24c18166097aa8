pytest_plugins = [
    "tests.support.provider",
    "tests.support.services",
    "tests.support.site",
    "tests.support.browser",
]
