"""A new Maven project outside the checkout runs full-size models through the installed jar."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from reference.ner_graph import ner_graph

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SENTENCE = "Ada Lovelace showed the Royal Society her notes in London."
# What the transformers pipeline finds. The frozen graph has the same weights.
WANTED = ["PER 0 12", "ORG 24 37", "LOC 51 57"]
POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId> <artifactId>tag</artifactId> <version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies>{}</dependencies>
</project>
"""
LIST_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Made as docs/java.md says."""
    subprocess.run(["make", "-C", ROOT, "java"], check=True)
    folder = tmp_path_factory.mktemp("project")
    page = (ROOT / "docs/java.md").read_text(encoding="utf-8")
    (folder / "pom.xml").write_text(POM.format(re.search(r"```xml(.*?)```", page, re.S)[1]))
    shutil.copytree(HERE / "jvm", folder / "src/main/java")
    maven = ["mvn", "--batch-mode", "--quiet", "compile", LIST_JARS, "-Dmdep.outputFile=jars"]
    subprocess.run(maven, cwd=folder, check=True)
    return folder


def tag(project, options, *model):
    """Returns the sentence's entities, and the memory."""
    class_path = "target/classes:" + (project / "jars").read_text()
    command = ["java", *options, "-cp", class_path, "Tag", SENTENCE, *model]
    *found, memory = subprocess.check_output(command, cwd=project, encoding="utf-8").splitlines()
    return found, json.loads(memory)


def test_the_installed_jar_stands_alone_beside_its_sources_and_javadoc(project):
    (jar,) = (project / "jars").read_text().split(":")
    for kind in ("sources", "javadoc"):
        assert Path(jar.removesuffix(".jar") + f"-{kind}.jar").is_file()


def test_a_new_project_tags_a_sentence(project):
    assert tag(project, [], "hf:dslim/bert-base-NER")[0] == WANTED


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_the_frozen_bert_answers_in_a_small_heap(project, collector, record_property):
    graph, *texts = (ner_graph() / name for name in ("ner.pb", "vocab.txt", "labels.txt"))
    found, memory = tag(project, ["-Xmx64m", f"-XX:+Use{collector}GC"], graph, *texts)
    assert found == WANTED
    for measure in ("counted", "grown"):
        share = memory[measure] / graph.stat().st_size
        record_property(f"Java, {collector}GC: memory {measure}, over the file's", f"{share:.2f}")
        assert share <= 1.1
