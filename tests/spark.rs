//! The Spark back end, on real Spark: in local mode, and on a standalone cluster on loopback.
//! Spark starts slowly, so each run checks many things.

#![allow(clippy::disallowed_methods)]

mod common;

use common::{Ran, command_in, omp2cuda, read, root, run, succeed, write};
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tempfile::TempDir;

const DATA: [u8; 4096] = [b'a'; 4096];

#[test]
fn results_are_exact_in_local_mode_and_tasks_get_only_their_parts() {
    let Some(ran) = local_results() else { return };
    assert!(ran.stdout.ends_with("item 91\nitem 351\nitem 780\nall results are right\n"), "{ran}");
    let lines = [
        "copy a to device 0, 262144 bytes, in matmul",
        "send a partitioned, 262144 new bytes, at most 65536 for a task, in matmul",
        "send b broadcast, 262144 new bytes, at most 262144 for a task, in matmul",
        "launch matmul_kernel grid=4,1,1 block=1,1,1 on device 0 in matmul",
        "send cells partitioned, 262144 new bytes, at most 65536 for a task, in spellings",
        "send steady partitioned, 0 new bytes",
        "send rows partitioned, 524288 new bytes, at most 131072 for a task, in hinted",
        "launch stored_pointer_kernel grid=1,1,1",
    ];
    lines.iter().for_each(|line| assert!(ran.stderr.contains(&format!("omp2cuda: {line}")), "{line}\n{ran}"));
    assert_eq!((ran.traced("launch"), ran.stderr.matches("Spark application").count()), (12, 1), "{ran}");
}

#[test]
fn a_cluster_gives_the_same_bits_and_survives_the_loss_of_a_worker() {
    let (Some(local), Some(place)) = (local_results(), Place::new()) else { return };
    let mut cluster = Cluster::start(&place);
    let storage = common::scratch();
    let spark = format!(
        "[Spark]\nHostName=127.0.0.1\nPort={}\nWorkingDir=/jobs\nVerboseMode=info\n\
         AdditionalArgs=--executor-memory 512m --conf spark.cores.max=2 \
         --conf spark.scheduler.minRegisteredResourcesRatio=1 \
         --conf spark.scheduler.maxRegisteredResourcesWaitingTime=600s\n",
        cluster.port
    );
    let provider = format!("SchedulingKind=static\n[HdfsProvider]\nHostName=file://{}\n", storage.path().display());
    let ran = succeed(&mut place.program("results", &(spark.clone() + &provider))).says("runs on spark://127.0.0.1");
    assert_eq!(ran.stdout, local.stdout);
    assert_eq!(fs::read_dir(storage.path().join("jobs")).unwrap().count(), 0);

    let log = place.path("log");
    let mut program = Running::new(place.program("trouble", &spark).args(["slow", "8"]), &log);
    wait_until(&log, |text| {
        assert!(program.0.try_wait().unwrap().is_none(), "the last worker never ran the loop\n{text}");
        processes_in(&cluster.folder.path().join("two")).iter().any(|process| runs_a_loop(process))
    });
    drop(cluster.workers.pop());
    assert!(program.0.wait().unwrap().success(), "{}", read(&log));
    assert!(read(&log).contains(" of 8 tasks done, "), "{}", read(&log));
    assert_eq!(fs::read(place.path("data")).unwrap(), DATA.map(|byte| byte + 1));
    assert!(read(cluster.folder.path().join("master.log")).contains("Removing worker"));
    place.is_clear();
}

#[test]
fn large_results_return_in_batches_and_a_crash_is_named() {
    let Some(place) = Place::new() else { return };
    let ran = run(place.program("trouble", "").arg("crash")).exits(1).prints("large is right");
    ran.says("in crash: `crash_kernel` failed on Spark: the loop's body crashed (Segmentation fault) in iterations ")
        .says(" to 4095: it touched address 0, which is not mapped data");
    place.is_untouched();
}

#[test]
fn an_access_outside_a_hint_is_reported() {
    let Some(place) = Place::new() else { return };
    run(place.program("trouble", "[Spark]\nSchedulingSize=1").arg("hint")).exits(1).says("or the partition hint");
    place.is_untouched();
}

#[test]
fn a_terminal_shows_progress_and_an_interrupt_leaves_nothing() {
    let Some(place) = Place::new() else { return };
    let mut terminal = place.command("python3", "");
    // A shell's background job ignores interrupts, and its children would too.
    let script = "import pty, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); pty.spawn(sys.argv[1:])";
    terminal.args(["-c", script]).arg(built("trouble")).args(["slow", "2000"]);
    let log = place.path("log");
    let mut program = Running::new(terminal.stdin(Stdio::piped()), &log);
    wait_until(&log, |text| text.contains("\romp2cuda: slow_kernel: 0 of "));
    std::io::Write::write_all(program.0.stdin.as_mut().unwrap(), b"\x03").unwrap();
    program.0.wait().unwrap();
    wait_until(&log, |_| processes_in(place.folder.path()).is_empty());
    place.is_untouched();
}

#[test]
fn a_missing_master_or_spark_submit_and_a_faulty_file_are_named() {
    let Some(place) = Place::new() else { return };
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let absent = format!("cannot reach the Spark master at spark://127.0.0.1:{port}: Connection refused");
    let cases = [
        (&*format!("[Spark]\nHostName=127.0.0.1\nPort={port}"), &*absent),
        ("[Spark]\nBinPath=/no/spark", "spark-submit is not in `/no/spark`, which [Spark] BinPath names"),
        ("[Spark]\nPort 7077", "cloud.ini: line 2 is neither"),
        ("[Spark]\nAdditionalArgs=--no-such-option", "Unrecognized option: --no-such-option"),
    ];
    for (config, message) in cases {
        run(place.program("trouble", config).args(["slow", "0"])).exits(1).says(message);
        place.is_untouched();
    }
    let without_spark = |offload| {
        run(place
            .program("trouble", "")
            .args(["slow", "0"])
            .env("SPARK_HOME", "/no")
            .env("OMP_TARGET_OFFLOAD", offload))
    };
    without_spark("MANDATORY").exits(1).says("spark-submit is not in `/no/bin`");
    place.is_untouched();
    without_spark("DEFAULT").exits(0).says("running on the host").says("spark-submit");
}

#[test]
fn secrets_stay_out_of_command_lines_and_logs() {
    let Some(place) = Place::new() else { return };
    let script = "#!/bin/sh\necho \"$@\" >given; env >>given; echo 'Error: bad key hush-1'; exit 3\n";
    fs::set_permissions(write(&place.folder, "bin/spark-submit", script), fs::Permissions::from_mode(0o755)).unwrap();
    let config = "[AmazonProvider]\nBucket=b\nSecretKey=hush-1\nKeyFile=k\n[Spark]\nBinPath=bin\nVerboseMode=debug\n\
                  AdditionalArgs=--driver-memory 1g --conf spark.my.token=hush-2";
    let ran = run(place.program("trouble", config).args(["slow", "0"])).exits(1);
    let ran = ran.says("[AmazonProvider] KeyFile is not supported").says("status 3:\n  Error: bad key ***");
    let given = read(place.path("given"));
    assert!(given.contains("--driver-memory 1g") && !given.contains("hush") && !ran.stderr.contains("hush"), "{ran}");
}

#[test]
fn configuration_files_are_read() {
    let Some(bin) = common::pyspark() else { return };
    let mut python = command_in(root(), bin.join("python3"));
    succeed(python.args(["-B", "testdata/spark/config_test.py"]).env("PYTHONPATH", "runtime/spark/python"));
}

#[test]
fn what_cannot_run_across_machines_is_a_located_error() {
    let ran = run(omp2cuda(source("")).args(["refused.c", "--backend", "spark", "-w"])).exits(1);
    let text = read(source("refused.c"));
    let expected: Vec<_> =
        (1..).zip(text.lines()).filter_map(|(at, line)| Some((at, line.split_once("// ")?.1))).collect();
    let errors: Vec<&str> = ran.stderr.split("error: ").filter(|error| error.contains("refused.c:")).collect();
    assert_eq!(errors.len(), expected.len(), "{ran}");
    for (line, words) in expected {
        let place = format!("refused.c:{line}:");
        assert!(errors.iter().any(|error| error.contains(words) && error.contains(&place)), "{place} {words}\n{ran}");
    }
}

#[test]
fn the_output_builds_with_its_own_command_and_the_runtime_without_warnings() {
    let folder = common::scratch();
    let program = "enum { CLOUD = 1 };\nint main(void) {\n  int x[9];\n\
                   #pragma omp target parallel for device(CLOUD)\n  for (int i = 0; i < 9; i++) x[i] = i;\n  return x[8];\n}\n";
    write(&folder, "a \"b.c", program);
    succeed(omp2cuda(&folder).args(["a \"b.c", "--backend", "spark", "-o", "a \"b.cpp"]));
    let text = read(folder.path().join("a \"b.cpp"));
    let command = text.lines().find_map(|line| line.strip_prefix("// Build: ")).unwrap();
    succeed(command_in(&folder, "sh").args(["-c", command]));
    // The program's own CLOUD is the host's number, so Spark is not needed.
    run(command_in(&folder, folder.path().join("a \"b")).env("OMP_TARGET_OFFLOAD", "DISABLED")).exits(8);
    let strict = ["-Wall", "-Wextra", "-Wshadow", "-Werror", "-DO2C_RUNTIME_WARNINGS", "-fsyntax-only"];
    for side in ["-UO2C_SPARK_LIBRARY", "-DO2C_SPARK_LIBRARY"] {
        succeed(command_in(&folder, "cc").args(strict).args([side, "omp2cuda_spark.c"]));
        succeed(command_in(&folder, "c++").args(strict).args([side, "-Wno-unused", "a \"b.cpp"]));
    }
}

fn source(name: &str) -> PathBuf {
    root().join("testdata/spark").join(name)
}

/// The program of that name, built once with OmpCloud's option.
fn built(name: &str) -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let build = || {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("spark");
        fs::create_dir_all(&folder).unwrap();
        for name in ["results", "trouble"] {
            let options = ["cc", "-O1", "-fopenmp", "-omptargets=x86_64-unknown-linux-spark", "-o", name];
            succeed(omp2cuda(&folder).args(options).arg(source(name).with_extension("c")));
        }
        folder
    };
    FOLDER.get_or_init(build).join(name)
}

fn local_results() -> Option<&'static Ran> {
    static RAN: OnceLock<Option<Ran>> = OnceLock::new();
    let run_once = || {
        let place = Place::new()?;
        let config =
            "[Spark]\nVerboseMode=info\nSchedulingKind=static\nAdditionalArgs=--conf spark.default.parallelism=4";
        let ran = succeed(place.program("results", config).env("OMP2CUDA_TRACE", "1"));
        place.is_clear();
        Some(ran)
    };
    RAN.get_or_init(run_once).as_ref()
}

/// A working folder for programs, with a folder for their temporary files, and `data` for trouble.c.
struct Place {
    folder: TempDir,
    bin: PathBuf,
}

impl Place {
    fn new() -> Option<Self> {
        let place = Self { bin: common::pyspark()?, folder: common::scratch() };
        fs::create_dir(place.path("temporary files")).unwrap();
        write(&place.folder, "data", DATA);
        Some(place)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn program(&self, name: &str, config: &str) -> Command {
        self.command(built(name), config)
    }

    /// An empty `config` is no file at all. The developer's own Spark settings might name a real cluster.
    fn command(&self, program: impl AsRef<Path>, config: &str) -> Command {
        let mut command = command_in(&self.folder, program);
        let is_sparks =
            |name: &str| ["SPARK_", "PYSPARK_", "OMPCLOUD_", "HADOOP_"].iter().any(|it| name.starts_with(it));
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_sparks(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.env("PATH", format!("{}:{}", self.bin.display(), std::env::var("PATH").unwrap()));
        command.env("TMPDIR", self.path("temporary files")).env("OMP_TARGET_OFFLOAD", "MANDATORY");
        command.envs((!config.is_empty()).then(|| ("OMPCLOUD_CONF_PATH", write(&self.folder, "cloud.ini", config))));
        command
    }

    #[track_caller]
    fn is_clear(&self) {
        assert_eq!(processes_in(self.folder.path()), [] as [PathBuf; 0]);
        assert_eq!(fs::read_dir(self.path("temporary files")).unwrap().count(), 0);
    }

    #[track_caller]
    fn is_untouched(&self) {
        self.is_clear();
        assert_eq!(fs::read(self.path("data")).unwrap(), DATA);
    }
}

/// Their folders under /proc. Everything that a program starts inherits its working folder.
fn processes_in(folder: &Path) -> Vec<PathBuf> {
    let folder = folder.canonicalize().unwrap();
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    all.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(&folder))).collect()
}

/// A task's child loads the loop's library from memory.
fn runs_a_loop(process: &Path) -> bool {
    fs::read_to_string(process.join("maps")).is_ok_and(|maps| maps.contains("memfd:library"))
}

/// A process that is killed when the value is dropped.
struct Running(Child);

impl Running {
    fn new(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        Self(command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// The limit is only a guard against a hang.
#[track_caller]
fn wait_until(log: &Path, mut holds: impl FnMut(&str) -> bool) -> String {
    let start = Instant::now();
    while !holds(&read(log)) {
        assert!(start.elapsed() < Duration::from_secs(300), "waited in vain\n{}", read(log));
        std::thread::sleep(Duration::from_millis(50));
    }
    read(log)
}

/// A standalone master and two workers of one core each.
struct Cluster {
    workers: Vec<Running>,
    _master: Running,
    port: String,
    folder: TempDir,
}

impl Cluster {
    fn start(place: &Place) -> Self {
        let folder = common::scratch();
        let daemon = |class: &str, name: &str, arguments: &[&str]| {
            let mut command = place.command(place.bin.join("spark-class"), "");
            command.current_dir(&folder).env("TMPDIR", folder.path()).env("SPARK_LOCAL_DIRS", folder.path());
            let options =
                "-Dspark.master.rest.enabled=false -Djava.io.tmpdir=. -XX:TieredStopAtLevel=1 -XX:-UsePerfData";
            command.env("SPARK_LOCAL_IP", "127.0.0.1").env("JAVA_TOOL_OPTIONS", options);
            command.arg(format!("org.apache.spark.deploy.{class}"));
            command.args(["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]).args(arguments);
            Running::new(&mut command, &folder.path().join(format!("{name}.log")))
        };
        let master = daemon("master.Master", "master", &[]);
        let log = folder.path().join("master.log");
        let text = wait_until(&log, |text| text.contains("I have been elected leader"));
        let port: String =
            text.split_once("spark://127.0.0.1:").unwrap().1.chars().take_while(char::is_ascii_digit).collect();
        let url = format!("spark://127.0.0.1:{port}");
        let worker =
            |name| daemon("worker.Worker", name, &["--cores", "1", "--memory", "1g", "--work-dir", name, &url]);
        let workers = vec![worker("one"), worker("two")];
        wait_until(&log, |text| text.matches("Registering worker").count() == 2);
        Self { workers, _master: master, port, folder }
    }
}

/// An executor ends by itself when its worker has gone.
impl Drop for Cluster {
    fn drop(&mut self) {
        self.workers.clear();
        wait_until(&self.folder.path().join("master.log"), |_| processes_in(self.folder.path()).len() <= 1);
    }
}
