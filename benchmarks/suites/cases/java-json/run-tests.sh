#!/bin/sh
# Stands in for Maven: compiles everything, and runs every test class with Debian's jars.
set -e
export CLASSPATH=target/classes:src/test/resources
for jar in junit4 hamcrest mockito-core byte-buddy byte-buddy-agent objenesis \
    json-path json-smart accessors-smart asm slf4j-api slf4j-nop; do
    CLASSPATH=$CLASSPATH:/usr/share/java/$jar.jar
done
rm -rf target/classes
mkdir -p target/classes
javac -J-Xss16m -nowarn -encoding UTF-8 -d target/classes $(find src -name '*.java')
tests=$(find src/test/java -name '*Test.java' -printf '%P\n' | sort | sed 's/\.java$//' | tr / .)
java -Xss16m -XX:TieredStopAtLevel=1 -Dfile.encoding=UTF-8 org.junit.runner.JUnitCore $tests
