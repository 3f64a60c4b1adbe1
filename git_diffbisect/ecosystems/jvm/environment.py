"""Maven and Gradle build what they test."""

from git_diffbisect.ecosystems.environment import Environment

ENVIRONMENTS = (Environment(stores=(".m2", ".gradle", ".java"), builds="mvnw?|gradlew?"),)
