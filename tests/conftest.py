pytest_plugins = [
    "tests.support.app",
    "tests.support.provider",
    "tests.support.services",
    "tests.support.site",
    "tests.support.browser",
]
