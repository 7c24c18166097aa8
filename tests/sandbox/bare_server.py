import sys
from types import SimpleNamespace


def run(code, tables, caps):
    try:
        exec(code, {})
    except Exception as error:
        return repr(error)
    finally:
        sys.stdout.flush()


libraries = SimpleNamespace(load=lambda: None, folders=list)
script = SimpleNamespace(prepare=lambda scratch, caps: None, run=run)
sys.modules["orchestration.adapters.sandbox.notebook"] = SimpleNamespace(libraries=libraries, script=script)

from orchestration.adapters.sandbox import guard, server  # noqa: E402

exec(sys.argv[1], {"guard": guard, "libraries": libraries})
server.main()
