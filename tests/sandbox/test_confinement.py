"""Each probe is refused by default, and succeeds when granted or unconfined."""

import fcntl
import os
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from reach_runtime import ConfigError

UNCONFINED = {"enforce": False}


@pytest.fixture
def secret(out):
    (out / "secret.txt").write_text("made-up secret")
    return out / "secret.txt"


@pytest.mark.parametrize(
    "probe",
    [
        lambda path: path.read_text(),
        lambda path: os.listdir(path.parent),
        lambda path: [os.symlink(path, "link"), Path("link").read_text()],
    ],
)
def test_reading_needs_a_grant(run, secret, probe):
    result = run(lambda: probe(secret))
    assert result["error_type"] == "sandbox_denied"
    assert str(secret.parent) in result.text and "sandbox.read" in result.text
    assert run(lambda: probe(secret), sandbox={"read": [secret.parent]}).ok


@pytest.mark.parametrize(
    "probe",
    [
        lambda path: path.write_text("changed"),
        lambda path: path.with_name("new").write_text("new"),
        lambda path: os.truncate(path, 0),
        lambda path: path.unlink(),
        lambda path: path.rename(path.with_name("moved")),
    ],
)
def test_writing_needs_a_write_grant(run, secret, probe):
    result = run(lambda: probe(secret), sandbox={"read": [secret.parent]})
    assert result["error_type"] == "sandbox_denied" and "sandbox.write" in result.text
    assert [path.read_text() for path in secret.parent.iterdir()] == ["made-up secret"]
    assert run(lambda: probe(secret), sandbox={"write": [secret.parent]}).ok


@pytest.mark.parametrize(
    "probe", [lambda path: path.chmod(0o600), lambda path: os.utime(path, (0, 0))]
)
def test_a_files_mode_and_times_stay(run, secret, probe):
    assert run(lambda: probe(secret))["error_type"] == "sandbox_denied"
    assert run(lambda: probe(secret), sandbox=UNCONFINED).ok


def test_confinement_comes_before_the_import(run, write, secret):
    file = write("code/plugin.py", f"text = open('{secret}').read()\ndef tool(): return text")
    result = run(f"{file}:tool")
    assert result["error_type"] == "load_failed" and "sandbox.read" in result.text
    assert run(f"{file}:tool", sandbox={"read": [secret]}).unwrap() == "made-up secret"


def test_only_code_is_granted_beside_a_handler(run, write, secret):
    file = write("code/plugin.py", "def tool(path): return open(path).read()")
    (file.parent / "link.py").symlink_to(secret)
    assert run(f"{file}:tool", {"path": str(write("code/other.py", "x"))}).ok
    for path in (
        write("code/.env", "x"),
        write("code/data.csv", "x"),
        file.parent / "link.py",
        __file__,
    ):
        assert run(f"{file}:tool", {"path": str(path)})["error_type"] == "sandbox_denied"


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_there_is_no_network(run, family, kind):
    with socket.socket(family, kind) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        if kind == socket.SOCK_STREAM:
            server.listen()
        address = server.getsockname()

        def connect():
            with socket.socket(family, kind) as client:
                client.connect(address)

        result = run(connect)
        assert result["error_type"] == "sandbox_denied" and "network" in result.text
        assert run(connect, sandbox=UNCONFINED).ok


@pytest.mark.parametrize(
    "probe",
    [lambda: subprocess.run(["true"]).returncode, lambda: (os.fork() and os.wait()) or os._exit(0)],
)
def test_starting_a_process_needs_a_grant(run, probe):
    result = run(probe)
    assert result["error_type"] == "sandbox_denied" and "sandbox.subprocess" in result.text
    assert run(probe, sandbox={"subprocess": True}).ok


def test_children_are_confined_too(run, secret):
    def cat():
        return subprocess.run([sys.executable, "-c", f"open('{secret}')"]).returncode

    assert run(cat, sandbox={"subprocess": True}).unwrap() == 1
    assert run(cat, sandbox={"subprocess": True, "read": [secret]}).unwrap() == 0


def test_variables_are_passed_only_by_name(run, monkeypatch):
    monkeypatch.setenv("MADE_UP_TOKEN", "secret")
    result = run(lambda: os.environ["MADE_UP_TOKEN"])
    assert result["error_type"] == "sandbox_denied" and "sandbox.env" in result.text
    assert (
        run(lambda: os.environ["MADE_UP_TOKEN"], sandbox={"env": ["MADE_UP_TOKEN"]})["data"]
        == "secret"
    )
    assert run(lambda: os.getenv("MADE_UP_TOKEN"), sandbox=UNCONFINED)["data"] is None


def test_no_descriptor_is_inherited(reach, secret):
    with open(secret) as file:
        descriptor = fcntl.fcntl(file, fcntl.F_DUPFD, 200)
    try:
        reach.tool(
            lambda: os.readlink(f"/proc/self/fd/{descriptor}"), name="peek", sandbox=UNCONFINED
        )
        assert "FileNotFoundError" in reach.execute("peek").text
    finally:
        os.close(descriptor)


@pytest.mark.parametrize(
    "probe",
    [
        lambda pid: os.kill(pid, 0),
        lambda pid: len(Path(f"/proc/{pid}/environ").read_bytes()),
        lambda pid: resource.prlimit(pid, resource.RLIMIT_CORE),
        lambda pid: os.setpriority(os.PRIO_PROCESS, pid, 10),
    ],
)
def test_other_processes_are_out_of_reach(run, probe):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        pid = other.pid
        assert run(lambda: probe(pid))["error_type"] == "sandbox_denied"
        assert run(lambda: probe(pid), sandbox=UNCONFINED).ok


def test_ordinary_code_works(run):
    def tool():
        import getpass
        import mimetypes
        import ssl
        import tempfile
        import zoneinfo

        import pandas

        with tempfile.TemporaryDirectory() as folder:
            pandas.DataFrame({"n": [1, 2]}).to_csv(f"{folder}/t.csv")
            total = pandas.read_csv(f"{folder}/t.csv").n.sum()
        ssl.create_default_context()
        getpass.getuser()
        return [total, mimetypes.guess_type("a.png")[0], str(zoneinfo.ZoneInfo("Asia/Tokyo"))]

    assert run(tool).unwrap() == [3, "image/png", "Asia/Tokyo"]


def test_a_machine_without_landlock_refuses_to_run_with_less(python, write):
    application = """
        import errno, pyseccomp
        from reach_runtime import AgentReach
        kernel = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        kernel.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
        kernel.load()
        reach = AgentReach()
        reach.tool(lambda: 1, name="confined")
        reach.tool(lambda: 1, name="unconfined", sandbox={"enforce": False})
        refused = reach.execute("confined")
        print(refused["error_type"], "sandbox.enforce: false" in refused.text, end=" ")
        print(reach.execute("unconfined").ok)
    """
    assert python(write("app.py", application)) == "sandbox_unavailable True True"


def test_a_grant_that_does_not_exist_is_named(run, tmp_path):
    result = run(lambda: 1, sandbox={"read": [tmp_path / "missing"]})
    assert result["error_type"] == "load_failed" and "missing, which does not exist" in result.text


def test_a_write_grant_may_not_cover_what_confines_the_tool(make_reach, write, tmp_path):
    reach = make_reach(write("rules/policy.yaml", ""), state_dir=tmp_path / "state/reach")
    handler = f"{write('code/tool.py', '')}:tool"
    for folder, what in (
        ("rules", "policy"),
        ("state", "state"),
        ("code", "handler"),
        (sys.prefix, "interpreter"),
    ):
        with pytest.raises(ConfigError, match=f"covers the {what}"):
            reach.tool(handler, name="tool", sandbox={"write": [tmp_path / folder]})
