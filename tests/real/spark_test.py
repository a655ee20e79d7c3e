"""Spark, with two executors in processes of their own, gives the command's answers."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from jars import jar_of, maven
from support import FIXTURES, differences, json_lines, thaw

HERE = Path(__file__).resolve().parent
JOB = HERE / "spark_job/SparkJob.java"
MODELS = {
    "tiny": FIXTURES / "hf/classifier",
    "distilbert": "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english",
}
SPARKS = {"3.5.6": "2.12", "4.0.1": "2.13"}
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.executor.memory": "512m",
    "spark.task.cpus": 2,
    # Wait for both executors, and make enough partitions for both.
    "spark.cores.max": 4,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "10min",
    "spark.sql.files.maxPartitionBytes": "16k",
    "spark.sql.files.openCostInBytes": 0,
}


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, **options)


def install_spark(home, version):
    """As much of a distribution as the launcher asks for."""
    maven(
        "spark",
        "compile",
        "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
        "-Dmaven.main.skip",
        f"-Dspark.version={version}",
        f"-Dscala.binary.version={SPARKS[version]}",
        "-DexcludeGroupIds=io.thaw,org.junit",
        f"-DoutputDirectory={home}/jars",
    )
    return {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": SPARKS[version]}


def submit(folder, version, *arguments):
    jars = [jar_of("java"), jar_of("spark")]  # Built against the oldest Spark.
    env = os.environ | install_spark(folder, version) | {"SPARK_LOCAL_IP": "127.0.0.1"}
    spark, job = f"{folder}/jars/*", folder / "job"
    run("javac", "-proc:none", "-cp", ":".join([spark, *jars]), "-d", job, JOB)
    run("jar", "cf", f"{job}.jar", "-C", job, ".")
    words = ["--master", "local-cluster[2,2,1024]", "--jars", ",".join(jars), "--class", "SparkJob"]
    words += [word for item in SETTINGS.items() for word in ("--conf", "{}={}".format(*item))]
    # As bin/spark-submit does: the launcher prints the command, with the options this JVM needs.
    launcher = ["java", "-cp", spark, "org.apache.spark.launcher.Main"]
    launch = [*launcher, "org.apache.spark.deploy.SparkSubmit", *words, f"{job}.jar", *arguments]
    printed = subprocess.check_output(launch, env=env, text=True)
    run(*printed.partition("\0\n")[2].split("\0")[:-1], env=env, cwd=folder, timeout=1200)


@pytest.mark.parametrize(
    ("model", "version"), [("tiny", "3.5.6"), ("tiny", "4.0.1"), ("distilbert", "3.5.6")]
)
def test_spark_gives_the_commands_answers(model, version, tmp_path):
    data, out = Path(os.environ["THAW_TEST_DATA"], "sst2/dev.tsv").resolve(), tmp_path / "out.jsonl"
    submit(tmp_path, version, MODELS[model], data, out)
    rows = json_lines(out.read_text("utf-8"))

    wanted = json_lines(
        thaw("predict", MODELS[model], "--data", data, "--json", timeout=1200).stdout
    )
    assert len(wanted) == 872
    assert not list(differences([row["prediction"] for row in rows], wanted, atol=1e-6))

    assert {row["executor"] for row in rows} == {"0", "1"}
    logs = [path.read_text("utf-8") for path in tmp_path.glob("work/app-*/*/stderr")]
    assert len(logs) == 2
    for log in logs:
        assert re.findall(r"Opened \w+\.thaw with threads=(\d+)", log) == ["2"]
        assert len(re.findall(r"Fetching spark://\S+\.thaw to ", log)) == 1
    assert sum(log.count("Finished task") for log in logs) > 4
