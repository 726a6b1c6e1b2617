"""Starts spark-submit at the program's first loop, and ends all of it when the program's socket closes."""

import contextlib
import ctypes
import importlib.util
import os
import pickle
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import o2c_config
from o2c_channel import Channel, Fault, Kind
from o2c_config import Config, Verbosity

CONNECT_SECONDS = 10
STOP_SECONDS = 20
PR_SET_CHILD_SUBREAPER = 36
BUSY_ARCHIVES = [
    "spark-co",
    "scala-library",
    "log4j-core",
    "jackson-databind",
    "hadoop-client",
    "spark-network",
    "netty-",
]
# These JVMs run only Spark's own code, which only moves bytes, so a quick start is worth more than optimised code.
QUICK_JAVA = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:TieredStopAtLevel=1",
    "-XX:CompileThresholdScaling=0.3",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-XX:+UseTransparentHugePages",
    "-Dlog4j2.disableJmx=true",
]
# With this much from the outset, the driver's start needs few collections.
ROOMY_JAVA = "-Xms256m -XX:MetaspaceSize=128m"


class Absent(Fault):
    """Spark is not installed."""


def main(folder: Path, program: str) -> bool:
    """Tells whether the folder is to be kept."""
    connection = socket.socket(fileno=sys.stdin.fileno())
    signal.signal(signal.SIGTERM, lambda *_: connection.shutdown(socket.SHUT_RDWR))
    channel, config = Channel(connection), Config()
    with contextlib.suppress(ConnectionError):
        try:
            config = o2c_config.load(os.environ)
            for note in config.notes:
                print(f"omp2cuda: warning: {config.redact(note)}", file=sys.stderr)
            submit = find_submit(config)
            channel.send(Kind.DONE)
            if connection.recv(1, socket.MSG_PEEK):
                check_master(config.master)
                supervise(submit, program, config, folder, connection)
        except Fault as fault:
            kind = Kind.ABSENT if isinstance(fault, Absent) else Kind.FAILED
            channel.send(kind, config.redact(str(fault)).encode(errors="replace"))
    if config.keeps_files:
        print(f"omp2cuda: Spark's files are kept in {folder}", file=sys.stderr)
    return config.keeps_files


def find_submit(config: Config) -> Path:
    if config.bin_path:
        places = [os.path.expanduser(config.bin_path)]
        missing = f"spark-submit is not in `{config.bin_path}`, which [Spark] BinPath names"
    elif home := os.environ.get("SPARK_HOME"):
        places = [f"{home}/bin"]
        missing = f"spark-submit is not in `{home}/bin`, where SPARK_HOME points"
    else:
        package = importlib.util.find_spec("pyspark")
        packaged = package.submodule_search_locations if package else None
        places = os.get_exec_path() + [f"{folder}/bin" for folder in packaged or []]
        missing = "spark-submit was not found; run `pip install pyspark`, or set SPARK_HOME"
    found = shutil.which("spark-submit", path=os.pathsep.join(places))
    if not found:
        raise Absent(missing)
    return Path(found).absolute()


def check_master(master: str | None) -> None:
    """Spark itself would try for a minute."""
    address = re.fullmatch(r"spark://\[?([^,]+?)]?:(\d+)", master or "")
    try:
        if address:
            socket.create_connection((address[1], int(address[2])), CONNECT_SECONDS).close()
    except (OSError, UnicodeError, OverflowError) as error:
        raise Fault(f"cannot reach the Spark master at {master}: {getattr(error, 'strerror', None) or error}") from None


def supervise(submit: Path, program: str, config: Config, folder: Path, connection: socket.socket) -> None:
    """The driver is the JVM's child and inherits nothing, so it calls here for the socket, the terminal and the
    configuration. Spark's Python workers leave their process group, so this process adopts them."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    package = find_package(submit)
    if package:
        (folder / "pyspark").symlink_to(package)
    listener = socket.socket(socket.AF_UNIX)
    # The folder's own path may be too long for an address.
    listener.bind(f"/proc/self/fd/{os.open(folder, os.O_PATH)}/socket")
    listener.listen()
    master = ["--master", config.master] if config.master else []
    options = ["--name", program, *master, *class_path(package), *config.arguments]
    command = [str(submit), *options, str(folder / "o2c_start.py")]
    if config.verbosity == Verbosity.DEBUG:
        print(f"omp2cuda: running {config.redact(' '.join(command))}", file=sys.stderr)
    try:
        spark = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment(submit, config, folder),
            start_new_session=True,
            errors="replace",
        )
    except OSError as error:
        raise Fault(f"cannot run {submit}: {error.strerror}") from None
    log: deque[str] = deque(maxlen=200)
    reader = threading.Thread(target=read_log, args=(spark.stdout, config, log), daemon=True)
    reader.start()
    try:
        events = select.poll()
        events.register(connection, select.POLLRDHUP)
        events.register(listener, select.POLLIN)
        while spark.poll() is None:
            for descriptor, _ in events.poll(100):
                if descriptor == connection.fileno():
                    return
                with listener.accept()[0] as driver:
                    socket.send_fds(driver, [b"."], [connection.fileno(), sys.stderr.fileno()])
                    driver.sendall(pickle.dumps(config))
    finally:
        stop(spark.pid)
    reader.join()
    raise Fault(f"spark-submit ended with status {spark.returncode}:\n{cause(log)}")


def find_package(submit: Path) -> Path | None:
    """spark-submit offers Python a zip of sources, which takes a second to compile at each start. The same
    installation has the package unpacked, with its compiled files, and the driver's folder comes first."""
    home = Path(os.environ.get("SPARK_HOME") or submit.resolve().parents[1])
    places = [home, home / "python/pyspark", *home.glob("lib/python3*/site-packages/pyspark")]
    return next((place.absolute() for place in places if (place / "daemon.py").is_file()), None)


def class_path(package: Path | None) -> list[str]:
    """Java looks for each class in one archive after another, and Spark has hundreds, so the busy ones go first."""
    archives = [*package.glob("jars/*.jar"), *package.glob("../../jars/*.jar")] if package else []
    busy = [str(each) for name in BUSY_ARCHIVES for each in archives if each.name.startswith(name)]
    return ["--conf", f"spark.driver.defaultExtraClassPath={os.pathsep.join(busy)}"] if busy else []


def environment(submit: Path, config: Config, folder: Path) -> dict[str, str]:
    result = {**os.environ, **config.environment, "TMPDIR": str(folder)}
    # The spark-submit of a virtual environment looks for pyspark with the first Python on the path.
    result["PATH"] = os.pathsep.join([str(submit.parent), *os.get_exec_path()])
    result["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), result.get("PYTHONPATH")]))
    if re.match(r"local|spark://(localhost|127\.)", config.master or ""):
        result.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    quick = " ".join(QUICK_JAVA)
    quoted = re.sub(r'["\\]', r"\\\g<0>", str(folder))
    temporary = f'"-Djava.io.tmpdir={quoted}"'
    result["SPARK_LAUNCHER_OPTS"] = f"{quick} {result.get('SPARK_LAUNCHER_OPTS', '')}"
    result["SPARK_SUBMIT_OPTS"] = f"{quick} {ROOMY_JAVA} {temporary} {result.get('SPARK_SUBMIT_OPTS', '')}"
    return result


def read_log(lines: Iterable[str], config: Config, log: deque[str]) -> None:
    for line in lines:
        log.append(line.rstrip())
        if config.verbosity == Verbosity.DEBUG:
            print(config.redact(line), end="", file=sys.stderr)


def cause(log: Iterable[str]) -> str:
    """The log's errors, or else its last lines."""
    lines = [line[:300] for line in log if line and not re.match(r"\s|WARNING|Using |\S+ \S+ (INFO|WARN) ", line)]
    errors = [line for line in lines if re.search("error|exception", line, re.IGNORECASE)]
    return "\n".join(f"  {line}" for line in errors[:4] or lines[-4:])


def stop(group: int) -> None:
    """On SIGTERM the JVM takes the application off the cluster and deletes its files at the provider."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            time.sleep(0.01)
            if time.monotonic() > deadline:
                for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
                    os.kill(int(child), signal.SIGKILL)
