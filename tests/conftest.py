import signal

# A shell's background job, or nohup, ignores these, and so would every process that a test sends them to.
for number in (signal.SIGINT, signal.SIGHUP):
    signal.signal(number, signal.default_int_handler)

pytest_plugins = [
    "tests.support.keywords_only",
    "tests.support.app",
    "tests.support.knowledge",
    "tests.support.provider",
    "tests.support.services",
    "tests.support.site",
    "tests.support.browser",
]
