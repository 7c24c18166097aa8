from .runtime import loop
from .runtime.queue import EXECUTE_RUN, app
from .runtime.supervisor import supervisor


@app.task(name=EXECUTE_RUN)
def execute_run(run_id: int) -> None:
    """One stretch of a run: until it ends, waits or is interrupted."""
    loop.run(supervisor.execute(run_id))
