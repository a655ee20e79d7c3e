<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds both jars in one run, so that the second need not find the first installed. It is not
     their parent, so that each jar can be deployed with its own pom alone. -->
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.thaw</groupId>
  <artifactId>thaw-bindings</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <modules>
    <module>java</module>
    <module>spark</module>
  </modules>
</project>
