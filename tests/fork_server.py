"""Run Python commands in forks of a process that has already imported the third-party libraries.

Those imports are most of the time of a small Snakemake run and of each of its jobs. The server
never imports facereel, so each fork loads the code that a new process would. A fork is not a child
of its client: a test of signals, limits or permissions must start a real process.

    fork_server.py serve SOCKET
    fork_server.py run SOCKET ARGUMENT...    # the arguments of `python`
"""

import marshal
import os
import socket
import sys

STANDARD_STREAMS = (0, 1, 2)
PRELOADED_MODULES = (
    *("ai_edge_litert.interpreter", "av", "cv2", "flatbuffers", "h5py", "msgspec", "numba"),
    *("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "matplotlib.figure"),
    *("pandas", "PIL.Image", "psutil", "pydantic", "pypdf", "sklearn.svm", "tqdm"),
    *("scipy.io", "scipy.linalg", "scipy.ndimage", "scipy.spatial", "scipy.special", "scipy.stats"),
    *("snakemake.cli", "snakemake.iocontainers", "snakemake.script", "snakemake.storage"),
    *("ai_edge_litert.schema_py_generated", "smart_open", "xxhash"),
)


def run_in_fork(socket_path, arguments, directory, streams=STANDARD_STREAMS):
    """Run `python ARGUMENTS` in `directory` on the descriptors `streams`; return its exit code."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(socket_path)
        socket.send_fds(connection, [b"\0"], streams)
        request = list(map(str, arguments)), str(directory), dict(os.environ)
        connection.sendall(marshal.dumps(request))
        connection.shutdown(socket.SHUT_WR)
        return int(connection.recv(16))


def preload_libraries(socket_path):
    import gc
    import importlib

    for name in PRELOADED_MODULES:
        importlib.import_module(name)
    # Both fill their registries at first use.
    sys.modules["numba"].njit(lambda value: value + 1)(1)
    sys.modules["snakemake.cli"].get_argument_parser()

    def execute_script(script, path, edit=False):
        client = [sys.executable, "-I", "-S", __file__, "run", socket_path, path]
        script._execute_cmd("{client:q}", client=client, is_python_script=True)

    sys.modules["snakemake.script"].PythonScript.execute_script = execute_script
    gc.freeze()


def execute_request(arguments, directory, environment, streams):
    """Become the requested process, and return its exit code."""
    import atexit
    import runpy
    import threading
    import traceback

    for source, destination in zip(streams, STANDARD_STREAMS, strict=True):
        os.dup2(source, destination)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    is_module = arguments[0] == "-m"
    sys.argv = arguments[1:] if is_module else arguments
    first_path = directory if is_module else os.path.dirname(arguments[0])  # noqa: PTH120
    sys.path[:0] = [first_path, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    exit_code = 0
    try:
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    except SystemExit as error:
        exit_code = error.code or 0
        if not isinstance(exit_code, int):
            print(exit_code, file=sys.stderr)
            exit_code = 1
    except BaseException:
        traceback.print_exc()
        exit_code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return exit_code


def serve(socket_path):
    """Print a line when ready, and then fork for each connection."""
    import signal

    preload_libraries(socket_path)
    # The system reaps the finished forks.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path)
        listener.listen()
        print("ready", flush=True)
        while True:
            connection, _ = listener.accept()
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _, streams, *_ = socket.recv_fds(connection, 1, len(STANDARD_STREAMS))
                request = marshal.load(connection.makefile("rb"))
                connection.sendall(b"%d" % execute_request(*request, streams))
                os._exit(0)
            connection.close()


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(sys.argv[2])
    sys.exit(run_in_fork(sys.argv[2], sys.argv[3:], os.getcwd()))  # noqa: PTH109
