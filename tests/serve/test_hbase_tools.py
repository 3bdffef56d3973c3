"""HBase's shell and its Thrift2 gateway, in front of `rowfs serve`."""

import re
import subprocess

from serving import HERE, JVM, fetched

from harness import ROWFS, TIMEOUT


def test_the_shell(serve):
    """session.txt has commands after `> `, each followed by parts of what it must print."""
    server = serve(mount=True)
    steps = [
        step.splitlines()
        for step in re.split("(?m)^> ", (HERE / "shell/session.txt").read_text())[1:]
    ]
    opens = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.io", "sun.nio.ch")]
    java = [
        *JVM,
        "-da",
        *opens,
        f"-Duser.home={server.sandbox.scratch}",
        "-cp",
        f"{HERE}/java:{fetched('shell', '-DincludeScope=runtime')}/*",
    ]
    shell = subprocess.run(
        [*java, "org.jruby.JarBootstrapMain", "-n", f"-Dhbase.zookeeper.quorum={server.zookeeper}"],
        input="".join(f"{step[0]}\n" for step in steps),
        capture_output=True,
        text=True,
        timeout=4 * TIMEOUT,
        cwd=server.sandbox.scratch,
    )
    assert shell.returncode == 0 and "ERROR" not in shell.stdout, shell.stdout + shell.stderr

    answers = re.split(r"(?m)^hbase:\d+:0> ", shell.stdout)[1:-1]
    for (command, *expected), answer in zip(steps, answers, strict=True):
        assert all(part in answer for part in [command, "Took", *expected]), answer
    server.sandbox.sh("cat mnt/copy/a/d:item", "tea")


def test_a_mount_through_the_gateway(sandbox):
    """A sample. `tests/run hbase --served` runs the whole cluster suite this way."""
    server = HERE / "../hbase/server"
    try:
        started = subprocess.check_output(
            [server, "start", sandbox.path / "hbase", ROWFS], text=True
        )
        fs = sandbox.mount(data=started.split()[-1])
        fs.sh("""mkdir -p n:t/r; echo x > n:t/r/d:q; echo y > n:t/r/e:q
            rowfs create salted d:versions=2 salt=4; echo incr64 r/d:n 7 | rowfs batch salted""")
        fs.remount()
        fs.sh(
            "grep -r . n:t; ls salted; grep ^salt salted/.schema",
            "n:t/r/d:q:x\nn:t/r/e:q:y\nr\nsalt=4\n",
        )
        fs.sh("rowfs create k d:keep_deleted=forever; echo put r/d:q/5 kept > k/.batch; rm -r k/r")
        fs.sh("cat k/.at/1h/r/d:q; rowfs drop k", "kept")
        fs.sh("echo truncate > n:t/.ctl; rmdir n:t; ls", "salted\n")
        fs.close()
    finally:
        subprocess.run([server, "stop", sandbox.path / "hbase"], check=True)
