"""A new Maven project outside the checkout runs full-size models through the installed jar."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import cases
import pytest
from support import differences, json_lines

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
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


def tag(project, texts, options, *model):
    """Returns each text's entities, and the memory."""
    (project / "texts").write_text("".join(text + "\n" for text in texts), encoding="utf-8")
    class_path = "target/classes:" + (project / "jars").read_text()
    command = ["java", *options, "-cp", class_path, "Tag", "texts", *model]
    *found, memory = json_lines(subprocess.check_output(command, cwd=project, encoding="utf-8"))
    return found, memory


def test_the_installed_jar_stands_alone_beside_its_sources_and_javadoc(project):
    (jar,) = (project / "jars").read_text().split(":")
    for kind in ("sources", "javadoc"):
        assert Path(jar.removesuffix(".jar") + f"-{kind}.jar").is_file()


def test_a_new_project_tags_a_sentence(project):
    sentence = "Ada Lovelace showed the Royal Society her notes in London."
    [found], _ = tag(project, [sentence], [], "hf:dslim/bert-base-NER")
    # What the transformers pipeline finds.
    wanted = [("PER", 0, 12), ("ORG", 24, 37), ("LOC", 51, 57)]
    assert [(one["label"], one["start"], one["end"]) for one in found] == wanted


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_the_frozen_bert_answers_in_a_small_heap(project, collector, record_property):
    case = cases.load(cases.FROZEN)
    recorded = json.loads((case.answers / "predictions.json").read_text(encoding="utf-8"))
    rows = [one for one in recorded if one["expect"]["entities"]][:5]
    texts = [one["row"]["text"] for one in rows]
    options = ["-Xmx64m", f"-XX:+Use{collector}GC"]
    found, memory = tag(project, texts, options, case.model, *case.args[1::2])
    fields = ("label", "start", "end", "score")
    wanted = [[{key: e[key] for key in fields} for e in one["expect"]["entities"]] for one in rows]
    assert wanted and list(differences(found, wanted, 1e-3)) == []
    for measure, size in memory.items():
        share = size / case.model.stat().st_size
        record_property(f"Java, {collector}GC: memory {measure}, over the file's", f"{share:.2f}")
        assert share <= 1.1
