"""The pool of Blender processes that the tasks of one run share on one machine."""

from collections.abc import Callable

from actlets_common.parallel.resources import WorkerResources

from .process import BlenderOptions, BlenderProcess, build_worker_command


def run_in_blender[Result](
    resources: WorkerResources,
    options: BlenderOptions,
    function: Callable[[BlenderProcess], Result],
    task_name: object,
) -> Result:
    """Call `function` with a pooled process, and retry once after a crash or a timeout.

    A second failure raises an ActletsError whose message starts with `task_name`.
    """
    # This may install bpy, so it runs outside the pool's lock and before any timeout applies.
    command = resources.get_or_create(options, lambda: build_worker_command(options.executable))
    pool = resources.get_pool(
        options, lambda: BlenderProcess(command, options, resources.create_directory())
    )
    return pool.run_with_retry(function, task_name)
