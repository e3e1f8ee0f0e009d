//! Streams, odd output files, signals and limits on memory.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Output};

use crate::folder::{Folder, TWO_POINTS, message};

/// Starts a command with this disposition of SIGINT, whichever the tests have inherited.
fn start(folder: &Folder, disposition: &str, arguments: &str) -> Child {
    folder
        .shell(&format!("exec env --{disposition}-signal=INT \"$0\" {arguments}"))
        .spawn()
        .unwrap()
}

fn interrupt(child: &Child) {
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

fn succeed(folder: &Folder, script: &str) {
    let output = folder.shell(&format!("set -e; {script}")).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_stream_is_written_in_place() {
    let folder = Folder::with(&[("t", TWO_POINTS)]);
    folder.text("train t -o m");
    for command in [
        "predict m t -o",
        "export m --format libsvm -o",
        "plot m t -o",
        "svm-predict -q t m",
        "svm-train -q t",
    ] {
        folder.text(&format!("{command} plain"));
        let expected = [b"before\n", &folder.read("plain")[..], b"after\n"].concat();
        for script in [
            "echo before > log; { RUN /dev/stdout; echo after; } >> log",
            "{ echo before; RUN /dev/stdout; echo after; } > log",
            "{ echo before; RUN /dev/stderr 2>&1; echo after; } > log",
            "ln -sf /proc/self/fd/1 link; { echo before; RUN link; echo after; } > log",
            "echo before > log; { RUN /dev/fd/3; echo after >&3; } 3>> log",
        ] {
            succeed(&folder, &script.replace("RUN", &format!("\"$0\" {command}")));
            assert!(folder.read("log") == expected, "{command}: {script}");
        }
    }
    for command in ["train t -o", "svm-train t"] {
        folder.text(&format!("{command} plain"));
        succeed(&folder, &format!("\"$0\" {command} /dev/stdout > model 2> report"));
        assert!(folder.read("model") == folder.read("plain") && !folder.read("report").is_empty());
    }
    succeed(&folder, r#""$0" svm-predict t m /dev/stdout > log"#);
    assert_eq!(folder.read("log"), b"-1\n1\nAccuracy = 100% (2/2) (classification)\n");
    assert!(message(folder.run("train absent -o /dev/fd/99")).contains("/dev/fd/99: "));
}

#[test]
fn a_read_only_file_is_refused_before_the_work() {
    let folder = Folder::with(&[("m", "old")]);
    fs::set_permissions(folder.0.path().join("m"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(message(folder.run("train absent -o m")), "error: m: the file is read-only\n");
    assert_eq!((folder.read("m"), folder.files()), (b"old".to_vec(), 1));
}

#[test]
fn a_file_of_any_name_follows_the_umask_and_then_keeps_its_mode() {
    let (folder, name) = (Folder::with(&[("t", TWO_POINTS)]), "n".repeat(255));
    for umask in ["027", "000"] {
        succeed(&folder, &format!("umask {umask}; \"$0\" train t -o {name}"));
        let mode = folder.0.path().join(&name).metadata().unwrap().permissions().mode();
        assert_eq!((mode & 0o777, folder.files()), (0o640, 2));
    }
    assert!(message(folder.run(&format!("train absent -o {name}n"))).contains("too long"));
}

#[test]
fn a_file_that_is_a_mount_point_is_written() {
    let folder = Folder::with(&[("t", TWO_POINTS), ("host", &"old".repeat(9999)), ("m", "")]);
    let mounted = |then: &str| {
        let script = format!(r#"unshare -Urm sh -c 'mount --bind host m && {then}' "$0""#);
        folder.shell(&script).output().unwrap()
    };
    if !mounted("true").status.success() {
        return eprintln!("skipped, since this machine allows no private mounts");
    }
    folder.text("train t -o plain");
    assert!(mounted(r#""$0" train t -o m"#).status.success());
    assert!(folder.read("host") == folder.read("plain") && folder.files() == 4);
    let refused = mounted(r#"mount -o remount,bind,ro m && "$0" train absent -o m"#);
    assert!(message(refused).contains("m: Read-only"));
}

/// Returns what it said before the error.
fn assert_interrupted(child: Child, folder: &Folder, files: usize) -> String {
    let Output { status, stderr, .. } = child.wait_with_output().unwrap();
    assert_eq!(
        (status.code(), folder.read("m"), folder.files()),
        (Some(130), b"old".to_vec(), files)
    );
    String::from_utf8(stderr).unwrap().strip_suffix("error: interrupted\n").unwrap().to_owned()
}

#[test]
fn ctrl_c_stops_a_fit_and_leaves_the_old_model_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..300_000)
        .map(|_| format!("{} 1:{} 2:{}\n", random.u8(..2), random.f32(), random.f32()))
        .collect();
    let folder = Folder::with(&[("m", "old")]);
    let mut child = start(&folder, "default", "train - -o m --c 1000 --gamma 1000");
    // The pipe is far smaller than the input, so after this write the handler has been set.
    child.stdin.take().unwrap().write_all(noise.as_bytes()).unwrap();
    interrupt(&child);
    assert_eq!(assert_interrupted(child, &folder, 1), "");
}

#[test]
fn ctrl_c_in_mid_write_leaves_the_old_model_and_no_other_file() {
    let folder = Folder::with(&[("it's", &TWO_POINTS.repeat(2)), ("m", "old")]);
    succeed(&folder, "mkfifo pipe");
    let grid = "--folds 2 --c 2^-20..2^20 --gamma 2^-15..2^15 --class-weight=-1=2";
    let child = start(&folder, "default", &format!(r#"tune "it's" -o m --plot pipe {grid}"#));
    // The model is written before the picture, which is more than the pipe holds.
    let mut pipe = File::open(folder.0.path().join("pipe")).unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    assert_eq!(folder.files(), 4);
    interrupt(&child);
    let said = assert_interrupted(child, &folder, 3);

    // What it printed trains the model that the search would have saved.
    let command = said.lines().last().unwrap().strip_prefix("widemargin ").unwrap();
    succeed(&folder, &format!(r#""$0" {command}; "$0" tune "it's" -o whole {grid}"#));
    assert!(folder.read("m") == folder.read("whole"), "{said}");
}

#[test]
fn an_ignored_sigint_stays_ignored() {
    let folder = Folder::with(&[]);
    let mut child = start(&folder, "ignore", "train - -o m");
    let mut input = child.stdin.take().unwrap();
    // This is more than the pipe holds, so the command has begun to read.
    input.write_all(format!("{TWO_POINTS}{}", "# comment\n".repeat(20_000)).as_bytes()).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
    assert_ne!(u64::from_str_radix(ignored.trim(), 16).unwrap() & 2, 0);
    interrupt(&child);
    drop(input);
    assert!(child.wait().unwrap().success() && folder.files() == 1);
}

/// Runs a command with its address space limited to this many mebibytes.
fn within(folder: &Folder, mebibytes: usize, arguments: &str) -> Output {
    let script = format!("ulimit -v {}; exec \"$0\" {arguments} --threads 1", mebibytes << 10);
    // glibc would set aside 64 MiB for each thread.
    folder.shell(&script).env("MALLOC_ARENA_MAX", "1").output().unwrap()
}

#[test]
fn data_that_does_not_fit_in_memory_is_an_error() {
    let diagonal: String = (1..=5000).map(|j| format!("{} {j}:1\n", j % 2)).collect();
    let folder = Folder::with(&[("t", TWO_POINTS), ("diagonal", &diagonal), ("m", "old")]);
    File::create(folder.0.path().join("huge")).unwrap().set_len(1 << 30).unwrap();
    // Filling in the zeros takes 200 MB.
    for arguments in [
        "train diagonal -o m --scale standard",
        "tune diagonal -o m --scale min-max",
        "predict huge t -o m",
    ] {
        let output = within(&folder, 100, arguments);
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(message(output).contains("memory"), "{arguments}");
    }
    assert_eq!((folder.read("m"), folder.files()), (b"old".to_vec(), 4));
}

#[test]
fn the_json_of_many_machines_is_streamed() {
    let rows: String = (0..400).map(|row| format!("{} 1:{row}\n", row / 2)).collect();
    let folder = Folder::with(&[("d", &rows)]);
    // As a tree of values, these 19,900 machines take 100 MB.
    for arguments in ["train d -o m --json", "inspect m --json"] {
        let Output { status, stdout, .. } = within(&folder, 80, arguments);
        let text = String::from_utf8(stdout).unwrap();
        assert!(status.success() && text.ends_with("\n}\n"), "{arguments}");
        assert_eq!(text.matches("\"bias\"").count(), 19_900);
    }
}
