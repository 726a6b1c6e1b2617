"""OmpCloud's INI file, as what spark-submit and the driver need."""

import configparser
import enum
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from o2c_channel import Fault

T = TypeVar("T")

LARGEST_FILE = 1 << 20
MASTER_PORT = 7077
REST_PORT = 6066
SECRET_SETTING = re.compile(r"secret|password|token|credential|access.?key|account\.key|\.sas\.", re.IGNORECASE)
BOOLEANS = configparser.ConfigParser.BOOLEAN_STATES
NO_SSH = "the driver runs on this machine, and nothing logs in to the cluster"
NO_JAR = "the driver is built into the program"
REASONS = {"keyfile": NO_SSH, "cluster": NO_SSH, "package": NO_JAR, "jarpath": NO_JAR}


class Verbosity(enum.IntEnum):
    QUIET = 0
    USUAL = 1
    INFO = 2
    DEBUG = 3


@dataclass
class Config:
    # None leaves it to `arguments` and to Spark's own defaults.
    master: str | None = None
    bin_path: str | None = None
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    # The driver sets these itself, so they are on no command line.
    settings: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    # The root of a provider's file system.
    storage: str | None = None
    working_dir: str = ""
    verbosity: Verbosity = Verbosity.USUAL
    keeps_files: bool = False
    task_iterations: int = 0
    tasks_per_core: int = 4
    notes: list[str] = field(default_factory=list)

    def redact(self, text: str) -> str:
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def set_secret(self, name: str, value: str | None) -> None:
        if value:
            self.settings[name] = value
            self.secrets.append(value)


def load(environment: Mapping[str, str]) -> Config:
    path = environment.get("OMPCLOUD_CONF_PATH")
    if not path:
        return Config(master="local[*]")
    try:
        config = _interpret(_read(Path(path)), environment)
    except Fault as fault:
        raise Fault(f"{path}: {fault}") from None
    config.notes = [f"{path}: {note}" for note in config.notes]
    return config


class Section:
    """Gives up each setting once, so that those which nothing asks for can be named."""

    def __init__(self, name: str, values: Mapping[str, str]) -> None:
        self.name = name
        self.left = {key.lower(): (key, value) for key, value in values.items()}
        if len(self.left) < len(values):
            raise Fault(f"[{name}] gives a setting twice")

    def words(self, key: str) -> list[str]:
        try:
            return shlex.split(self.left.pop(key.lower(), ("", ""))[1])
        except ValueError as error:
            raise self.fault(key, f"cannot be split into words: {str(error).lower()}") from None

    def text(self, key: str) -> str | None:
        value = self.left.pop(key.lower(), ("", ""))[1]
        if "\n" in value:
            raise self.fault(key, "runs on into the indented line after it")
        return value or None

    def needed(self, key: str, otherwise: str | None = None) -> str:
        value = self.text(key) or otherwise
        if not value:
            raise self.fault(key, "is missing")
        return value

    def number(self, key: str, otherwise: int, most: int) -> int:
        value = self.text(key) or str(otherwise)
        if not re.fullmatch("[0-9]{1,19}", value) or int(value) > most:
            raise self.fault(key, f"is `{value}`, but must be a whole number up to {most}")
        return int(value)

    def choice(self, key: str, choices: Mapping[str, T]) -> T | None:
        value = self.text(key)
        if value and value.lower() not in choices:
            raise self.fault(key, f"is `{value}`, but must be one of {', '.join(choices)}")
        return choices[value.lower()] if value else None

    def fault(self, key: str, problem: str) -> Fault:
        return Fault(f"[{self.name}] {key} {problem}")


def _read(path: Path) -> dict[str, Section]:
    """Messages give a line's number and never its text, which may hold a key."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Fault(f"cannot read the file that OMPCLOUD_CONF_PATH names: {error.strerror}") from None
    if len(data) > LARGEST_FILE:
        raise Fault("the file is larger than the limit of 1 MiB")
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise Fault("this is a binary file, not an INI file")
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=[";"], default_section="")
    parser.optionxform = str  # type: ignore[assignment]
    try:
        parser.read_file(re.split("\r\n?|\n", text))
    except configparser.MissingSectionHeaderError as error:
        raise Fault(f"line {error.lineno} comes before any section, such as [Spark]") from None
    except configparser.ParsingError as error:
        raise Fault(f"line {error.errors[0][0]} is neither `[Section]` nor `Name=value`") from None
    except configparser.DuplicateOptionError as error:
        raise Fault(f"line {error.lineno} gives [{error.section}] {error.option} again") from None
    except configparser.DuplicateSectionError as error:
        raise Fault(f"line {error.lineno} starts [{error.section}] again") from None
    sections = {name.strip().lower(): Section(name, parser[name]) for name in parser.sections()}
    if len(sections) < len(parser.sections()):
        raise Fault("a section is there twice")
    return sections


def _interpret(sections: dict[str, Section], environment: Mapping[str, str]) -> Config:
    config = Config()
    providers = [name for name in sections if name in PROVIDERS]
    if len(providers) > 1:
        raise Fault(" and ".join(f"[{sections[name].name}]" for name in providers) + " cannot be used together")
    _spark(sections.get("spark", Section("Spark", {})), environment, config)
    for name in providers:
        PROVIDERS[name](sections[name], environment, config)
    for name, section in sections.items():
        if name != "spark" and name not in PROVIDERS:
            config.notes.append(f"[{section.name}] is not a section that is supported")
            continue
        for key, (written, _) in section.left.items():
            reason = f": {REASONS[key]}" if key in REASONS else ""
            config.notes.append(f"[{section.name}] {written} is not supported{reason}")
    return config


def _spark(section: Section, environment: Mapping[str, str], config: Config) -> None:
    if section.choice("Mode", {"client": False, "cluster": True}):
        raise section.fault("Mode", f"is `cluster`, which is not supported: {NO_SSH}; use `client`")
    _master(section, environment, config)
    _additional_arguments(section, config)
    config.bin_path = section.text("BinPath")
    if user := section.text("User"):
        config.environment["SPARK_USER"] = user
    config.working_dir = (section.text("WorkingDir") or "").strip("/")
    if re.search(r"[][{}*?,:\\]|(^|/)\.\.(/|$)", config.working_dir):
        raise section.fault("WorkingDir", "cannot hold `..` or any of []{}*?,:\\")
    modes = {mode.name.lower(): mode for mode in Verbosity if mode != Verbosity.USUAL}
    if (verbosity := section.choice("VerboseMode", modes)) is not None:
        config.verbosity = verbosity
    config.keeps_files = bool(section.choice("KeepTmpFiles", BOOLEANS))
    config.task_iterations = section.number("SchedulingSize", 0, 1 << 62)
    config.tasks_per_core = section.choice("SchedulingKind", {"static": 1, "dynamic": 4}) or config.tasks_per_core
    if (compresses := section.choice("Compression", BOOLEANS)) is not None:
        config.settings["spark.broadcast.compress"] = config.settings["spark.rdd.compress"] = str(compresses).lower()
    codec = section.choice("CompressionFormat", {name: name for name in ("gzip", "lz4", "lzf", "snappy", "zstd")})
    if codec == "gzip":
        config.notes.append("[Spark] CompressionFormat=gzip is not supported: Spark uses its own default, lz4")
    elif codec:
        config.settings["spark.io.compression.codec"] = codec


def _master(section: Section, environment: Mapping[str, str], config: Config) -> None:
    host = section.text("HostName") or environment.get("OMPCLOUD_SPARK_HOSTNAME")
    port = section.number("Port", 0, 65535)
    if host and not re.match(r"(local|yarn)(\[|$)|(?!spark://)\w+://|.*:\d+$", host):
        if port == REST_PORT:
            config.notes.append(f"[Spark] Port={port} is the REST port, which takes no clients; using {MASTER_PORT}")
        host = f"{host}:{MASTER_PORT if port in (0, REST_PORT) else port}"
    elif port:
        config.notes.append("[Spark] Port is not used, since " + ("HostName is complete" if host else "no HostName is"))
    config.master = f"spark://{host}" if host and ":" in host and "://" not in host else host


def _additional_arguments(section: Section, config: Config) -> None:
    words = iter(section.words("AdditionalArgs"))
    for word in words:
        option, joined, value = word.partition("=")
        if option not in ("--master", "--deploy-mode", "--conf", "-c"):
            config.arguments.append(word)
            continue
        value = value if joined else next(words, "")
        name, _, setting = value.partition("=") if option in ("--conf", "-c") else (option, "", value)
        if name in ("--master", "spark.master"):
            if config.master:
                config.notes.append("[Spark] HostName is not used, since AdditionalArgs names the master")
            config.master = setting
        elif name in ("--deploy-mode", "spark.submit.deployMode") and setting == "cluster":
            raise section.fault("AdditionalArgs", f"asks for cluster mode, which is not supported: {NO_SSH}")
        elif SECRET_SETTING.search(value) and not name.startswith("spark.driver."):
            config.settings[name] = setting
            config.secrets.extend([setting] if setting.lower() not in BOOLEANS else [])
        else:
            config.arguments += [option, value]


def _hdfs(section: Section, environment: Mapping[str, str], config: Config) -> None:
    host, port = section.needed("HostName"), section.number("Port", 9000, 65535)
    url = host if "://" in host else f"hdfs://{host}"
    config.storage = f"{url.rstrip('/')}:{port}" if re.fullmatch("(web)?hdfs://[^:/]+/?", url) else url.rstrip("/")
    if user := section.text("User"):
        config.environment["HADOOP_USER_NAME"] = config.settings["spark.executorEnv.HADOOP_USER_NAME"] = user


def _amazon(section: Section, environment: Mapping[str, str], config: Config) -> None:
    config.storage = f"s3a://{section.needed('Bucket')}"
    config.set_secret("spark.hadoop.fs.s3a.access.key", section.text("AccessKey"))
    config.set_secret("spark.hadoop.fs.s3a.secret.key", section.text("SecretKey"))
    config.secrets += [environment.get(name, "") for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    # These are options of s3cmd.
    words = iter(section.words("AdditionalArgs"))
    for word in words:
        option, joined, value = word.partition("=")
        if option == "--host":
            config.settings["spark.hadoop.fs.s3a.endpoint"] = value if joined else next(words, "")
        elif option.startswith("-"):
            config.notes.append(f"[{section.name}] AdditionalArgs: {option} is not supported")


def _azure(section: Section, environment: Mapping[str, str], config: Config) -> None:
    host = section.needed("StorageAccount", environment.get("AZURE_STORAGE_ACCOUNT")) + ".blob.core.windows.net"
    config.storage = f"wasbs://{section.needed('Container', 'ompcloud-container')}@{host}"
    key = section.text("StorageAccessKey") or environment.get("AZURE_STORAGE_ACCESS_KEY")
    config.set_secret(f"spark.hadoop.fs.azure.account.key.{host}", key)


def _local(section: Section, environment: Mapping[str, str], config: Config) -> None:
    """Data goes through Spark's own channels."""


PROVIDERS = {"hdfsprovider": _hdfs, "amazonprovider": _amazon, "azureprovider": _azure, "localprovider": _local}
