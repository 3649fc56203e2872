<?xml version="1.0" encoding="UTF-8"?>
<!-- The broker that tests, the demo and benchmarks start, and the Kafka Streams peer. ./dev copies them to build/kafka. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>bycatch</groupId>
  <artifactId>kafka-jars</artifactId>
  <version>1</version>
  <properties>
    <kafka.version>4.4.0</kafka.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-streams</artifactId>
      <version>${kafka.version}</version>
    </dependency>
  </dependencies>
</project>
