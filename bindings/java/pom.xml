<?xml version="1.0" encoding="UTF-8"?>
<!-- `cargo xtask java` builds the jar, and fills in the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>aoi</groupId>
  <artifactId>aoi-engine</artifactId>
  <version>@VERSION@</version>
  <name>aoi-engine</name>
  <description>Tells each observer in a game what entered and left its view. It needs Java 17 or later.</description>
  <licenses>
    <license><name>MIT</name></license>
    <license><name>Apache-2.0</name></license>
  </licenses>
</project>
