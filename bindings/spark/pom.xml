<?xml version="1.0" encoding="UTF-8"?>
<!-- `make spark` installs this. The tests run it through ../pom.xml. -->
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.thaw</groupId>
  <artifactId>thaw-spark</artifactId>
  <version>0.1.0</version>

  <name>thaw-spark</name>
  <description>A spark.ml Transformer that adds a thaw model's predictions to a DataFrame.</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2020-01-01T00:00:00Z</project.build.outputTimestamp>
    <maven.compiler.release>8</maven.compiler.release>
    <thaw.root>${project.basedir}/../..</thaw.root>
    <thaw.build>${thaw.root}/build</thaw.build>
    <!-- The oldest Spark that the jar serves. -->
    <spark.version>3.5.6</spark.version>
    <scala.binary.version>2.12</scala.binary.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- The libraries that Spark ships. Maven would choose others, some too old for it. -->
      <dependency>
        <groupId>org.apache.spark</groupId>
        <artifactId>spark-parent_${scala.binary.version}</artifactId>
        <version>${spark.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.thaw</groupId>
      <artifactId>thaw</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.11.4</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${thaw.build}/bindings/spark/target</directory>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <proc>none</proc>
          <compilerArgs>
            <arg>-Xlint:all,-options</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.2</version>
        <configuration>
          <!-- What spark-submit would open, and the compiler and collector that cost the least. -->
          <argLine>
            -XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
            --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
            --add-opens=java.base/java.nio=ALL-UNNAMED
            --add-opens=java.base/java.util=ALL-UNNAMED
            --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
            --add-opens=java.base/sun.util.calendar=ALL-UNNAMED
          </argLine>
          <environmentVariables>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
            <!-- Keeps the tests from the user's caches and repository, and from the hub. -->
            <HF_HUB_OFFLINE>1</HF_HUB_OFFLINE>
            <HF_HUB_CACHE>${project.build.directory}/test-home/hub</HF_HUB_CACHE>
            <THAW_MODELS>${project.build.directory}/test-home/models</THAW_MODELS>
            <XDG_CACHE_HOME>${project.build.directory}/test-home/cache</XDG_CACHE_HOME>
          </environmentVariables>
          <systemPropertyVariables>
            <thaw.root>${thaw.root}</thaw.root>
            <thaw.command>${thaw.build}/thaw</thaw.command>
          </systemPropertyVariables>
          <workingDirectory>${project.build.directory}</workingDirectory>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <version>3.1.3</version>
      </plugin>
    </plugins>
  </build>
</project>
