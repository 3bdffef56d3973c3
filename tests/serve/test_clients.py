"""HBase's own Java client against `rowfs serve`."""

import re

from serving import JVM, junit_class_path

from harness import TOP


def test_the_manuals_junit_example(sandbox):
    """It also finds the server through ZooKeeper, where the others use the registry."""
    example = re.search(r"```java\n(.*?)```", (TOP / "docs/serve.md").read_text(), re.S)
    (sandbox.path / "UsersTest.java").write_text(example[1])
    script = f"""
        javac -J-XX:TieredStopAtLevel=1 -proc:none UsersTest.java
        {" ".join(JVM)} org.junit.runner.JUnitCore UsersTest
    """
    assert "OK (1 test)" in sandbox.sh(script, env={"CLASSPATH": f".:{junit_class_path()}"})


def test_reads_and_writes(serve):
    serve().java("Checks", "Data")


def test_time_ranges_see_past_deletes(serve):
    serve().java("Checks", "KeptCells")


def test_a_client_beside_the_mount(serve):
    serve("--lease 500ms", mount=True).java("Checks", "WithMount")


def test_raw_scans(serve):
    serve(mount=True).java("Checks", "Raw")


def test_several_rows_at_once(serve):
    serve().java("Checks", "MultiRow")


def test_filters(serve):
    serve().java("Checks", "Filters")
